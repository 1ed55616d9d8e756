//! A bundle's Python packages. Only wheels are taken, since building a source runs its code.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use joust_core::{Error, Result};
use joust_sandbox::{InstallPaths, tree};

use super::declared::PythonNeeds;
use super::lock::{Age, Release};
use super::wanted::name_of;
use crate::python::uv::Uv;
use crate::python::{Environment, complaint, write_lines};

const ONLY_WHEELS: &str = "--only-binary=:all:";
/// How the causes begin by which uv tells of a registry that does not answer. The rest of a line
/// may quote the bundle.
const OUTAGES: [&str; 6] = [
    "error sending request",
    "error decoding response body",
    "HTTP status server error",
    "HTTP status client error (429",
    "operation timed out",
    "Failed to download distribution due to network",
];

pub fn resolve(
    lanes: &Environment,
    needs: &PythonNeeds,
    earlier: &[Release],
    age: Option<Age>,
) -> Result<Vec<Release>> {
    if needs.wanted.is_empty() {
        return Ok(Vec::new());
    }
    let scratch = tempfile::tempdir_in(lanes.cache.root())?;
    let folder = scratch.path();
    write_lines(&folder.join("wanted.txt"), &needs.wanted)?;
    write_lines(&folder.join("constraints.txt"), &needs.constraints)?;
    // uv keeps what it can of the versions that its output holds already.
    let preferred = needs.preferred.iter().chain(earlier.iter().map(|release| &release.pin));
    write_lines(&folder.join("pins.txt"), preferred)?;
    let line = "pip compile wanted.txt --constraints=constraints.txt --output-file=pins.txt \
        --universal --generate-hashes --no-annotate --no-header";
    run(lanes, folder, line, age, "choose its Python packages' versions")?;

    let pins = tree::read(&folder.join("pins.txt"))?;
    let pins = String::from_utf8_lossy(pins.as_ref().map_or(&[], |file| file.bytes()))
        .replace("\\\n", " ");
    let lines = pins.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_alphanumeric()));
    lines.map(|line| release(line, needs)).collect()
}

fn release(line: &str, needs: &PythonNeeds) -> Result<Release> {
    let mut parts = line.split("--hash=").map(str::trim);
    let pin = parts.next().unwrap_or_default().to_owned();
    let listed = needs.hashes.get(&name_of(&pin)?);
    let hashes = parts.filter_map(|hash| hash.strip_prefix("sha256:"));
    let hashes = hashes.filter(|hash| listed.is_none_or(|listed| listed.contains(*hash)));
    let sha256 = BTreeSet::from_iter(hashes.filter_map(|hash| hash.parse().ok()));
    if sha256.is_empty() && listed.is_some() {
        let message =
            format!("the registry has no file of `{pin}` with a hash that the bundle lists");
        return Err(Error::input(message, "correct its `--hash` in requirements.txt"));
    }
    Ok(Release { pin, sha256 })
}

pub fn install(
    lanes: &Environment,
    releases: &[Release],
    age: Option<Age>,
    most_mb: u64,
) -> Result<Environment> {
    lanes.extended(&(releases, age.map(|age| age.days)), |venv| {
        let lines = Vec::from_iter(releases.iter().map(|Release { pin, sha256 }| {
            sha256.iter().fold(pin.clone(), |line, hash| format!("{line} --hash=sha256:{hash}"))
        }));
        write_lines(&venv.join("pins.txt"), &lines)?;
        let line = "pip install --requirements=pins.txt --require-hashes --no-deps --python=bin/python --link-mode=copy";
        run(lanes, venv, line, age, "install its Python packages")?;
        super::check_size(venv.to_owned(), most_mb)?;
        compile(lanes, venv)
    })
}

fn run(
    lanes: &Environment,
    folder: &Path,
    line: &str,
    age: Option<Age>,
    doing: &str,
) -> Result<()> {
    let date = age.map(|age| format!("--exclude-newer={}", age.before));
    let arguments = Vec::from_iter(line.split(' ').chain([ONLY_WHEELS]).chain(date.as_deref()));
    let uv = Uv { cache: &lanes.cache, system: &lanes.system };
    uv.run_bounded(folder, &lanes.interpreter, &arguments)?.map_err(|said| {
        let message = format!("cannot {doing}: {}", complaint::of_uv(&said));
        let mut causes = said.lines().filter_map(|line| Some(line.split_once(": ")?.1));
        match causes.any(|cause| OUTAGES.iter().any(|start| cause.starts_with(start))) {
            true => Error::machine(message, "check that uv can reach its index"),
            false => Error::input(
                message,
                format!("ask only for releases that have a wheel{}", Age::advice(age)),
            ),
        }
    })
}

/// A trial cannot keep bytecode. The environment's own Python would run its packages' start-up
/// files, so the plain interpreter does this. A file that does not compile is left as it is.
fn compile(lanes: &Environment, venv: &Path) -> Result<()> {
    let mut python = Command::new(&lanes.interpreter.executable);
    python.args(["-I", "-S", "-m", "compileall", "-qq", "-j0"]).arg(venv.join("lib"));
    let paths =
        InstallPaths { writable: vec![venv.to_owned()], tools: lanes.interpreter.files_to_build() };
    lanes.system.install(&mut python, &paths).map(drop)
}

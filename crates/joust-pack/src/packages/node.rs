//! A bundle's Node packages, which npm installs without running their scripts.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use joust_core::{Error, Result, text};
use joust_sandbox::{InstallPaths, hand_over, tree};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::declared::NodeNeeds;
use super::lock::{Age, NodeLock};
use super::npm_files::{Manifest, NodeTree, NpmLock};
use crate::process;
use crate::python::Environment;

pub const MODULES: &str = "node_modules";
const SETTINGS: [(&str, &str); 10] = [
    ("npm_config_ignore_scripts", "true"),
    ("npm_config_audit", "false"),
    ("npm_config_fund", "false"),
    ("npm_config_update_notifier", "false"),
    ("npm_config_json", "true"),
    // A package may depend on any address. An older npm does not know these, and has no git.
    ("npm_config_allow_git", "none"),
    ("npm_config_allow_remote", "none"),
    ("npm_config_allow_file", "none"),
    ("npm_config_allow_directory", "none"),
    ("npm_config_git", "false"),
];
/// How the codes begin by which npm tells of a registry that does not answer.
const OUTAGES: [&str; 12] = [
    "E5",
    "E429",
    "E408",
    "ECONN",
    "ETIMEDOUT",
    "ENOTFOUND",
    "EAI_",
    "ENET",
    "EHOST",
    "ESOCKET",
    "ERR_SOCKET",
    "FETCH_ERROR",
];
/// The sandbox's /tmp has a limit, so a package cannot unpack until the host's disk is full.
const IN_SCRATCH: &str = r#"set -e; home=$PWD; scratch=$(mktemp -d /tmp/npm.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
cp package*.json "$scratch"; cd "$scratch"
"$@" --cache=.npm
rm -rf .npm; cp -RPp . "$home""#;

/// The real program, since a version manager's shim could not run in the sandbox.
#[derive(Serialize, Deserialize)]
pub struct Node {
    pub program: PathBuf,
    npm: PathBuf,
}

impl Node {
    pub fn find(lanes: &Environment) -> Result<Self> {
        let Environment { cache, system, .. } = lanes;
        let is_there = |node: &Self| system.image().is_some() || node.program.exists();
        cache.value("toolchains", &("node", system, system.variable("PATH")), is_there, || {
            let fix = "install Node.js and npm";
            let (Some(node), Some(npm)) = (system.which("node"), system.which("npm")) else {
                let message = "its packages need `node` and `npm`, which are not on PATH";
                // A problem's own image will never have them.
                let kind = if system.image().is_some() { Error::input } else { Error::machine };
                return Err(kind(message, fix));
            };
            let ask = ["-p", "process.execPath"];
            let program =
                process::run_on(system, Command::new(node).args(ask), "start Node.js", fix)?;
            let program = PathBuf::from(program.trim());
            if system.image().is_some() {
                return Ok(Self { program, npm });
            }
            let npm = fs::canonicalize(program.with_file_name("npm"))
                .or_else(|_| fs::canonicalize(npm))?;
            Ok(Self { program, npm })
        })
    }

    /// Not its whole prefix, which can be a home folder.
    pub fn tools(&self) -> Vec<PathBuf> {
        let libraries = self.program.ancestors().nth(2).map(|prefix| prefix.join("lib"));
        libraries
            .into_iter()
            .filter(|folder| folder.exists())
            .chain([self.program.clone()])
            .collect()
    }

    fn npm(
        &self,
        lanes: &Environment,
        folder: &Path,
        arguments: &[&str],
        age: Option<Age>,
    ) -> Result<()> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Failure {
            code: String,
            summary: String,
        }
        #[derive(Deserialize)]
        struct Said {
            error: Failure,
        }
        let mut npm = Command::new("sh");
        npm.args(["-c", IN_SCRATCH, "sh"]).arg(&self.npm).args(arguments);
        npm.args(age.map(|age| format!("--before={}", age.before)));
        let programs = self.program.parent().unwrap_or(&self.program).display();
        npm.current_dir(folder)
            .envs(SETTINGS)
            .env("PATH", format!("{programs}:/usr/local/bin:/usr/bin:/bin"));
        let own = self.npm.ancestors().nth(2).filter(|package| package.ends_with("npm"));
        let tools = self.tools().into_iter().chain(own.map(Path::to_owned)).collect();
        let output = lanes
            .system
            .install(&mut npm, &InstallPaths { writable: vec![folder.to_owned()], tools })?;
        if output.status.success() {
            return Ok(());
        }
        let Failure { code, summary } = match serde_json::from_slice(&output.stdout) {
            Ok(Said { error }) => error,
            Err(_) => {
                let said = text::last_line(&String::from_utf8_lossy(&output.stderr));
                return Err(Error::machine(
                    format!("npm failed: {said}"),
                    "check that npm works here",
                ));
            }
        };
        let message =
            format!("cannot install its Node packages: {}", text::one_line(&summary, 400));
        Err(match OUTAGES.iter().any(|start| code.starts_with(start)) || code.contains("CERT") {
            true => Error::machine(message, "check that npm can reach its registry"),
            false => Error::input(
                message,
                format!("ask only for releases on the operator's registry{}", Age::advice(age)),
            ),
        })
    }
}

fn lay_out(folder: &Path, manifest: &Manifest, packages: &NodeTree) -> Result<()> {
    let mut packages = json!(packages);
    packages[""] = json!(manifest);
    let lock = json!({"lockfileVersion": 3, "requires": true, "packages": packages});
    fs::write(folder.join("package.json"), json!(manifest).to_string())?;
    Ok(fs::write(folder.join("package-lock.json"), lock.to_string())?)
}

pub fn resolve(
    lanes: &Environment,
    needs: &NodeNeeds,
    earlier: Option<NodeLock>,
    age: Option<Age>,
) -> Result<Option<NodeLock>> {
    if needs.manifest.is_empty() {
        return Ok(None);
    }
    let scratch = tempfile::tempdir_in(lanes.cache.root())?;
    let folder = scratch.path();
    let earlier = earlier.filter(|_| needs.locked.0.is_empty());
    lay_out(
        folder,
        &needs.manifest,
        earlier.as_ref().map_or(&needs.locked, |lock| &lock.packages),
    )?;
    Node::find(lanes)?.npm(lanes, folder, &["install", "--package-lock-only"], age)?;
    let lock = tree::read(&folder.join("package-lock.json"))?;
    let NpmLock { packages } = serde_json::from_slice(
        lock.as_ref().map_or(&[], |file| file.bytes()),
    )
    .map_err(|error| {
        Error::input(format!("npm's lock cannot be read: {error}"), "use npm 7 or later")
    })?;
    Ok(Some(NodeLock { manifest: needs.manifest.clone(), packages: packages.for_running()? }))
}

/// Gives the folder that holds `node_modules`.
pub fn install(
    lanes: &Environment,
    node: &Node,
    lock: &NodeLock,
    age: Option<Age>,
    most_mb: u64,
) -> Result<PathBuf> {
    let key = (MODULES, &lanes.system, &lock.packages, age.map(|age| age.days));
    lanes.cache.folder("environments", &key, |folder| {
        let missing = || {
            let mut needed = lock.packages.0.iter().filter(|(_, package)| package.is_needed_here());
            needed.find(|(path, _)| !folder.join(path).exists())
        };
        let install = || {
            lay_out(folder, &lock.manifest, &lock.packages)?;
            node.npm(lanes, folder, &["ci"], age)
        };
        install()?;
        if let Some((path, package)) = missing() {
            let name =
                package.name.as_deref().or(path.rsplit("node_modules/").next()).unwrap_or(path);
            // Asked for by itself, it fails aloud.
            node.npm(
                lanes,
                folder,
                &["cache", "add", &format!("{name}@{}", package.version)],
                age,
            )?;
            fs::remove_dir_all(folder)?;
            fs::create_dir(folder)?;
            install()?;
        }
        if let Some((path, _)) = missing() {
            return Err(Error::input(
                format!("npm leaves out `{path}`"),
                "choose another release of it",
            ));
        }
        super::check_size(folder.to_owned(), most_mb)?;
        hand_over(folder)
    })
}

/// A package that joust itself needs.
pub struct Program {
    /// The package's own.
    pub folder: PathBuf,
    pub node: PathBuf,
    /// What the sandbox must show.
    pub tools: Vec<PathBuf>,
}

impl Program {
    /// May use the network; quick once that is cached.
    pub fn install(lanes: &Environment, name: &str, version: &str) -> Result<Self> {
        let node = Node::find(lanes)?;
        let top = lanes.cache.folder(
            "toolchains",
            &(MODULES, &lanes.system, name, version),
            |folder| {
                lay_out(folder, &Manifest::default(), &NodeTree::default())?;
                node.npm(lanes, folder, &["install", &format!("{name}@{version}")], None)?;
                hand_over(folder)
            },
        )?;
        Ok(Self {
            folder: top.join(MODULES).join(name),
            tools: [node.tools(), vec![top]].concat(),
            node: node.program,
        })
    }
}

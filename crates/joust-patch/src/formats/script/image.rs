//! Takes out of an image what a problem needs: the files before the fix, and the fix.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use joust_core::{Changes, Error, Files, RelPath, Result, text};
use joust_pack::process;
use joust_sandbox::{System, hand_over, tree};
use serde::Serialize;

use crate::problem::{HarborTask, Script};
use crate::tree::Tree;
use crate::{PatchPack, diff, repo};

const DRIVER: &str = include_str!("../../../python/joust_script.py");
const MOST_BYTES: u64 = 1 << 30;
const SOLUTION_SECONDS: u32 = 1800;
const LITTER: &str = "__pycache__\n.pytest_cache\n.venv\n";

/// What `joust_script.py` is told. Without a `result` to write, it packs the working folder.
#[derive(Serialize)]
pub struct Plan<'a> {
    pub workdir: &'a Path,
    /// The folder that holds the script.
    pub source: Option<&'a Path>,
    /// Where the script expects to be.
    pub script: Option<&'a str>,
    pub env: BTreeMap<&'a String, &'a String>,
    pub seconds: Option<u32>,
    pub result: Option<&'a Path>,
    pub most_bytes: u64,
}

impl<'a> Plan<'a> {
    pub fn of(workdir: &'a Path) -> Self {
        let env = BTreeMap::new();
        let most_bytes = MOST_BYTES;
        Self { workdir, source: None, script: None, env, seconds: None, result: None, most_bytes }
    }

    pub fn command(&self) -> Vec<String> {
        let plan = serde_json::json!(self).to_string();
        ["python3", "-I", "-c", DRIVER, &plan].map(str::to_owned).into()
    }

    /// Runs in the image, and leaves its working folder in `folder`.
    fn unpack(&self, system: &System, folder: &Path) -> Result<String> {
        let words = self.command();
        let output = system.output_as_root(Command::new(&words[0]).args(&words[1..]))?;
        let said = text::last_line(&String::from_utf8_lossy(&output.stderr));
        if !output.status.success() {
            let message = format!("cannot read {} in its image: {said}", self.workdir.display());
            return Err(Error::machine(message, "check that the image has python3 and bash"));
        }
        fs::create_dir_all(folder)?;
        for entry in tar::Archive::new(&output.stdout[..]).entries()? {
            let mut entry = entry?;
            // git runs here next, and must meet no repository of the image's making.
            if !entry.path()?.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
                entry.unpack_in(folder)?;
            }
        }
        Ok(said)
    }
}

/// The image, built if need be, and its working folder.
pub fn find(pack: &PatchPack, script: &Script) -> Result<(System, PathBuf)> {
    let task = match script {
        Script::Harbor(task) => task,
        Script::SweBench(harness) => {
            return Ok((pack.shop.systems.get(Some(&harness.image))?, "/testbed".into()));
        }
    };
    let image = match &task.image {
        Some(image) => image.clone(),
        None => build(pack, &task.environment)?,
    };
    let system = pack.shop.systems.get(Some(&image))?;
    let workdir = task.workdir.as_deref().map(Path::new).or(system.workdir());
    let workdir = workdir.filter(|folder| folder.is_absolute() && folder.parent().is_some());
    let workdir = workdir.map(Path::to_owned).ok_or_else(|| {
        let fix = "give its image a WORKDIR other than /, or set `environment.workdir`";
        Error::input("the task has no working folder, which is where an answer's changes go", fix)
    })?;
    Ok((system, workdir))
}

fn build(pack: &PatchPack, context: &Files) -> Result<String> {
    let write = |folder: &Path| Ok(tree::write_all(folder, context)?);
    pack.shop.systems.build(&pack.shop.cache.folder("dockerfiles", context, write)?)
}

/// Where the script runs, if that is not where the agent did.
pub struct Verifier {
    pub system: System,
    /// Its own files in the working folder.
    pub checkout: PathBuf,
    /// What it is given of the agent's, as paths in that folder.
    pub artifacts: Vec<PathBuf>,
}

pub fn verifier(
    pack: &PatchPack,
    script: &Script,
    own: &System,
    workdir: &Path,
) -> Result<Option<Verifier>> {
    let Script::Harbor(task) = script else { return Ok(None) };
    let Some(separate) = &task.separate else { return Ok(None) };
    let system = match &separate.image {
        Some(image) => pack.shop.systems.get(Some(image))?,
        None if task.tests.contains_key(&RelPath::known("Dockerfile")) => {
            pack.shop.systems.get(Some(&build(pack, &task.tests)?))?
        }
        None => own.clone(),
    };
    let inside = |artifact: &String| match Path::new(artifact).strip_prefix(workdir) {
        Ok(path) => Ok(path.to_owned()),
        Err(_) => Err(Error::input(
            format!(
                "the artifact `{}` is not in {}",
                text::one_line(artifact, 200),
                workdir.display()
            ),
            "joust keeps only changes to the working folder, so have the task write it there",
        )),
    };
    let mut artifacts = separate.artifacts.iter().map(inside).collect::<Result<Vec<_>>>()?;
    artifacts.extend(artifacts.is_empty().then(PathBuf::new));
    Ok(Some(Verifier { checkout: checkout(pack, &system, workdir)?, system, artifacts }))
}

impl Verifier {
    /// The edits that put the artifacts of the agent's folder in the verifier's.
    pub fn hand_over(&self, agents: Tree) -> Result<Changes> {
        let paths =
            agents.paths()?.into_iter().chain(agents.changes.keys().map(ToString::to_string));
        let paths =
            paths.filter(|path| self.artifacts.iter().any(|it| Path::new(path).starts_with(it)));
        paths.map(|path| Ok((path.parse()?, agents.file(&path)))).collect()
    }
}

/// The working folder as a repository of one commit. Its own history may hold the fix.
pub fn checkout(pack: &PatchPack, system: &System, workdir: &Path) -> Result<PathBuf> {
    pack.shop.cache.folder("checkouts", &(system, workdir), |folder| {
        Plan::of(workdir).unpack(system, folder)?;
        repo::init(folder)?;
        fs::write(folder.join(".git/info/exclude"), LITTER)?;
        repo::commit_all(folder)?;
        hand_over(folder)
    })
}

/// What `solve.sh` does to the working folder, as a diff.
pub fn solution(
    pack: &PatchPack,
    system: &System,
    workdir: &Path,
    checkout: &Path,
    task: &HarborTask,
) -> Result<String> {
    let key = (system, workdir, &task.solution, &task.env, &task.solution_env);
    let solve = || {
        let scratch = tempfile::tempdir_in(pack.shop.cache.root())?;
        let [source, solved, store] =
            ["solution", "solved", "store"].map(|it| scratch.path().join(it));
        tree::write_all(&source, &task.solution)?;
        let plan = Plan {
            source: Some(&source),
            script: Some("/solution/solve.sh"),
            env: task.env.iter().chain(&task.solution_env).collect(),
            seconds: Some(SOLUTION_SECONDS),
            ..Plan::of(workdir)
        };
        let said = plan.unpack(system, &solved)?;
        // A repository apart, so that no object of the fix is ever in the checkout's.
        fs::create_dir(&store)?;
        repo::init(&store)?;
        fs::write(store.join(".git/info/exclude"), LITTER)?;
        let git = |tree: &Path, arguments: &[&str]| {
            let mut git = joust_pack::git::own_git(tree);
            git.arg("--git-dir").arg(store.join(".git")).arg("--work-tree=.").args(arguments);
            process::run(
                &mut git,
                "compare the solution's files",
                "delete JOUST_CACHE and try again",
            )
        };
        git(checkout, &["add", "--all"])?;
        let base = git(checkout, &["write-tree"])?;
        git(&solved, &["read-tree", base.trim()])?;
        git(&solved, &["add", "--all"])?;
        let diff = git(&solved, &["diff-index", "--cached", "--patch", base.trim()])?;
        if diff.is_empty() {
            return Err(Error::input(
                format!("solve.sh changes nothing in {}; it ends with `{said}`", workdir.display()),
                "joust keeps only changes to the working folder, so the task must be solved there",
            ));
        }
        Some(diff).filter(|diff| diff.len() as u64 <= diff::MOST_BYTES).ok_or_else(diff::too_large)
    };
    pack.shop.cache.value("solutions", &key, |_| true, solve)
}

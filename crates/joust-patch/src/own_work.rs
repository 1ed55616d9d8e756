//! An agent on the user's own repository, where there is no reference and nothing is graded.

use crate::edits;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use joust_core::{Changes, Error, ErrorKind, Limits, RelPath, Result};
use joust_pack::git::asking_git;
use joust_pack::{Attempt, Cache, Data, SolveOutput, process};
use joust_sandbox::Sandbox;
use serde::Deserialize;
use tempfile::{NamedTempFile, TempDir};

use crate::kit::Kit;
use crate::problem::{Origin, PatchProblem, Source};
use crate::solve::Question;
use crate::{Answer, PatchPack, diff, repo, solve};

/// Forges run these with the repository's secrets as soon as they are pushed.
const WORKFLOWS: [&str; 4] = [".github/workflows/", ".github/actions/", ".gitea/", ".forgejo/"];

/// All that is read of a stranger's `[patch]` table. Its other keys name programs and images.
#[derive(Deserialize)]
pub struct Needs {
    #[serde(default)]
    pub agent_packages: Vec<String>,
}

pub struct Issue {
    pub title: String,
    pub body: String,
}

/// The user's repository. Only `apply` changes its files, and nothing its index or branches.
pub struct Repository {
    pub top: PathBuf,
    pub head: String,
    /// A commit of the tracked files as they are now. It is `head` if nothing is uncommitted.
    snapshot: String,
}

/// A diff that applies, written again by joust so that git reads from it just what joust did.
pub struct Patch {
    pub diff: String,
    pub reasoning: String,
    pub files: Vec<RelPath>,
}

impl Patch {
    pub fn changed_workflow(&self) -> Option<&RelPath> {
        let is_workflow = |path: &&RelPath| {
            WORKFLOWS.iter().any(|folder| path.as_str().to_lowercase().starts_with(folder))
        };
        self.files.iter().find(is_workflow)
    }
}

impl Repository {
    /// The one around the working folder.
    pub fn here() -> Result<Self> {
        let ask = |arguments: &[&str], doing: &str, fix: &str| {
            process::run(asking_git(Path::new(".")).args(arguments), doing, fix)
                .map(|said| said.trim_end_matches('\n').to_owned())
                .map_err(|error| Error { kind: ErrorKind::Input, ..error })
        };
        let top = ask(
            &["rev-parse", "--show-toplevel"],
            "find a git repository here",
            "run this in the repository that the issue is about",
        )?;
        let head =
            ask(&["rev-parse", "--verify", "HEAD"], "find a commit", "commit your files first")?;
        // It makes a commit that nothing refers to, and leaves the list of stashes alone.
        let stash = ask(&["stash", "create"], "read your changes", "commit or stash them first")?;
        let snapshot = if stash.is_empty() { head.clone() } else { stash };
        Ok(Self { top: top.into(), head, snapshot })
    }

    pub fn is_clean(&self) -> bool {
        self.snapshot == self.head
    }

    fn git(&self) -> Command {
        asking_git(&self.top)
    }

    /// What git says, or `None` if it says no.
    fn ask(&self, arguments: &[&str]) -> Option<String> {
        process::run(self.git().args(arguments), "", "").ok().map(|said| said.trim().to_owned())
    }

    /// As it was written, before any `insteadOf`.
    pub fn remote_url(&self, remote: &str) -> Option<String> {
        self.ask(&["config", "--get", &format!("remote.{remote}.url")])
    }

    /// The remote's branch to propose a change to: the present one, or else `default`. It must hold
    /// `head` already, or the pull request would publish the user's other commits.
    pub fn base(&self, remote: &str, default: &str) -> Result<String> {
        let present = self.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]);
        let holds_head = |branch: &String| {
            let theirs = format!("refs/remotes/{remote}/{branch}");
            self.ask(&["merge-base", "--is-ancestor", &self.head, &theirs]).is_some()
        };
        present.into_iter().chain([default.to_owned()]).find(holds_head).ok_or_else(|| {
            Error::input(
                format!("you have commits that are not on `{remote}`"),
                "push them first, or use --apply in place of --open-pr",
            )
        })
    }

    pub fn apply(&self, patch: &Patch) -> Result<()> {
        let mut git = self.git();
        let file = written(patch)?;
        git.args(["apply", "--whitespace=nowarn"]).arg(file.path());
        process::run(&mut git, "apply the patch", "nothing was changed; the patch is printed above")
            .map(drop)
    }

    /// Commits the patch on `head` and pushes it as a new branch, whose name begins with `stem`.
    /// `lend` gives git its credentials.
    pub fn push(
        &self,
        patch: &Patch,
        message: &str,
        (remote, stem): (&str, &str),
        lend: impl FnOnce(&mut Command),
    ) -> Result<String> {
        let file = written(patch)?;
        let folder = tempfile::tempdir()?;
        let git = |arguments: &[&str]| {
            let mut git = self.git();
            git.env("GIT_INDEX_FILE", folder.path().join("index")).args(arguments);
            let fix = "check git's user.name and user.email; the patch is printed above";
            process::run(&mut git, "commit the patch", fix).map(|said| said.trim().to_owned())
        };
        git(&["read-tree", &self.head])?;
        git(&["apply", "--cached", "--whitespace=nowarn", &file.path().to_string_lossy()])?;
        let commit =
            git(&["commit-tree", &git(&["write-tree"])?, "-p", &self.head, "-m", message])?;

        let branch = format!("{stem}-{commit:.8}");
        let mut push = self.git();
        lend(&mut push);
        push.args(["push", "--quiet", "--no-follow-tags", "--", remote]);
        push.arg(format!("{commit}:refs/heads/{branch}"));
        let fix = format!("check that you may push there; the patch is commit {commit}");
        process::run(&mut push, &format!("push to `{remote}`"), &fix).map(|_| branch)
    }
}

fn written(patch: &Patch) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(&diff::to_bytes(&patch.diff))?;
    Ok(file)
}

/// An issue with a checkout of its own, which holds no history, remote or untracked file.
pub struct Work<'a> {
    pack: &'a PatchPack,
    problem: PatchProblem,
    checkout: PathBuf,
    _folder: TempDir,
}

impl<'a> Work<'a> {
    pub fn new(pack: &'a PatchPack, repository: &Repository, issue: &Issue) -> Result<Self> {
        let Repository { top, snapshot, .. } = repository;
        let source = Source::Git { url: top.display().to_string(), commit: snapshot.clone() };
        let folder =
            tempfile::Builder::new().prefix("own-work-").tempdir_in(pack.shop.cache.root())?;
        let checkout = repo::checkout(&Cache::open(folder.path())?, &source)?;
        let problem = PatchProblem {
            id: "own-work".parse()?,
            repo_name: top.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            source,
            issue_title: issue.title.clone(),
            issue_body: issue.body.clone(),
            test_cmd: Vec::new(),
            reference: String::new(),
            origin: Origin::default(),
        };
        Ok(Self { pack, problem, checkout, _folder: folder })
    }

    pub fn solve(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        attempt: &Attempt,
    ) -> Result<SolveOutput> {
        let system = &self.pack.shop.systems.get(None)?;
        let question =
            Question { pack: self.pack, problem: &self.problem, checkout: &self.checkout, system };
        solve::solve(&question, |_| Ok(Kit::default()), sandbox, limits, attempt)
    }

    /// The patch in an answer, or why there is none.
    pub fn patch(&self, answer: &Data) -> Result<Result<Patch, String>> {
        let Answer { diff, reasoning } = answer.parse()?;
        let changes = match diff::changes(&diff, &self.checkout) {
            _ if diff.trim().is_empty() => Changes::new(),
            Err(error) if error.kind == ErrorKind::Input => {
                return Ok(Err(format!("the agent's patch does not apply: {error}")));
            }
            other => other?,
        };
        let mut patch = Patch { diff: String::new(), reasoning, files: Vec::new() };
        for (path, new) in changes {
            let old = edits::base_file(&self.checkout, &path)?;
            if old != new {
                let Some(section) = diff::section(&path, old.as_ref(), new.as_ref()) else {
                    return Ok(Err(format!("the agent changed `{path}`, which is not text")));
                };
                patch.diff += &section;
                patch.files.push(path);
            }
        }
        Ok(if patch.files.is_empty() {
            Err("the agent changed nothing".to_owned())
        } else {
            Ok(patch)
        })
    }
}

//! From a submission's folder to a pull request: the same steps, printed or run.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use joust_core::{Author, Error, Result, text};
use joust_engine::Lane;
use joust_forge::{Address, Forge, NewPull, Repo};
use joust_pack::git::asking_git;
use serde::Serialize;

use super::draft::Draft;

const REMOTE: &str = "origin";

#[derive(Serialize)]
pub struct Pull {
    pub branch: String,
    pub title: String,
    pub body: String,
    #[serde(skip)]
    message: String,
    #[serde(skip)]
    root: PathBuf,
    #[serde(skip)]
    folder: String,
    /// The bundle's own, so that a `.env` beside them is never pushed.
    #[serde(skip)]
    files: Vec<String>,
}

/// What opens a pull request: the arena's `[forge]` or, if it has none, GitHub's own program.
pub enum PullOpener {
    Forge(Box<Forge>, Repo),
    Gh,
}

impl PullOpener {
    /// Fails now, if it would after the push.
    pub fn find(lane: &Lane) -> Result<Self> {
        git(&lane.arena.root, &["remote", "get-url", REMOTE]).map_err(|error| {
            Error::input(error.message, "work in a git clone of the arena, or of your fork of it")
        })?;
        let forge = lane.arena.config.forge.as_ref();
        if let Some((forge, repo)) = forge.and_then(|forge| Some((forge, forge.repo.clone()?))) {
            return Ok(Self::Forge(Box::new(Forge::new(forge)?), repo));
        }
        which::which("gh").map(|_| Self::Gh).map_err(|_| {
            Error::input(
                "--open-pr needs `gh` on PATH, or a `[forge]` with a `repo` in joust.toml",
                "add one of them, or leave out --open-pr and take the steps by hand",
            )
        })
    }
}

impl Pull {
    /// `evidence` is a sentence for the pull request's text.
    pub fn of(lane: &Lane, draft: &Draft, evidence: Option<&str>) -> Self {
        let author: &Author = &draft.author;
        let sha256 = draft.bundle.commitment();
        let folder = draft.folder.strip_prefix(&lane.arena.root).unwrap_or(&draft.folder);
        let model = draft.model.as_ref().map(|model| format!("- Model: `{model}`\n"));
        Self {
            branch: format!("submission/{}", folder.file_name().unwrap_or_default().display()),
            title: format!("[Submission] {author}"),
            body: format!(
                "An agent for lane `{}`.\n\n- Handle: `{author}`\n- SHA-256: `{sha256}`\n{}{}",
                lane.name,
                model.unwrap_or_default(),
                evidence.map(|evidence| format!("\n{evidence}\n")).unwrap_or_default()
            ),
            message: format!("Submit {author} agent\n\nagent-sha256: {sha256}"),
            root: lane.arena.root.clone(),
            folder: folder.display().to_string(),
            files: draft
                .bundle
                .files
                .keys()
                .map(|path| folder.join(path).display().to_string())
                .collect(),
        }
    }

    /// The arguments of each `git` command before the push.
    fn commits(&self) -> [Vec<&str>; 4] {
        let known = format!("refs/heads/{}", self.branch);
        let switch = match git(&self.root, &["rev-parse", "--verify", &known]) {
            Ok(_) => vec!["switch", &self.branch],
            Err(_) => vec!["switch", "--create", &self.branch],
        };
        let add = ["--literal-pathspecs", "add", "--force", "--"].into_iter();
        [
            switch,
            add.chain(self.files.iter().map(String::as_str)).collect(),
            // For the files that an earlier submission had, and this one has not.
            vec!["add", "--update", "--", &self.folder],
            vec!["commit", "--message", &self.message, "--", &self.folder],
        ]
    }

    fn push(&self) -> Vec<&str> {
        vec!["push", "--set-upstream", REMOTE, &self.branch]
    }

    /// As they would be typed in the arena's folder.
    pub fn commands(&self) -> Vec<String> {
        let typed = |words: Vec<&str>| {
            format!("git {}", shlex::try_join(words).expect("paths and names hold no NUL"))
        };
        self.commits().into_iter().chain([self.push()]).map(typed).collect()
    }

    /// Gives the new pull request's address, or `None` if the push has updated an open one.
    pub fn open(&self, opener: &PullOpener) -> Result<Option<String>> {
        let [switch, add, update, commit] = self.commits();
        [switch, add, update].iter().try_for_each(|words| git(&self.root, words).map(drop))?;
        if !git(&self.root, &["diff", "--cached", "--name-only", "--", &self.folder])?.is_empty() {
            git(&self.root, &commit)?;
        }
        let mut push = asking_git(&self.root);
        if let PullOpener::Forge(forge, _) = opener {
            forge.lend_token(&mut push);
        }
        run(push.args(self.push()), "git push")?;
        let opened = match opener {
            PullOpener::Forge(forge, repo) => self.open_at(forge, repo),
            PullOpener::Gh => {
                let mut gh = Command::new("gh");
                gh.args(["pr", "create", "--title", &self.title, "--body", &self.body]);
                run(gh.current_dir(&self.root), "gh pr create").map(|said| text::last_line(&said))
            }
        };
        match opened {
            // GitHub, Gitea and `gh` all use these words.
            Err(error) if error.message.contains("already exists") => Ok(None),
            other => other.map(Some),
        }
    }

    fn open_at(&self, forge: &Forge, repo: &Repo) -> Result<String> {
        let origin = git(&self.root, &["config", &format!("remote.{REMOTE}.url")])?;
        let fork = origin.parse::<Address>().ok().filter(|origin| !origin.repo.is(repo));
        let owner = fork.map(|fork| format!("{}:", fork.repo.owner())).unwrap_or_default();
        let pull = NewPull {
            title: &self.title,
            body: &self.body,
            head: &format!("{owner}{}", self.branch),
            base: &forge.repository(repo)?.default_branch,
        };
        Ok(forge.open_pull(repo, &pull)?.html_url)
    }
}

fn git(folder: &Path, words: &[&str]) -> Result<String> {
    let verb = words.iter().find(|word| !word.starts_with('-')).unwrap_or(&"");
    run(asking_git(folder).args(words), &format!("git {verb}"))
}

fn run(command: &mut Command, name: &str) -> Result<String> {
    let failed = |why: &str| {
        Error::machine(
            format!("`{name}` failed: {}", text::one_line(why, 600)),
            "mend that and run this again; the steps that are done are not repeated",
        )
    };
    let output =
        command.stdin(Stdio::null()).output().map_err(|error| failed(&error.to_string()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(failed(&String::from_utf8_lossy(&output.stderr))),
    }
}

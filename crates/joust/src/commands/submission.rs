//! `joust submission`

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use joust_client::scaffold;
use joust_client::scaffold::Scaffold;
use joust_compat::kata::KataLane;
use joust_compat::kata::flags::ChangedPaths;
use joust_compat::kata::intake::{ChangedFiles, SubmissionNames};
use joust_core::{Author, Bundle, Digest, Finding, LaneName, Result, Severity};
use joust_engine::Config;
use joust_engine::intake::{Screening, screen};
use joust_screen::FolderName;
use serde::Serialize;
use serde_json::Value;

use super::kata;
use super::kata::Root;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::{app, output, show};

#[derive(Subcommand)]
pub enum Submission {
    /// Write a working agent, or a copy of the king, under your next free id
    Init(Init),
    /// Make the checks that an entry will meet
    Validate(Validate),
    /// Say from its changed files whether a pull request is one submission
    InspectPr(kata::InspectPr),
    /// In a Kata lane: score a submission against the king
    Evaluate(kata::Evaluate),
    /// In a Kata lane: check that a result still holds
    Verify(kata::ChallengeFlags),
    /// In a Kata lane: say whether to merge, close or score again
    Decide(kata::ChallengeFlags),
}

#[derive(Args)]
pub struct Init {
    /// Your login on the arena's forge
    #[arg(
        long,
        value_name = "NAME",
        visible_alias = "handle",
        required_unless_present = "submission_id", value_parser = crate::flags::trimmed)]
    author: Option<String>,
    /// Start from the king
    #[arg(long)]
    from_king: bool,
    /// Start from `reference`, or in a patch lane from `mini-swe-agent` or `codex`
    #[arg(long, value_name = "NAME", conflicts_with = "from_king")]
    from: Option<String>,
    /// <login>-YYYYMMDD-NN [default: your next free one]
    #[arg(long, value_name = "ID")]
    submission_id: Option<String>,
    /// The folder to put it in [default: the lane's `submissions`]
    #[arg(long, value_name = "DIR")]
    output_root: Option<PathBuf>,
    /// One of the lane's `allowed_models`
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Kata's name for the lane
    #[arg(long, value_name = "NAME", alias = "repo-pack")]
    subnet_pack: Option<String>,
    /// Kata's mode of that lane
    #[arg(long, requires = "subnet_pack")]
    mode: Option<String>,
    /// Recorded in submission.json
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Recorded in submission.json
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
}

#[derive(Args)]
pub struct Validate {
    /// An agent.py, a folder with one or with an agent.toml, or a .zip or .tar.gz of that
    #[arg(long, value_name = "PATH", required_unless_present = "bundle")]
    path: Option<PathBuf>,
    /// The same as --path
    #[arg(conflicts_with = "path")]
    bundle: Option<PathBuf>,
    /// Who will enter it [default: as its folder's name says]
    #[arg(long, value_name = "NAME", value_parser = crate::flags::trimmed)]
    author: Option<String>,
    #[command(flatten)]
    changed: ChangedPaths,
    /// The pull request's checkout, which a relative --path may start from
    #[arg(long, value_name = "DIR")]
    repo_root: Option<PathBuf>,
}

#[derive(Serialize)]
struct NewSubmission<'a> {
    id: Option<Cow<'a, str>>,
    path: &'a Path,
    author: &'a Author,
    from_king: bool,
}

#[derive(Serialize)]
struct Validation<'a> {
    valid: bool,
    status: &'static str,
    bundle_hash: Option<Digest>,
    fork_of: Option<Digest>,
    findings: &'a [Finding],
    /// In one of Kata's lanes, the fields of its command.
    #[serde(flatten)]
    kata: Option<Value>,
}

impl Submission {
    pub fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Init(init) => init.run(&Root::default().of(global)),
            Self::Validate(validate) => validate.run(&Root::default().of(global)),
            Self::InspectPr(inspect) => inspect.run(global),
            Self::Evaluate(evaluate) => evaluate.run(global),
            Self::Verify(challenged) | Self::Decide(challenged) => challenged.run(global),
        }
    }
}

impl Init {
    fn lane(&self, global: &Global, config: &Config) -> Result<LaneName> {
        match &self.subnet_pack {
            Some(pack) => joust_compat::kata::lane_with(config, pack, self.mode.as_deref()),
            None => app::chosen_lane(global, config),
        }
    }

    fn run(self, global: &Global) -> Result<Exit> {
        let app = &App::open_lanes(global, |config| Ok(vec![self.lane(global, config)?]))?;
        // Kata's --output-root stands in for `submissions/` alone.
        let parent = self.output_root.as_ref().map(|root| match KataLane::of_lane(app.lane()) {
            Some(kata) => root.join(kata.subnet_pack.as_str()).join(kata.mode.as_str()),
            None => root.clone(),
        });
        let author = match &self.author {
            Some(name) => name.parse()?,
            None => FolderName::Id(self.submission_id.clone().unwrap_or_default()).author()?,
        };
        let wanted = Scaffold {
            from_king: self.from_king,
            from: self.from.as_deref(),
            id: self.submission_id.as_deref(),
            parent: parent.as_deref(),
            model: self.model.as_deref(),
            title: self.title.as_deref(),
            notes: self.notes.as_deref(),
        };
        scaffold(global, app, &author, &wanted)
    }
}

pub fn scaffold(global: &Global, app: &App, author: &Author, wanted: &Scaffold) -> Result<Exit> {
    let folder = std::path::absolute(scaffold::write(app.lane(), author, wanted)?)?;
    if global.json {
        let id = folder.file_name().map(|name| name.to_string_lossy());
        output::json(&NewSubmission { id, path: &folder, author, from_king: wanted.from_king });
        return Ok(Exit::Done);
    }
    let what = if wanted.from_king { "a copy of the king" } else { "a working agent" };
    say!("Wrote {what} in {}. Change what it does, and then:\n", folder.display());
    let inside = folder.strip_prefix(&app.arena.root).unwrap_or(&folder).to_string_lossy();
    let quoted = shlex::try_quote(&inside).unwrap_or_default();
    let steps = [
        ("make the checks that an entry will meet", format!("submission validate --path {quoted}")),
        (
            "see whether it beats the king on practice problems",
            format!("eval {quoted} --against king"),
        ),
    ];
    output::suggestions(
        &app.arena.root,
        &steps.each_ref().map(|(what, line)| (*what, line.as_str())),
    );
    Ok(Exit::Done)
}

impl Validate {
    fn run(self, global: &Global) -> Result<Exit> {
        let author = self.author.as_deref().map(str::parse::<Author>).transpose()?;
        let typed = self.path.as_deref().or(self.bundle.as_deref()).unwrap_or(Path::new("."));
        let inside = self.repo_root.map(|root| root.join(typed)).filter(|inside| inside.exists());
        let typed = inside.as_deref().unwrap_or(typed);
        let app = App::open_for(global, typed)?;
        let lane = app.lane();
        let path = app.arena.path(typed);
        let Screening { bundle, mut findings, fork_of, .. } =
            screen::validate(lane, &path, author.as_ref())?;
        let named = SubmissionNames::of(lane, &path)?;
        let changed = ChangedFiles::of(
            lane,
            named.submission_id.as_deref().unwrap_or_default(),
            self.changed.read()?,
        );
        findings.splice(..0, changed.findings.iter().cloned());
        let worst = Finding::worst(&findings);
        let hash = bundle.as_ref().map(Bundle::hash);
        if global.json {
            let kata = KataLane::of_lane(lane)
                .map(|_| changed.validated(lane, &named, bundle.as_ref(), &findings));
            output::json(&Validation {
                valid: worst < Severity::Invalid,
                status: show::status(&findings),
                bundle_hash: hash,
                fork_of,
                findings: &findings,
                kata: kata.transpose()?,
            });
        } else {
            match hash.filter(|_| worst < Severity::Review) {
                Some(hash) => say!("{} is valid (bundle {}).", path.display(), hash.short()),
                None if worst == Severity::Review => {
                    say!("{} would wait for review:", path.display())
                }
                None => say!("{} is invalid:", path.display()),
            }
            show::findings(&findings);
            fork_of
                .filter(|_| worst < Severity::Invalid)
                .inspect(|king| say!("It is a fork of the king's bundle {}.", king.short()));
        }
        // Kata's command, and so Kata's exit code.
        Ok(if worst < Severity::Invalid { Exit::Done } else { Exit::BadInput })
    }
}

//! `joust submission`

use super::kata::{self, ChangedPaths, Root};
use joust_core::{Error, LaneName};
use joust_engine::{Config, KataLane};
use joust_kata::intake::{Changed, Named};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use joust_core::{Author, Bundle, Finding, Result, Severity};
use joust_engine::{Scaffold, Screened};
use joust_screen::Placed;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
    show,
};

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
    Verify(kata::Challenged),
    /// In a Kata lane: say whether to merge, close or score again
    Decide(kata::Challenged),
}

#[derive(Args)]
pub struct Init {
    /// Your login on the arena's forge
    #[arg(
        long,
        value_name = "NAME",
        visible_alias = "handle",
        required_unless_present = "submission_id", value_parser = crate::cli::trimmed)]
    author: Option<String>,
    /// Start from the king
    #[arg(long)]
    from_king: bool,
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
    #[arg(long, value_name = "NAME", value_parser = crate::cli::trimmed)]
    author: Option<String>,
    #[command(flatten)]
    changed: ChangedPaths,
    /// The pull request's checkout, which a relative --path may start from
    #[arg(long, value_name = "DIR")]
    repo_root: Option<PathBuf>,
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
        let Some(pack) = &self.subnet_pack else {
            return config.choose_lane(global.lane.as_deref());
        };
        let is_meant = |kata: &KataLane| {
            kata.subnet_pack.as_str() == pack
                && self.mode.as_ref().is_none_or(|mode| kata.mode.as_str() == mode)
        };
        let found = config.lanes.iter().find(|(_, lane)| lane.kata.as_ref().is_some_and(is_meant));
        found.map(|(name, _)| name.clone()).ok_or_else(|| {
            Error::input("no lane has that subnet pack and mode", "see `joust lane list`")
        })
    }

    fn run(self, global: &Global) -> Result<Exit> {
        let app = &App::open_lanes(global, |config| Ok(vec![self.lane(global, config)?]))?;
        // Kata's --output-root stands in for `submissions/` alone.
        let parent = self.output_root.as_ref().map(|root| match &app.lane().config().kata {
            Some(kata) => root.join(kata.subnet_pack.as_str()).join(kata.mode.as_str()),
            None => root.clone(),
        });
        let author = match &self.author {
            Some(name) => name.parse()?,
            None => Placed::Id(self.submission_id.clone().unwrap_or_default()).author()?,
        };
        let wanted = Scaffold {
            from_king: self.from_king,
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
    let folder = std::path::absolute(app.lane().scaffold(author, wanted)?)?;
    if global.json {
        let id = folder.file_name().map(|name| name.to_string_lossy());
        output::json(
            &json!({ "id": id, "path": folder, "author": author, "from_king": wanted.from_king }),
        );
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
        let (lane, path) = (app.lane(), app.path(typed));
        let Screened { bundle, mut findings, fork_of, .. } =
            lane.validate(&path, author.as_ref())?;
        let named = Named::of(&lane, &path)?;
        let changed = Changed::of(
            &lane,
            named.submission_id.as_deref().unwrap_or_default(),
            self.changed.read()?,
        );
        findings.splice(..0, changed.findings.iter().cloned());
        let (worst, hash) = (Finding::worst(&findings), bundle.as_ref().map(Bundle::hash));
        if global.json {
            let mut result = match lane.config().kata {
                Some(_) => changed.validated(&lane, &named, bundle.as_ref(), &findings)?,
                None => json!({}),
            };
            (result["valid"], result["status"]) =
                (json!(worst < Severity::Invalid), json!(show::status(&findings)));
            (result["bundle_hash"], result["fork_of"]) = (json!(hash), json!(fork_of));
            result["findings"] = json!(findings);
            output::json(&result);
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

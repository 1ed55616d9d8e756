//! `joust submission`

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
}

#[derive(Args)]
pub struct Init {
    /// Your login on the arena's forge
    #[arg(
        long,
        value_name = "NAME",
        visible_alias = "handle",
        required_unless_present = "submission_id"
    )]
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
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
}

impl Submission {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        match self {
            Self::Init(init) => init.run(global, &app),
            Self::Validate(validate) => validate.run(global, &app),
        }
    }
}

impl Init {
    fn run(self, global: &Global, app: &App) -> Result<Exit> {
        let author = match &self.author {
            Some(name) => name.parse()?,
            None => Placed::Id(self.submission_id.clone().unwrap_or_default()).author()?,
        };
        let wanted = Scaffold {
            from_king: self.from_king,
            id: self.submission_id.as_deref(),
            parent: self.output_root.as_deref(),
            model: self.model.as_deref(),
            ..Scaffold::default()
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
    fn run(self, global: &Global, app: &App) -> Result<Exit> {
        let author = self.author.as_deref().map(str::parse::<Author>).transpose()?;
        let path =
            app.path(self.path.as_deref().or(self.bundle.as_deref()).unwrap_or(Path::new(".")));
        let Screened { bundle, findings, fork_of, .. } =
            app.lane().validate(&path, author.as_ref())?;
        let (worst, hash) = (Finding::worst(&findings), bundle.as_ref().map(Bundle::hash));
        if global.json {
            output::json(&json!({
                "valid": worst < Severity::Invalid, "status": show::status(&findings),
                "bundle_hash": hash, "findings": findings, "fork_of": fork_of,
            }));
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

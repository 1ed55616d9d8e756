//! `joust submit`

mod draft;
mod pull;

use std::path::PathBuf;

use clap::Args;
use joust_core::{Author, Digest, Error, ErrorKind, Finding, Result};
use serde::Serialize;

use self::pull::Pull;
pub use self::{draft::Draft, pull::Opener};
use super::commit::exits_1;
use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation},
    output::{self, say},
    show,
};

#[derive(Args)]
pub struct Submit {
    /// An agent.py, or a folder with one or with an agent.toml
    agent: PathBuf,
    #[command(flatten)]
    how: How,
    #[command(flatten)]
    isolation: Isolation,
}

#[derive(Args)]
pub struct How {
    /// Who wrote it [default: from its folder's name or its meta.json]
    #[arg(long, value_name = "NAME", visible_alias = "author", value_parser = crate::cli::trimmed)]
    pub handle: Option<String>,
    /// One of the lane's `allowed_models` [default: from its meta.json, or else the lane's]
    #[arg(long, value_name = "MODEL_ID")]
    pub model: Option<String>,
    /// Commit it to a branch, push that to `origin`, and open the pull request
    #[arg(long)]
    pub open_pr: bool,
}

#[derive(Serialize)]
pub struct Submitted {
    handle: Author,
    model: Option<String>,
    sha256: Digest,
    folder: PathBuf,
    findings: Vec<Finding>,
    #[serde(flatten)]
    pull: Pull,
    /// What is left for the user to run.
    commands: Vec<String>,
    pushed: bool,
    /// `None` too if the push has updated one that was open.
    pull_request: Option<String>,
}

/// An agent that is checked, with the means to submit it.
pub struct Ready {
    pub draft: Draft,
    findings: Vec<Finding>,
    opener: Option<Opener>,
}

impl How {
    /// Changes nothing. As in gitminer, a fault in the agent ends the command with 1.
    pub fn prepare(
        &self,
        app: &App,
        agent: &std::path::Path,
        isolation: &Isolation,
    ) -> Result<Ready> {
        let faulty =
            |error: Error| if error.kind == ErrorKind::Input { exits_1(error) } else { error };
        let draft = Draft::read(app, agent, self.handle.as_deref(), self.model.as_deref())
            .map_err(faulty)?;
        let opener = self.open_pr.then(|| Opener::find(app)).transpose()?;
        let sandbox = if isolation.no_sandbox {
            joust_sandbox::Sandbox::unconfined()
        } else {
            app.sandbox()?
        };
        Ok(Ready { findings: draft.check(app, &sandbox).map_err(faulty)?, draft, opener })
    }
}

impl Ready {
    pub fn submit(self, app: &App, evidence: Option<&str>) -> Result<Submitted> {
        let Self { draft, findings, opener } = self;
        draft.write()?;
        let pull = Pull::of(app, &draft, evidence);
        Ok(Submitted {
            pull_request: opener.as_ref().map(|opener| pull.open(opener)).transpose()?.flatten(),
            commands: if opener.is_some() { Vec::new() } else { pull.commands() },
            pushed: opener.is_some(),
            sha256: draft.bundle.commitment(),
            handle: draft.author,
            model: draft.model,
            folder: draft.folder,
            findings,
            pull,
        })
    }
}

impl Submit {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let submitted = self.how.prepare(&app, &self.agent, &self.isolation)?.submit(&app, None)?;
        if global.json {
            output::json(&submitted);
        } else {
            submitted.print(&app);
        }
        Ok(Exit::Done)
    }
}

impl Submitted {
    pub fn print(&self, app: &App) {
        let Self { handle, sha256, folder, pull, .. } = self;
        say!("{handle}'s agent is ready, in {}.\nSHA-256: {sha256}", folder.display());
        show::findings(&self.findings);
        match &self.pull_request {
            Some(address) => say!("Opened {}", joust_core::text::one_line(address, 500)),
            None if self.pushed => {
                say!("Pushed {}, whose pull request is open already.", pull.branch)
            }
            None => {
                say!(
                    "\nRun this again with --open-pr, or run these in {}:\n",
                    app.arena.root.display()
                );
                self.commands.iter().for_each(|command| say!("  {command}"));
                say!("\nThen open a pull request with the title `{}` and this text:\n", pull.title);
                say!("{}", pull.body.trim_end());
            }
        }
    }
}

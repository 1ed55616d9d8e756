//! `joust submit`

use std::path::PathBuf;

use clap::Args;
use joust_client::submit::{CheckedDraft, Draft, PullOpener, SubmitResult};
use joust_core::{Error, ErrorKind, Result};

use crate::app::App;
use crate::exit::{Exit, exits_1};
use crate::flags::{Global, Isolation};
use crate::output::say;
use crate::{output, show};

#[derive(Args)]
pub struct Submit {
    /// An agent.py, or a folder with one or with an agent.toml
    agent: PathBuf,
    #[command(flatten)]
    how: SubmitFlags,
    #[command(flatten)]
    isolation: Isolation,
}

#[derive(Args)]
pub struct SubmitFlags {
    /// Who wrote it [default: from its folder's name or its meta.json]
    #[arg(long, value_name = "NAME", visible_alias = "author", value_parser = crate::flags::trimmed)]
    pub handle: Option<String>,
    /// One of the lane's `allowed_models` [default: from its meta.json, or else the lane's]
    #[arg(long, value_name = "MODEL_ID")]
    pub model: Option<String>,
    /// Commit it to a branch, push that to `origin`, and open the pull request
    #[arg(long)]
    pub open_pr: bool,
}

impl SubmitFlags {
    /// Changes nothing. As in gitminer, a fault in the agent ends the command with 1.
    pub fn prepare(
        &self,
        app: &App,
        agent: &std::path::Path,
        isolation: &Isolation,
    ) -> Result<CheckedDraft> {
        let faulty =
            |error: Error| if error.kind == ErrorKind::Input { exits_1(error) } else { error };
        let draft = Draft::read(app.lane(), agent, self.handle.as_deref(), self.model.as_deref())
            .map_err(faulty)?;
        let opener = self.open_pr.then(|| PullOpener::find(app.lane())).transpose()?;
        // The trial run is left out only if the user has said so.
        isolation.sandbox(&app.arena)?;
        Ok(CheckedDraft { findings: draft.check(app.lane()).map_err(faulty)?, draft, opener })
    }
}

impl Submit {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let submitted =
            self.how.prepare(&app, &self.agent, &self.isolation)?.submit(app.lane(), None)?;
        if global.json {
            output::json(&submitted);
        } else {
            print(&submitted, &app);
        }
        Ok(Exit::Done)
    }
}

pub fn print(submitted: &SubmitResult, app: &App) {
    let SubmitResult { handle, sha256, folder, pull, .. } = submitted;
    say!("{handle}'s agent is ready, in {}.\nSHA-256: {sha256}", folder.display());
    show::findings(&submitted.findings);
    match &submitted.pull_request {
        Some(address) => say!("Opened {}", joust_core::text::one_line(address, 500)),
        None if submitted.pushed => {
            say!("Pushed {}, whose pull request is open already.", pull.branch)
        }
        None => {
            say!(
                "\nRun this again with --open-pr, or run these in {}:\n",
                app.arena.root.display()
            );
            submitted.commands.iter().for_each(|command| say!("  {command}"));
            say!("\nThen open a pull request with the title `{}` and this text:\n", pull.title);
            say!("{}", pull.body.trim_end());
        }
    }
}

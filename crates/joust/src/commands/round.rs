//! `joust round`

use clap::Args;
use joust_core::Result;

use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation, Workers},
    show,
};

#[derive(Args)]
pub struct Round {
    #[command(flatten)]
    workers: Workers,
    /// Say who would fight, what it may cost and what gain it can detect. Runs nothing
    #[arg(long, conflicts_with = "abandon")]
    dry_run: bool,
    /// Give up the open round. Its entries wait for the next, and its report stays in the chain
    #[arg(long)]
    abandon: bool,
    #[command(flatten)]
    exhibition: super::kata::Exhibition,
}

impl Round {
    pub fn run(self, global: &Global) -> Result<Exit> {
        if let Some(king) = &self.exhibition.king_path {
            return self.exhibition.run(global, king, &self.workers);
        }
        let app = App::open(global)?;
        app.arena.require_ledger("run a round")?;
        if self.dry_run {
            show::forecast(global, &app.lane().forecast()?);
        } else if self.abandon {
            show::round(global, &app.lane().abandon_round()?);
        } else {
            let engine = self.workers.engine(app.lane(), &Isolation { no_sandbox: false })?;
            show::round(global, &engine.for_rounds()?.round()?);
        }
        Ok(Exit::Done)
    }
}

//! `joust round`

use clap::Args;
use joust_core::Result;
use joust_engine::round;
use joust_engine::round::{Options, forecast, sitting};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Workers};
use crate::show;

#[derive(Args)]
pub struct Round {
    #[command(flatten)]
    workers: Workers,
    /// Say who would meet the king, what it may cost and what gain it can detect. Runs nothing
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
            show::forecast(global, app.lane(), &forecast::next_round(app.lane())?);
        } else if self.abandon {
            show::round(global, &round::abandon(app.lane())?);
        } else {
            let runner = self.workers.runner(app.lane(), &Isolation::SANDBOXED)?;
            show::rounds(global, &sitting::run(&runner.for_rounds()?, Options::default())?);
        }
        Ok(Exit::Done)
    }
}

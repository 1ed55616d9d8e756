//! `joust pool retire`

use clap::Args;
use joust_core::{Result, text};
use joust_engine::round::retire::{self, Retirement};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Problems};
use crate::output;
use crate::output::say;

#[derive(Args)]
pub struct Retire {
    /// The problems that this round met
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "problems",
        required_unless_present = "problems"
    )]
    round: Option<u32>,
    #[command(flatten)]
    problems: Problems,
}

impl Retire {
    pub fn run(self, global: &Global, app: &App) -> Result<Exit> {
        let done = match self.round {
            Some(round) => retire::round(app.lane(), round)?,
            None => retire::problems(app.lane(), &self.problems.selection())?,
        };
        match global.json {
            true => output::json(&done),
            false => print(&done),
        }
        Ok(Exit::Done)
    }
}

pub fn print(Retirement { retired, rounds, private }: &Retirement) {
    say!("Retired {}.", text::count(retired.len(), "problem"));
    if let Some(last) = rounds.last() {
        let numbers = Vec::from_iter(rounds.iter().map(u32::to_string)).join(", ");
        let of = if rounds.len() == 1 { "round" } else { "rounds" };
        say!(
            "Their trials in {of} {numbers} are now in lanes/. In a clone, `joust regrade {last}` grades them again."
        );
    }
    if !private.is_empty() {
        say!(
            "Kept {} of repositories that are never public.",
            text::count(private.len(), "problem")
        );
    }
}

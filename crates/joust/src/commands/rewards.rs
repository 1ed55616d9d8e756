//! `joust rewards`

use std::path::PathBuf;

use clap::Args;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use joust_core::rewards::{Award, Scheme, Share, shares};
use joust_core::{Result, text};
use joust_engine::arena::known;
use joust_engine::rewards;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;

#[derive(Args)]
pub struct Rewards {
    /// Gittensor's figures [default: the lane's file, or the arena's hyperparameters.json]
    #[arg(long, value_name = "FILE")]
    hyperparameters: Option<PathBuf>,
    /// As of this time, such as 2027-01-31 or 2027-01-31T12:00Z [default: now]
    #[arg(long, value_name = "TIME", value_parser = time)]
    at: Option<Timestamp>,
}

/// In UTC, unless it says otherwise.
fn time(text: &str) -> Result<Timestamp, &'static str> {
    let in_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?);
    text.parse()
        .or_else(in_utc)
        .map_err(|_| "write it year first, as 2027-01-31 or 2027-01-31T12:00Z")
}

#[derive(Serialize)]
struct RewardsResult<'a> {
    at: Timestamp,
    scheme: Scheme,
    authors: &'a [Share],
    crowns: &'a [Award],
}

impl Rewards {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let file = self.hyperparameters.map(|file| app.arena.path(&file));
        let at = self.at.unwrap_or_else(Timestamp::now);
        let awards = rewards::awards(app.lane(), &known::state(app.lane())?, file.as_deref(), at)?;
        let scheme = app.lane().config().rewards.scheme;
        let shares = shares(&awards);
        if global.json {
            output::json(&RewardsResult { at, scheme, authors: &shares, crowns: &awards });
        } else if awards.is_empty() {
            say!("Nobody has won a crown yet, so there is nothing to share.");
        } else {
            let share = |share: &Share| {
                [share.author.to_string(), text::percent(share.share), share.crowns.to_string()]
            };
            output::table(["author", "share", "crowns"], shares.iter().map(share));
            let award = |award: &Award| {
                let earned = match scheme {
                    Scheme::MarginalGain => {
                        format!("score {:.3}, gain {:.3}", award.score, award.marginal_gain)
                    }
                    Scheme::Tiers => format!("tier {}", award.tier),
                };
                let weight = format!(
                    "{:.3} x {} x {:.3} = {:.3}",
                    award.base, award.label_multiplier, award.decay, award.weight
                );
                [award.entry.to_string(), format!("{:.1}", award.days), earned, weight]
            };
            say!();
            output::table(
                ["crown", "days ago", "for", "base x label x decay"],
                awards.iter().rev().map(award),
            );
            if shares.iter().all(|share| share.share == 0.0) {
                say!(
                    "\nNo crown has any weight: each is past the look-back, or its labels pay nothing."
                );
            }
        }
        Ok(Exit::Done)
    }
}

//! `joust rewards`

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use joust_core::rewards::{Award, PARTS, Scheme, Share, shares, shares_over};
use joust_core::{EntryId, Error, Result, text};
use joust_engine::rewards;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;

const MOST_DAYS: i64 = 3660;

#[derive(Args)]
pub struct Rewards {
    /// Gittensor's figures [default: the lane's file, or the arena's hyperparameters.json]
    #[arg(long, value_name = "FILE")]
    hyperparameters: Option<PathBuf>,
    /// As of this time, such as 2027-01-31 or 2027-01-31T12:00Z [default: now]
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with_all = ["from", "to"])]
    at: Option<Timestamp>,
    /// Share out the period that begins at this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<Timestamp>,
    /// The end of that period [default: now]
    #[arg(long, value_name = "TIME", value_parser = time, requires = "from")]
    to: Option<Timestamp>,
    /// Print the shares as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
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
    /// The end of the period, if there is one.
    at: Timestamp,
    from: Option<Timestamp>,
    scheme: Scheme,
    authors: &'a [Share],
    crowns: &'a [Award],
    /// Entries whose crowns earn nothing yet.
    unconfirmed: Vec<&'a EntryId>,
}

impl Rewards {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let file = self.hyperparameters.map(|file| app.arena.path(&file));
        let state = rewards::attested_state(app.lane())?;
        let crowns = rewards::crowns(app.lane(), &state, file.as_deref())?;
        let at = self.at.or(self.to).unwrap_or_else(Timestamp::now);
        let awards = crowns.at(at);
        let authors = match self.from {
            Some(from) => shares_over(&crowns, period(from, at)?),
            None => shares(&awards),
        };
        let awaiting =
            state.reigns.iter().filter(|king| king.awaits_confirmation() && king.since <= at);
        let result = RewardsResult {
            at,
            from: self.from,
            scheme: app.lane().config().rewards.scheme,
            authors: &authors,
            crowns: &awards,
            unconfirmed: awaiting.filter_map(|king| king.entry.as_ref()).collect(),
        };
        if self.csv {
            print_csv(&authors);
        } else if global.json {
            output::json(&result);
        } else {
            result.print();
        }
        Ok(Exit::Done)
    }
}

fn period(from: Timestamp, to: Timestamp) -> Result<Range<Timestamp>> {
    match to.duration_since(from).as_secs() {
        ..=0 => Err(Error::input(
            "the period ends before it has begun",
            "give a --from that is before --to, which is now by default",
        )),
        seconds if seconds > MOST_DAYS * 86_400 => Err(Error::input(
            format!("the period is longer than {MOST_DAYS} days"),
            "give a later --from",
        )),
        _ => Ok(from..to),
    }
}

/// A name has no comma or quote in it, and cannot begin a formula.
fn print_csv(authors: &[Share]) {
    say!("author,share,parts,crowns");
    for Share { author, parts, crowns, .. } in authors {
        say!("{author},{}.{:09},{parts},{crowns}", parts / PARTS, parts % PARTS);
    }
}

impl RewardsResult<'_> {
    fn print(&self) {
        if self.crowns.is_empty() && self.unconfirmed.is_empty() {
            say!("Nobody has won a crown yet, so there is nothing to share.");
        } else if !self.crowns.is_empty() {
            self.print_tables();
        }
        for entry in &self.unconfirmed {
            say!("The crown of {entry} is not yet confirmed, so it earns nothing.");
        }
    }

    fn print_tables(&self) {
        if let Some(from) = self.from {
            let [from, to] = [from, self.at].map(|time| time.strftime("%Y-%m-%d %H:%M"));
            say!("Shares from {from} to {to} UTC, and the crowns as they stand at the end:\n");
        }
        let share = |share: &Share| {
            [share.author.to_string(), text::percent(share.share), share.crowns.to_string()]
        };
        output::table(["author", "share", "crowns"], self.authors.iter().map(share));
        let award = |award: &Award| {
            let earned = match self.scheme {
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
            self.crowns.iter().rev().map(award),
        );
        if self.authors.iter().all(|share| share.parts == 0) {
            say!(
                "\nNo crown has any weight: each is past the look-back, or its labels pay nothing."
            );
        }
    }
}

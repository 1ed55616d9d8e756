//! The labels that each original's bot sets on a pull request.

use joust_bot::LaneSettings;
use joust_bot::labels::{self, GREY, Label, Labels, Stage};
use joust_core::{Error, LaneName, Result, settings};
use joust_engine::{Config, Lane};

use crate::kata::KataLane;

pub const SCORED: &str = "agent-improvement";
pub const CHAMPION: &str = "new-champion";
/// What a comment may begin with in place of `/joust`.
pub const COMMAND_WORDS: [&str; 1] = ["/kata"];

const SETS: [(&str, Labels); 4] =
    [("joust", labels::own), ("kata", kata), ("imagent", imagent), ("gitminer", gitminer)];

/// Those that the lane's `bot.labels` names.
pub fn of(config: &Config, lane: &LaneName) -> Result<Labels> {
    let Some(wanted) = LaneSettings::of(config, lane)?.labels else { return Ok(labels::own) };
    let unknown = || {
        let fix = settings::suggest(&wanted, SETS.map(|(name, _)| name));
        Error::input(format!("`lanes.{lane}.bot.labels` cannot be `{wanted}`"), fix)
    };
    SETS.iter().find(|(name, _)| *name == wanted).map(|&(_, set)| set).ok_or_else(unknown)
}

fn gitminer(_: &Lane, stage: Stage) -> Vec<Label> {
    let scored = Label::new(SCORED, "1d76db", "Was scored against the king");
    match stage {
        Stage::Winner { .. } => vec![scored, Label::of(stage, CHAMPION)],
        Stage::Losing | Stage::Hold => vec![scored],
        _ => Vec::new(),
    }
}

fn kata(lane: &Lane, stage: Stage) -> Vec<Label> {
    let mut labels = labels::prefixed("kata", true, lane, stage);
    if let Stage::Winner { .. } = stage {
        let mode =
            KataLane::of_lane(lane).map_or("miner".to_owned(), |names| names.mode.to_string());
        labels.push(Label::new(&format!("kata:mode:{mode}"), GREY, "The lane's mode"));
    }
    labels
}

fn imagent(_: &Lane, stage: Stage) -> Vec<Label> {
    vec![match stage {
        Stage::Withdrawn => return Vec::new(),
        Stage::Winner { reigns: true, .. } => Label::of(stage, "king"),
        Stage::Winner { .. } => Label::new("king:past", GREY, "Held the crown"),
        Stage::Executing => Label::of(stage, "challenger:running"),
        Stage::Losing | Stage::Refuted => Label::of(Stage::Losing, "challenger:defeated"),
        Stage::Invalid => Label::of(stage, "challenger:invalid"),
        _ => Label::of(Stage::Pending, "challenger:pending"),
    }]
}

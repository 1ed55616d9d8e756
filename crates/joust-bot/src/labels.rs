//! The stages of a pull request, and joust's labels for them.

use joust_core::rewards::Scheme;
use joust_engine::Lane;
use serde::Serialize;

/// GitHub's limit.
const LONGEST: usize = 50;
pub const GREY: &str = "6a737d";
pub const GREEN: &str = "0e8a16";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Pending,
    Review,
    Executing,
    Stale,
    Hold,
    Invalid,
    Losing,
    /// Crowned, and earning nothing yet.
    Unconfirmed,
    /// Was crowned once, and has lost.
    Refuted,
    Winner {
        reigns: bool,
        tier: &'static str,
    },
    Withdrawn,
}

pub struct Label {
    pub name: String,
    pub colour: &'static str,
    pub description: &'static str,
}

impl Stage {
    /// Each that has a label of its own somewhere.
    pub fn all() -> impl Iterator<Item = Self> {
        let winners = ["s", "m", "l", "xl"].map(|tier| Self::Winner { reigns: true, tier });
        [
            Self::Pending,
            Self::Review,
            Self::Executing,
            Self::Stale,
            Self::Hold,
            Self::Invalid,
            Self::Losing,
            Self::Unconfirmed,
            Self::Refuted,
        ]
        .into_iter()
        .chain(winners)
        .chain([Self::Winner { reigns: false, tier: "s" }])
    }

    /// Its word, its colour and its meaning.
    pub fn about(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Pending => ("pending", "1d76db", "Waits for the next round"),
            Self::Review => ("review", "c27c0e", "Waits for a maintainer"),
            Self::Executing => ("executing", "fbca04", "Is competing against the king"),
            Self::Stale => ("stale", "d93f0b", "Has already lost to this king; push a change"),
            Self::Hold => ("hold", "5319e7", "Won, but could not be crowned yet"),
            Self::Invalid => ("invalid", "b60205", "Did not pass the screen"),
            Self::Losing => ("losing", GREY, "Did not beat the king"),
            Self::Unconfirmed => {
                ("unconfirmed", "bfdadc", "Took the crown, and earns once that is confirmed")
            }
            Self::Refuted => ("refuted", GREY, "Took the crown, but did not keep it"),
            Self::Winner { .. } => ("winner", GREEN, "Took the crown"),
            Self::Withdrawn => ("withdrawn", GREY, "Left without a verdict"),
        }
    }

    pub fn is_crowned(self) -> bool {
        matches!(self, Self::Winner { .. } | Self::Unconfirmed)
    }

    pub fn is_final(self) -> bool {
        matches!(
            self,
            Self::Invalid | Self::Losing | Self::Refuted | Self::Winner { .. } | Self::Withdrawn
        )
    }
}

/// The labels that a pull request has at a stage.
pub type Labels = fn(&Lane, Stage) -> Vec<Label>;

impl Label {
    pub fn new(name: &str, colour: &'static str, description: &'static str) -> Self {
        Self { name: name.chars().take(LONGEST).collect(), colour, description }
    }

    /// With the stage's colour and meaning.
    pub fn of(stage: Stage, name: &str) -> Self {
        let (_, colour, meaning) = stage.about();
        Self::new(name, colour, meaning)
    }
}

pub fn own(lane: &Lane, stage: Stage) -> Vec<Label> {
    prefixed("joust", lane.config().rewards.scheme == Scheme::Tiers, lane, stage)
}

/// One label for each stage, and with `has_tiers` another for the size of a win.
pub fn prefixed(prefix: &str, has_tiers: bool, lane: &Lane, stage: Stage) -> Vec<Label> {
    match stage {
        Stage::Withdrawn => Vec::new(),
        Stage::Winner { tier, .. } => {
            let name = lane.conventions.label_name().unwrap_or(&lane.name);
            let size = Label::new(&format!("{prefix}:reward:{tier}"), GREEN, "The size of the win");
            let winner = Label::of(stage, &format!("{prefix}:winner:{name}"));
            [winner].into_iter().chain(has_tiers.then_some(size)).collect()
        }
        _ => vec![Label::of(stage, &format!("{prefix}:{}", stage.about().0))],
    }
}

/// Every label that the bot sets in a lane, once.
pub fn all(labels: Labels, lane: &Lane) -> Vec<Label> {
    let mut seen = std::collections::HashSet::new();
    let all = Stage::all().flat_map(|stage| labels(lane, stage));
    all.filter(|label| seen.insert(label.name.clone())).collect()
}

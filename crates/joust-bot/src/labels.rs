//! The stages of a pull request, and each competition's labels for them.

use joust_engine::Lane;
use serde::{Deserialize, Serialize};

/// GitHub's limit.
const LONGEST: usize = 50;
const GREY: &str = "6a737d";
const GREEN: &str = "0e8a16";

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Labels {
    #[default]
    Joust,
    Kata,
    Imagent,
    Gitminer,
}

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
    Winner { reigns: bool, tier: &'static str },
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
            Self::Executing => ("executing", "fbca04", "Is fighting the king"),
            Self::Stale => ("stale", "d93f0b", "Has already lost to this king; push a change"),
            Self::Hold => ("hold", "5319e7", "Won, but could not be crowned yet"),
            Self::Invalid => ("invalid", "b60205", "Did not pass the screen"),
            Self::Losing => ("losing", GREY, "Did not beat the king"),
            Self::Winner { .. } => ("winner", GREEN, "Took the crown"),
            Self::Withdrawn => ("withdrawn", GREY, "Left without a verdict"),
        }
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Invalid | Self::Losing | Self::Winner { .. } | Self::Withdrawn)
    }
}

impl Labels {
    pub fn of(self, lane: &Lane, stage: Stage) -> Vec<Label> {
        let ((word, colour, meaning), kata) = (stage.about(), lane.config().kata.as_ref());
        let label = |name: &str, colour, description| Label {
            name: name.chars().take(LONGEST).collect(),
            colour,
            description,
        };
        let own = |name: &str| label(name, colour, meaning);
        let scored = label("agent-improvement", "1d76db", "Was scored against the king");
        let prefix = if self == Self::Kata { "kata" } else { "joust" };
        match (self, stage) {
            (_, Stage::Withdrawn) => Vec::new(),
            (Self::Gitminer, Stage::Winner { .. }) => vec![scored, own("new-champion")],
            (Self::Gitminer, Stage::Losing | Stage::Hold) => vec![scored],
            (Self::Gitminer, _) => Vec::new(),
            (Self::Imagent, Stage::Winner { reigns: true, .. }) => vec![own("king")],
            (Self::Imagent, Stage::Winner { .. }) => {
                vec![label("king:past", GREY, "Held the crown")]
            }
            (Self::Imagent, Stage::Executing) => vec![own("challenger:running")],
            (Self::Imagent, Stage::Losing) => vec![own("challenger:defeated")],
            (Self::Imagent, Stage::Invalid) => vec![own("challenger:invalid")],
            (Self::Imagent, _) => vec![label(
                "challenger:pending",
                Stage::Pending.about().1,
                Stage::Pending.about().2,
            )],
            (_, Stage::Winner { tier, .. }) => {
                let mut labels = vec![own(&format!(
                    "{prefix}:winner:{}",
                    kata.map_or(lane.name, |kata| &kata.subnet_pack)
                ))];
                let has_tiers = self == Self::Kata
                    || lane.config().rewards.scheme == joust_core::rewards::Scheme::Tiers;
                labels.extend(has_tiers.then(|| {
                    label(&format!("{prefix}:reward:{tier}"), GREEN, "The size of the win")
                }));
                let mode = format!("kata:mode:{}", kata.map_or("miner", |kata| kata.mode.as_str()));
                labels.extend((self == Self::Kata).then(|| label(&mode, GREY, "The lane's mode")));
                labels
            }
            _ => vec![own(&format!("{prefix}:{word}"))],
        }
    }

    /// Every label that the bot sets in a lane, once.
    pub fn all(self, lane: &Lane) -> Vec<Label> {
        let mut seen = std::collections::HashSet::new();
        Stage::all()
            .flat_map(|stage| self.of(lane, stage))
            .filter(|label| seen.insert(label.name.clone()))
            .collect()
    }
}

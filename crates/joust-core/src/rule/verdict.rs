//! From a round's duels to its verdicts.

use serde::{Deserialize, Serialize};

use super::{Decision, Duel, Playoff};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Crowned,
    /// Won the round, but something that it was scored on changed before it could be crowned.
    Held,
    /// It forged a pass, or won with answers that are in question. The operator must decide.
    Review,
    /// Beat the king, but another entry did better.
    RunnerUp,
    NotBetter,
    NotProven,
    /// The operator's budget ran out before a decision.
    CutShort,
    /// Its sealed key did not pay.
    Withdrawn,
    /// A new king beat the fallen one again, on fresh problems, and now earns.
    Confirmed,
    /// A new king did not beat the fallen one again, and that one is restored.
    Refuted,
    /// A new king's second test ran out of fresh problems or of money, and goes on later.
    Unconfirmed,
}

impl Verdict {
    /// Whether the rule puts it first in its round.
    pub fn is_win(self) -> bool {
        matches!(self, Self::Crowned | Self::Confirmed)
    }

    pub fn is_loss(self) -> bool {
        matches!(self, Self::NotBetter | Self::NotProven)
    }

    /// Whether the entry keeps its evidence, should it meet the same king on the same terms again.
    pub fn is_carried(self) -> bool {
        matches!(self, Self::CutShort | Self::Review | Self::RunnerUp | Self::Unconfirmed)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Crowned => "crowned",
            Self::Held => "held",
            Self::Review => "in review",
            Self::RunnerUp => "runner-up",
            Self::NotBetter => "not better",
            Self::NotProven => "not proven",
            Self::CutShort => "cut short",
            Self::Withdrawn => "withdrawn",
            Self::Confirmed => "confirmed",
            Self::Refuted => "refuted",
            Self::Unconfirmed => "not yet confirmed",
        }
    }
}

/// One verdict for each duel. With no playoff, among equals the crown goes to the one that is given
/// first.
pub fn verdicts<'a>(
    duels: impl IntoIterator<Item = &'a Duel<'a>>,
    playoff: Option<&Playoff>,
) -> Vec<Verdict> {
    let duels = Vec::from_iter(duels);
    let by_merit = || {
        (0..duels.len())
            .filter(|&index| duels[index].decision() == Some(Decision::Better))
            .map(|index| (duels[index].merit(), index))
            .reduce(|best, other| if other.0 > best.0 { other } else { best })
            .map(|(_, index)| index)
    };
    let winner = playoff.map_or_else(by_merit, Playoff::leader);
    let verdict = |(index, duel): (usize, &Duel)| match duel.decision() {
        _ if duel.is_confirming() => confirming_verdict(duel),
        Some(Decision::Better) if winner == Some(index) => Verdict::Crowned,
        Some(Decision::Better) => Verdict::RunnerUp,
        Some(Decision::NotBetter) => Verdict::NotBetter,
        Some(Decision::NotProven) => Verdict::NotProven,
        Some(Decision::Withdrawn) => Verdict::Withdrawn,
        Some(Decision::Forged) => Verdict::Review,
        None => Verdict::CutShort,
    };
    duels.into_iter().enumerate().map(verdict).collect()
}

fn confirming_verdict(duel: &Duel) -> Verdict {
    match duel.decision() {
        Some(Decision::Better) => Verdict::Confirmed,
        Some(Decision::Forged) => Verdict::Review,
        Some(Decision::NotProven) if !duel.is_at_limit() => Verdict::Unconfirmed,
        Some(Decision::NotBetter | Decision::NotProven | Decision::Withdrawn) => Verdict::Refuted,
        None => Verdict::Unconfirmed,
    }
}

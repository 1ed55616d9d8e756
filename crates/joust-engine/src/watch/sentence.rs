//! A duel, in plain words.

use joust_core::rule::{Claim, Rule, Verdict};
use joust_core::text;

use crate::duel::words::{DISQUALIFIED, FORGERY, KING_FORGED};
use crate::watch::view::{RoundView, Side};

pub fn sentence(round: &RoundView, side: &Side) -> String {
    let agent = side.agent();
    let lead = side.summary.lead_in_points();
    let problems = text::count(side.summary.problems, "problem");
    let (Some(verdict), Some(ending)) = (side.verdict, &round.ending) else {
        return match (&side.entry, &round.ending) {
            (None, _) => {
                format!("With no agent, the model's lead over the king on {problems} is {lead}.")
            }
            (_, Some(_)) => format!("{agent} waits for the next round."),
            _ if side.summary.problems == 0 => format!("{agent} is waiting for its first result."),
            _ => format!("After {problems}, {agent}'s lead is {lead}."),
        };
    };
    let outcome = match verdict {
        _ if side.summary.disqualified => DISQUALIFIED,
        _ if side.summary.forged => FORGERY,
        Verdict::Crowned => match ending.claim {
            Claim::BetterOnThisPool => "is better than the king on this pool, and takes the crown",
            Claim::AheadOnThisShard if side.summary.interval[0] <= 0.0 => {
                "takes the crown, though its lead is within the noise"
            }
            _ => "beat the king, and takes the crown",
        },
        Verdict::Held => &format!(
            "beat the king, but is held, as {}",
            ending.held.as_deref().unwrap_or_default()
        ),
        Verdict::Confirmed => {
            "beat the fallen king again, on fresh problems, so its crown is confirmed"
        }
        Verdict::Refuted => "did not beat the fallen king again, so that one has the crown back",
        Verdict::Unconfirmed => {
            "is not yet confirmed, and keeps its evidence until there are more problems or money"
        }
        Verdict::Review => "beat the king, but its answers are in question, so it waits for review",
        Verdict::RunnerUp => "beat the king, but another entry did better",
        Verdict::NotBetter if matches!(round.rule, Rule::Sequential(_)) => {
            "is not better than the king by enough to matter"
        }
        Verdict::NotBetter => "did not beat the king",
        Verdict::NotProven => "was not proven better before the problems ran out",
        Verdict::Withdrawn => "is withdrawn, as its sealed key did not pay",
        Verdict::CutShort => "was cut short by the budget, and keeps its evidence",
    };
    let is_unattested = ending.ran.as_ref().is_some_and(|ran| ran.attested == Some(false));
    let mark = if is_unattested { " The room was unattested." } else { "" };
    let king = side.summary.king_forged.then(|| format!(" In this duel {KING_FORGED}."));
    let king = king.unwrap_or_default();
    let sequel = match verdict {
        Verdict::Crowned if round.needs_confirming => " It earns once it is confirmed.",
        Verdict::Review if round.confirms.is_some() => " The fallen king has the crown back.",
        _ => "",
    };
    format!("{agent} {outcome}. Its lead on {problems} is {lead}.{sequel}{king}{mark}")
}

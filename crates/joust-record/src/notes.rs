//! What a report that holds still leaves to trust.

use joust_beacon::Chain;
use joust_core::rule::{Claim, PlayoffEnding};

use crate::Report;

pub fn notes(report: &Report, has_key: bool) -> Vec<String> {
    let Report { lock, conditions, .. } = report;
    let draw = match &lock.beacon {
        None => "With no beacon, the draw trusts the operator, who knew its secret before the entries locked.".to_owned(),
        Some(awaited) if awaited.chain == Chain::quicknet() => format!(
            "The draw used round {} of drand's quicknet. It is fair if this lock was public before {}.",
            awaited.round,
            awaited.released_at()
        ),
        Some(awaited) => format!("The beacon is not drand's quicknet, so the draw trusts whoever holds the key of chain {}.", awaited.chain.hash),
    };
    let claim = lock.rule.claim();
    let others = [
        (
            !has_key,
            "The key comes from the arena's own files. To rule out a swapped copy, give one that you trust with --key.",
        ),
        (
            !lock.held_out && conditions.as_ref().is_none_or(|it| it.challenge.is_none()),
            "The problems were public, so an agent could have been fitted to them.",
        ),
        (
            claim == Claim::BetterOnThisPool,
            "Problems were repeated, so a crown claims only \"better on this pool\".",
        ),
        (
            claim == Claim::AheadOnThisShard,
            "This rule puts no bound on the chance that luck wins the crown.",
        ),
        (
            lock.exhibition.is_some(),
            "Its trials ran before the lock, in an exhibition. The operator chose the problems, and saw the scores first.",
        ),
        (conditions.is_none(), "The operator abandoned this round."),
        (conditions.as_ref().is_some_and(|ran| !ran.sandboxed), "The trials were not sandboxed."),
        (
            report.is_attested() == Some(false),
            "The room was unattested: a software key signed its quotes, so they prove nothing of where the trials ran.",
        ),
        (
            report.is_attested() == Some(true),
            "The quotes show what ran, if you trust the compose file behind `conditions.room`. They cannot show that a trial was run only once.",
        ),
        (
            conditions
                .as_ref()
                .is_some_and(|ran| ran.room.as_ref().is_some_and(|room| room.sealed_keys)),
            "Contestants paid, so the model pin and the secrecy of the problems also rest on their provider accounts.",
        ),
        (
            report.restarts > 0,
            "The operator changed the conditions mid-round, which ran trials afresh.",
        ),
        (
            report.crowned.is_some()
                && report.behaviour.as_ref().is_none_or(|checked| checked.silent_scored.is_none()),
            "The winner was not tried with a silent model in this round, and its answers were not traced: the lane does not ask that, or the operator approved it.",
        ),
        (
            conditions.as_ref().is_some_and(|ran| ran.trust_entrants),
            "The lane trusts its entrants, so tasks that their own scripts grade could be drawn. An answer can forge a pass in those.",
        ),
        (
            report.crowned.is_some() && lock.needs_confirming,
            "The crown earns nothing until a later round confirms it.",
        ),
        (
            lock.confirms.is_some(),
            "That the problems were fresh is the operator's word until they are retired.",
        ),
        (
            report
                .playoff
                .as_ref()
                .is_some_and(|playoff| playoff.summary.ending == PlayoffEnding::CutShort),
            "The playoff was cut short, and that the budget did that is the operator's word.",
        ),
        (report.held.is_some(), "The winner was held, for a reason that these files cannot show."),
        (
            true,
            "Each trial's score is the operator's word. `joust regrade` and `joust replay` check those on retired and practice problems.",
        ),
    ];
    [draw]
        .into_iter()
        .chain(others.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()))
        .collect()
}

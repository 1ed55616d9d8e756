//! What the ledger keeps of a round, with the real names of its problems.

use joust_core::{Digest, EntryId, Error, Result, Trial, settings};
use joust_gateway::Exchange;
use joust_ledger::Round;
use joust_record::{Report, fingerprint};

use crate::arena::{Lane, Role};
use crate::duel::StoredTrial;
use crate::round::public;

/// The blobs of a round's report and of its unveiled trials. By default, the latest round's.
pub(crate) fn closed_round(lane: &Lane, number: Option<u32>) -> Result<(Digest, Digest)> {
    let rounds = lane.ledger().rounds(&lane.name)?;
    let wanted =
        rounds.iter().rev().filter(|round| number.is_none_or(|number| number == round.number));
    wanted.filter_map(|round| round.report.zip(round.trials)).next().ok_or_else(|| {
        let which = number.map(|number| format!(" {number}")).unwrap_or_default();
        let fix =
            "name a round of this lane, in the arena that ran it: only its ledger has the answers";
        Error::missing(
            format!("the ledger of lane `{}` has no finished round{which}", lane.name),
            fix,
        )
    })
}

/// By default, the latest round's. In a clone, that is the latest with public trials.
pub fn report(lane: &Lane, round: Option<u32>) -> Result<Report> {
    match lane.arena.role()? {
        Role::Arena => lane.data(&closed_round(lane, round)?.0)?.parse(),
        _ => public::report(lane, round),
    }
}

fn own_trials(lane: &Lane, report: &Report) -> Result<Vec<StoredTrial>> {
    let (own, trials) = closed_round(lane, Some(report.round))?;
    // Checking the ledger's trials says nothing of a report that is not the ledger's own.
    if fingerprint(&lane.data(&own)?.parse::<Report>()?) != fingerprint(report) {
        let message =
            format!("that is not the report that this ledger holds for round {}", report.round);
        return Err(Error::input(message, "see `joust verify`"));
    }
    lane.data(&trials)?.parse()
}

/// The trials of all a round's agents or of one: an entry, `king` or `baseline`. A clone has only
/// those on public problems.
pub(crate) fn trials(
    lane: &Lane,
    report: &Report,
    only: Option<&str>,
) -> Result<Vec<(String, StoredTrial)>> {
    let trials = match lane.arena.role()? {
        Role::Arena => own_trials(lane, report)?,
        _ => public::trials(lane, report)?,
    };
    let entries =
        report.entries.iter().map(|duel| (EntryId::as_str(&duel.entry.entry), duel.entry.bundle));
    let baseline = report.baseline.iter().map(|baseline| ("baseline", baseline.bundle));
    let agents: Vec<_> =
        [("king", report.lock.king.bundle)].into_iter().chain(entries).chain(baseline).collect();
    if let Some(name) = only.filter(|&name| agents.iter().all(|(known, _)| *known != name)) {
        let fix = settings::suggest(name, agents.iter().map(|(known, _)| *known));
        return Err(Error::missing(
            format!("`{name}` did not compete in round {}", report.round),
            fix,
        ));
    }
    let named = |stored: StoredTrial| {
        let is_wanted = |&&(name, bundle): &&(&str, Digest)| {
            bundle == stored.bundle && only.is_none_or(|only| only == name)
        };
        Some((agents.iter().find(is_wanted)?.0.to_owned(), stored))
    };
    let trials: Vec<_> = trials.into_iter().filter_map(named).collect();
    if trials.is_empty() {
        return Err(Error::input(
            format!("round {} counted no trial", report.round),
            "name another round",
        ));
    }
    Ok(trials)
}

pub fn exchanges(lane: &Lane, trial: &Trial) -> Result<Vec<Exchange>> {
    let recording = trial.exchanges_hash.map(|hash| lane.ledger().blob(&hash)).transpose()?;
    let exchanges = serde_json::Deserializer::from_slice(recording.as_deref().unwrap_or_default());
    exchanges.into_iter().collect::<Result<_, _>>().map_err(|error| {
        let fix = "use the release of joust that wrote it, or a later one";
        Error::machine(format!("a trial's recording cannot be read: {error}"), fix)
    })
}

pub(super) fn open_round(lane: &Lane) -> Result<Round> {
    let none = || {
        Error::input(
            format!("no round is open in lane `{}`", lane.name),
            "start one with `joust round`",
        )
    };
    lane.ledger().unfinished_round(&lane.name)?.ok_or_else(none)
}

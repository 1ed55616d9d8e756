//! What the ledger keeps of a round, with the real names of its problems.

use joust_core::{Digest, EntryId, Error, ProblemId, Result, Trial, settings};
use joust_gateway::Exchange;
use joust_ledger::Round;
use joust_record::{Report, fingerprint};
use serde::{Deserialize, Serialize};

use crate::arena::Lane;
use crate::duel::StoredTrial;

/// A problem of a round's pool, under its real id.
#[derive(Serialize, Deserialize)]
pub(super) struct RealProblem {
    pub id: ProblemId,
    pub hash: Digest,
}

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

/// Checking the ledger's trials says nothing of a report that is not the ledger's own.
pub fn check_is_own(lane: &Lane, report: &Report) -> Result<()> {
    let own: Report = lane.data(&closed_round(lane, Some(report.round))?.0)?.parse()?;
    let differs = || {
        Error::input(
            format!("that is not the report that this ledger holds for round {}", report.round),
            "see `joust verify`",
        )
    };
    (fingerprint(&own) == fingerprint(report)).then_some(()).ok_or_else(differs)
}

/// A round's report, and the trials of all its agents or of one: an entry, `king` or `baseline`.
pub(crate) fn trials(
    lane: &Lane,
    round: Option<u32>,
    only: Option<&str>,
) -> Result<(Report, Vec<(String, StoredTrial)>)> {
    let (report, trials) = closed_round(lane, round)?;
    let report: Report = lane.data(&report)?.parse()?;
    let trials: Vec<StoredTrial> = lane.data(&trials)?.parse()?;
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
    Ok((report, trials))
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

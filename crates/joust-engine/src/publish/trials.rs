//! Publishes the trials of closed rounds, on the problems that are retired or for practice.

use std::collections::{BTreeSet, HashMap};

use joust_core::{Digest, ProblemId, Result, Trial};
use joust_ledger::Round;
use joust_record::{FORMAT, LockedPool, PublicProblem, PublicTrials, Report};
use serde::{Deserialize, Serialize};

use crate::arena::{Lane, files, secrets};
use crate::pool::locked::RoundPool;

/// A forge refuses a large file, and an agent must not be able to stop the record with one.
pub(crate) const MOST_FILE_BYTES: u64 = 48 << 20;
const INDEX: &str = "index.json";

/// What the folder is up to date with. It is written last.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Index {
    format: u32,
    /// Names the problems that are public.
    public: Option<Digest>,
    last_round: u32,
}

#[derive(Deserialize)]
struct RealTrial {
    trial: Trial,
}

/// `practice` are the published practice problems.
pub(super) fn write(lane: &Lane, practice: &BTreeSet<&ProblemId>) -> Result<()> {
    let retired = lane.ledger().retired(&lane.name)?;
    let mut rounds = lane.ledger().rounds(&lane.name)?;
    rounds.retain(|round| round.report.is_some());
    let Some(last) = rounds.last() else { return Ok(()) };
    let due = Index {
        format: FORMAT,
        public: Some(Digest::of_json(&(&retired, practice))),
        last_round: last.number,
    };
    let path = PublicTrials::folder(&lane.arena.root, &lane.name).join(INDEX);
    let written: Index = files::read_json(&path).unwrap_or_default().unwrap_or_default();
    if written == due {
        return Ok(());
    }
    let pool = lane.ledger().pool(&lane.name)?;
    let titles =
        HashMap::from_iter(pool.iter().map(|problem| (&problem.id, problem.title.as_str())));
    for round in rounds
        .iter()
        .filter(|round| written.public != due.public || round.number > written.last_round)
    {
        write_round(lane, round, &titles, |id, was_held_out| {
            retired.contains(id) || (!was_held_out && practice.contains(id))
        })?;
    }
    files::write(&path, &files::json(&due))
}

fn write_round(
    lane: &Lane,
    round: &Round,
    titles: &HashMap<&ProblemId, &str>,
    is_public: impl Fn(&ProblemId, bool) -> bool,
) -> Result<()> {
    let Some((report, trials)) = round.report.zip(round.trials) else { return Ok(()) };
    let report: Report = lane.data(&report)?.parse()?;
    let lock = &report.lock;
    let is_generated = report.conditions.as_ref().is_some_and(|ran| ran.challenge.is_some());
    // Format 1 hid every problem under the lane's one salt, which would give them all away.
    if is_generated || (lock.held_out && matches!(lock.pool, LockedPool::Listed(_))) {
        return Ok(());
    }
    let aliases = secrets::aliases(lane)?;
    let pool = RoundPool::read(lane, round, lock)?;
    let hashes =
        HashMap::<_, _>::from_iter(pool.real.iter().map(|problem| (&problem.id, problem.hash)));
    let mut published = PublicTrials { format: FORMAT, ..PublicTrials::default() };
    let mut named = BTreeSet::new();
    let mut bundles = BTreeSet::new();
    let real: Vec<RealTrial> = lane.data(&trials)?.parse()?;
    for ((bundle, shown), RealTrial { trial }) in report.counted_trials().into_iter().zip(real) {
        let id = &trial.problem;
        let Some(&sha256) = hashes.get(id).filter(|_| is_public(id, lock.held_out)) else {
            continue;
        };
        let title = titles.get(id).copied().unwrap_or(id.as_str()).to_owned();
        let key = lock.held_out.then(|| aliases.key(id));
        published
            .problems
            .insert(shown.problem.clone(), PublicProblem { id: id.clone(), title, sha256, key });
        named.extend([Some(sha256), trial.answer_hash, trial.exchanges_hash].into_iter().flatten());
        bundles.insert(bundle);
        published.trials.push(trial);
    }
    if published.trials.is_empty() {
        return Ok(());
    }
    let place = |hash: &Digest| PublicTrials::file(&lane.arena.root, &lane.name, hash);
    let keep = |bytes: &[u8]| match bytes.len() as u64 <= MOST_FILE_BYTES {
        true => files::write(&place(&Digest::of(bytes)), bytes),
        false => Ok(()),
    };
    for hash in named.iter().filter(|hash| !place(hash).exists()) {
        keep(&lane.ledger().blob(hash)?)?;
    }
    for bundle in bundles.iter().filter(|bundle| !place(bundle).exists()) {
        lane.ledger().bundle_blobs(bundle)?.iter().try_for_each(|blob| keep(blob))?;
    }
    files::write(
        &PublicTrials::folder(&lane.arena.root, &lane.name).join(".gitattributes"),
        b"* -text\n",
    )?;
    files::write(
        &PublicTrials::path(&lane.arena.root, &lane.name, round.number),
        &files::json(&published),
    )
}

//! A round's trials as a clone has them: those on public problems, from the published files.

use std::collections::BTreeSet;

use joust_core::{Digest, Error, Manifest, Result};
use joust_pack::read::at_most;
use joust_record::{Chain, PublicTrial, PublicTrials, Report, read_report};

use crate::arena::Lane;
use crate::arena::files::{self, FETCH_AGAIN, TELL};
use crate::duel::StoredTrial;
use crate::publish::trials::MOST_FILE_BYTES;

/// The lane's closed rounds that have public trials, oldest first.
pub fn rounds(lane: &Lane) -> Result<Vec<u32>> {
    let chain =
        Chain::read(&lane.arena.root, &lane.name)?.map_err(|why| Error::input(why, FETCH_AGAIN))?;
    let is_public = |round: &u32| PublicTrials::path(&lane.arena.root, &lane.name, *round).exists();
    Ok(chain.rounds.iter().map(|listed| listed.round).filter(is_public).collect())
}

/// By default, the latest that has public trials.
pub fn report(lane: &Lane, round: Option<u32>) -> Result<Report> {
    let latest = || rounds(lane)?.pop().ok_or_else(|| none_public("any round"));
    read_report(&files::report_path(&lane.arena.root, round.map_or_else(latest, Ok)?))
}

fn none_public(round: &str) -> Error {
    Error::missing(
        format!(
            "no problem of {round} is retired or for practice, so only the arena's ledger has its answers"
        ),
        "ask the operator to publish them with `joust pool retire`",
    )
}

/// Takes what they name into this ledger.
pub fn trials(lane: &Lane, report: &Report) -> Result<Vec<StoredTrial>> {
    let round = format!("round {}", report.round);
    let unsound =
        |why| Error::input(format!("the published trials of {round} do not hold: {why}"), TELL);
    let published = PublicTrials::read(&lane.arena.root, report)?
        .ok_or_else(|| none_public(&round))?
        .map_err(unsound)?;
    let mut taken = BTreeSet::new();
    let mut trials = Vec::new();
    for PublicTrial { bundle, problem, mut trial } in published.of(report).map_err(unsound)? {
        if taken.insert(bundle) {
            let listed = serde_json::from_slice(&take(lane, &bundle)?).map(|Manifest(files)| files);
            listed
                .unwrap_or_default()
                .values()
                .try_for_each(|file| take(lane, &file.sha256).map(drop))?;
        }
        // A recording may have been too large to publish.
        let is_there =
            |hash: &Digest| PublicTrials::file(&lane.arena.root, &lane.name, hash).exists();
        trial.exchanges_hash = trial.exchanges_hash.filter(is_there);
        for hash in
            [Some(problem.sha256), trial.answer_hash, trial.exchanges_hash].into_iter().flatten()
        {
            if taken.insert(hash) {
                take(lane, &hash)?;
            }
        }
        let varied = match &lane.pack.info().extras.vary {
            Some(vary) => vary(&lane.data(&problem.sha256)?, &report.lock.salt(&report.draw))?,
            None => None,
        };
        let problem = varied.map_or(Ok(problem.sha256), |varied| lane.ledger().put(&varied.0))?;
        trials.push(StoredTrial { bundle, problem, trial });
    }
    Ok(trials)
}

fn take(lane: &Lane, hash: &Digest) -> Result<Vec<u8>> {
    let path = PublicTrials::file(&lane.arena.root, &lane.name, hash);
    let bytes =
        at_most(&path, MOST_FILE_BYTES, TELL).ok().filter(|bytes| Digest::of(bytes) == *hash);
    let bytes = bytes.ok_or_else(|| {
        Error::input(format!("{} is missing or has changed", path.display()), FETCH_AGAIN)
    })?;
    lane.ledger().put(&bytes).map(|_| bytes)
}

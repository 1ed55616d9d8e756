//! Keeps a clone's pool in step with the published one.

use std::collections::BTreeSet;
use std::time::SystemTime;

use fs_err as fs;
use joust_core::{Digest, Error, LaneName, ProblemId, Result};
use joust_pack::read::at_most;
use joust_pack::{Data, Problem};
use joust_record::FORMAT;
use serde::{Deserialize, Serialize};

use crate::arena::files::{FETCH_AGAIN, TELL};
use crate::arena::{Lane, Role, files};
use crate::pool;
use crate::pool::index::{FOLDER, INDEX, Index, IndexRow};

const MOST_PROBLEM_BYTES: u64 = 256 << 20;

/// The step by which a clone's ledger takes in the published problems.
#[derive(Serialize)]
#[serde(tag = "step", rename = "follow")]
struct Follow<'a> {
    lane: &'a LaneName,
}

#[derive(Serialize, Deserialize)]
struct FollowResult {
    /// The index's size and time, which are quicker to check than its hash.
    stamp: (u64, SystemTime),
    /// The blob that lists the ids which were taken.
    ids: Digest,
}

/// Keeps a clone's pool in step with the published one. An operator's ledger is never touched,
/// so a changed file cannot change what a round runs on.
pub fn published(lane: &Lane) -> Result<()> {
    let Ok(file) = fs::metadata(files::lane_file(&lane.arena.root, &lane.name, INDEX)) else {
        return Ok(());
    };
    let ledger = lane.ledger();
    let step = Follow { lane: &lane.name };
    let stamp = (file.len(), file.modified()?);
    let followed = ledger.result::<FollowResult>(&step)?;
    let is_settled = match &followed {
        Some(followed) => followed.stamp == stamp,
        None => ledger.has_problems(&lane.name)?,
    };
    if is_settled || lane.arena.role()? == Role::Arena || ledger.has_king(&lane.name)? {
        return Ok(());
    }
    let Some(Index { format, problems }) =
        files::read_json(&files::lane_file(&lane.arena.root, &lane.name, INDEX))?
    else {
        return Ok(());
    };
    if format > FORMAT {
        return Err(Error::input(format!("{INDEX} is from a later joust"), "upgrade joust"));
    }
    let ids: BTreeSet<_> = problems.iter().map(|problem| problem.id.clone()).collect();
    // Marked first, so that a kill leaves a clone and not what looks like an operator's pool.
    let earlier = match followed {
        Some(followed) => followed,
        None => {
            let ids = ledger.put(b"[]")?;
            ledger.record(&step, FollowResult { stamp: (0, SystemTime::UNIX_EPOCH), ids }, &[])?
        }
    };
    let mut failure = None;
    pool::add(
        lane,
        problems.into_iter().map_while(|listed| {
            take_listed(lane, listed).map_err(|error| failure = Some(error)).ok()
        }),
        false,
    )?;
    failure.map_or(Ok(()), Err)?;

    let earlier: BTreeSet<ProblemId> = lane.data(&earlier.ids)?.parse()?;
    let pool = ledger.pool(&lane.name)?.into_iter().map(|problem| problem.id);
    ledger.keep_only(
        &lane.name,
        &pool.filter(|id| ids.contains(id) || !earlier.contains(id)).collect(),
    )?;
    ledger.replace(&step, &FollowResult { stamp, ids: ledger.put(&Data::of(&ids).0)? })
}

fn take_listed(
    lane: &Lane,
    IndexRow { id, title, sha256, weight, same_as, facets }: IndexRow,
) -> Result<Problem> {
    let path = files::lane_file(&lane.arena.root, &lane.name, FOLDER).join(format!("{id}.json"));
    let bytes =
        at_most(&path, MOST_PROBLEM_BYTES, TELL).ok().filter(|bytes| Digest::of(bytes) == sha256);
    let changed =
        || Error::input(format!("{} is missing or has changed", path.display()), FETCH_AGAIN);
    let fingerprint = Digest::of(same_as.as_ref().unwrap_or(&id).as_str());
    Ok(Problem { data: Data(bytes.ok_or_else(changed)?), id, title, fingerprint, weight, facets })
}

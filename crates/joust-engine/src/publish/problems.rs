//! Publishes a lane's practice problems.

use std::collections::{HashMap, HashSet};

use fs_err as fs;
use joust_core::{Facets, Result};
use joust_ledger::PoolProblem;
use joust_record::FORMAT;

use crate::arena::{Lane, files};
use crate::pool::index::{FOLDER, INDEX, Index, IndexRow};

/// Whether it is kept back only until the operator has chosen what to hold out.
fn awaits_choice(lane: &Lane, problem: &PoolProblem) -> bool {
    // A pack that makes up its crowns' problems has none to keep secret.
    !problem.is_chosen
        && lane.config().publish_practice.is_none()
        && lane.pack.info().extras.generator.is_none()
}

pub fn awaiting_choice(lane: &Lane) -> Result<usize> {
    let pool = lane.ledger().pool(&lane.name)?;
    Ok(pool.iter().filter(|problem| awaits_choice(lane, problem)).count())
}

/// Writes the practice problems, once the lane has a king. Gives how many that were published
/// are now held out.
pub fn write(lane: &Lane) -> Result<usize> {
    if !lane.ledger().has_king(&lane.name)? {
        return Ok(0);
    }
    lane.arena.require_ledger("publish its problems")?;
    let config = lane.config();
    let _lock = lane.arena.lock_publishing()?;
    let before = files::read_json::<Index>(&files::lane_file(&lane.arena.root, &lane.name, INDEX))
        .unwrap_or_default();
    let before: HashMap<_, _> = before
        .into_iter()
        .flat_map(|index| index.problems)
        .map(|old| (old.id, old.sha256))
        .collect();
    let mut problems = Vec::new();
    let mut exposed = 0;
    let folder = files::lane_file(&lane.arena.root, &lane.name, FOLDER);
    let pool = lane.ledger().pool(&lane.name)?;
    let ids = pool.iter().map(|problem| &problem.id).chain(before.keys());
    let mut unwanted: HashSet<_> = ids.map(|id| format!("{id}.json")).collect();
    for problem in pool {
        let was_published = before.get(&problem.id) == Some(&problem.digest);
        if problem.held_out
            && let Some(old) = before.get(&problem.id)
        {
            exposed +=
                usize::from(lane.ledger().with_latest_lock(&lane.name, *old)? == problem.digest);
        }
        let is_private = config.is_never_public(&problem.facets.repo);
        let is_kept_back = config.publish_practice == Some(false) || awaits_choice(lane, &problem);
        if problem.held_out || is_private || is_kept_back {
            continue;
        }
        let name = format!("{}.json", problem.id);
        let path = folder.join(&name);
        unwanted.remove(&name);
        if !was_published || !path.exists() {
            fs::create_dir_all(&folder)?;
            fs::write(path, lane.data(&problem.digest)?.0)?;
        }
        let PoolProblem { id, title, digest: sha256, weight, same_as, facets, .. } = problem;
        // Whatever has been published is public, and a time here would change the file.
        let facets = Facets { public_since: facets.date, ..facets };
        problems.push(IndexRow { id, title, sha256, weight, same_as, facets });
    }
    let new = problems.iter().map(|row| &row.id).filter(|id| !before.contains_key(id));
    lane.ledger().note_published(&lane.name, &Vec::from_iter(new))?;
    for file in fs::read_dir(&folder).into_iter().flatten() {
        let file = file?;
        if unwanted.contains(&*file.file_name().to_string_lossy()) {
            fs::remove_file(file.path())?;
        }
    }
    super::trials::write(lane, &problems.iter().map(|row| &row.id).collect())?;
    files::write(
        &files::lane_file(&lane.arena.root, &lane.name, INDEX),
        &files::json(&Index { format: FORMAT, problems }),
    )?;
    Ok(exposed)
}

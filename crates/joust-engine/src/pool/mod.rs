//! Adding problems to a lane, and choosing among them.

mod balanced;
pub mod build;
pub mod cutoff;
pub mod follow;
pub mod fresh;
pub(crate) mod index;
pub(crate) mod locked;
pub mod search;
pub mod shard;
pub mod supply;
pub mod unbuildable;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use globset::Glob;
use joust_core::{Error, ProblemId, Result, draw, settings, text};
use joust_ledger::{ImportCounts, NewProblem, PoolProblem};
use joust_pack::Problem;
use serde::Serialize;

use crate::arena::Lane;
use crate::progress::Progress;
use crate::random::random;

/// Problem ids, or patterns such as `pallets_click_*`. With none, it selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selection(pub Vec<String>);

impl Selection {
    /// It is an error for an id or pattern to match nothing.
    fn apply<T>(&self, mut items: Vec<T>, id: impl Fn(&T) -> &str) -> Result<Vec<T>> {
        let mut wanted = vec![self.0.is_empty(); items.len()];
        for pattern in &self.0 {
            let glob = Glob::new(pattern)
                .ok()
                .filter(|_| pattern.contains(['*', '?', '[']))
                .map(|glob| glob.compile_matcher());
            let is_match = |index: &usize| {
                glob.as_ref()
                    .map_or(id(&items[*index]) == pattern, |glob| glob.is_match(id(&items[*index])))
            };
            if (0..items.len()).filter(is_match).map(|index| wanted[index] = true).count() == 0 {
                let message = format!("there is no problem `{}`", text::one_line(pattern, 200));
                return Err(Error::missing(
                    message,
                    settings::suggest(pattern, items.iter().map(id)),
                ));
            }
        }
        let mut wanted = wanted.into_iter();
        items.retain(|_| wanted.next() == Some(true));
        Ok(items)
    }
}

#[derive(Serialize)]
pub struct Import {
    #[serde(flatten)]
    pub imported: ImportCounts,
    pub skipped: Vec<SkippedProblem>,
}

#[derive(Serialize)]
pub struct SkippedProblem {
    pub id: String,
    pub reason: String,
}

/// A problem that cannot be read is skipped. If none can, that is an error.
pub fn import(
    lane: &Lane,
    pool: &Path,
    selection: &Selection,
    held_out: bool,
    progress: &dyn Progress,
) -> Result<Import> {
    let found = selection.apply(lane.pack.find(pool)?, |found| &found.name)?;
    progress.begin("Importing", found.len());
    let mut failures = Vec::new();
    let problems = found.iter().filter_map(|found| {
        progress.advance();
        lane.pack.read(found).map_err(|error| failures.push((found.name.clone(), error))).ok()
    });
    let imported = add(lane, problems, held_out);
    progress.end();
    if failures.len() == found.len()
        && let Some((_, error)) = failures.first()
    {
        return Err(Error::input(&error.message, &error.fix));
    }
    let skipped = failures
        .into_iter()
        .map(|(id, error)| SkippedProblem { id, reason: error.with_fix() })
        .collect();
    Ok(Import { imported: imported?, skipped })
}

pub fn add(
    lane: &Lane,
    problems: impl IntoIterator<Item = Problem>,
    held_out: bool,
) -> Result<ImportCounts> {
    let new = |Problem { id, title, fingerprint, weight, facets, data }| NewProblem {
        id,
        title,
        fingerprint,
        weight,
        facets,
        bytes: data.0,
    };
    lane.ledger().import(&lane.name, problems.into_iter().map(new), held_out)
}

/// Gives a problem the text of `new`. It keeps its weight, its side and its copies.
pub fn replace(lane: &Lane, old: &PoolProblem, new: Problem) -> Result<()> {
    check_can_change(lane)?;
    lane.ledger().reword(&lane.name, &old.id, &new.title, &new.data.0)
}

/// Takes problems out of the lane, and gives their ids. Their trials stay on record.
pub fn remove(lane: &Lane, selection: &Selection) -> Result<Vec<ProblemId>> {
    check_can_change(lane)?;
    let removed = Vec::from_iter(problems(lane, selection)?.into_iter().map(|problem| problem.id));
    let pool = lane.ledger().pool(&lane.name)?.into_iter().map(|problem| problem.id);
    let kept = pool.filter(|id| removed.binary_search(id).is_err());
    lane.ledger().keep_only(&lane.name, &kept.collect())?;
    Ok(removed)
}

pub fn check_can_change(lane: &Lane) -> Result<()> {
    lane.arena.require_ledger("change its pool")?;
    match lane.ledger().unfinished_round(&lane.name)? {
        None => Ok(()),
        Some(_) => Err(Error::input(
            "a round is open, and has locked the pool",
            "finish it with `joust round`, or give it up with `joust round --abandon`",
        )),
    }
}

pub fn problems(lane: &Lane, selection: &Selection) -> Result<Vec<PoolProblem>> {
    let mut pool = lane.ledger().pool(&lane.name)?;
    if pool.is_empty() {
        return Err(no_problems(lane));
    }
    pool.iter_mut().for_each(|problem| lane.config().shard.categorise(&mut problem.facets));
    selection.apply(pool, |problem| problem.id.as_str())
}

pub(crate) fn no_problems(lane: &Lane) -> Error {
    Error::input(
        format!("lane `{}` has no problems", lane.name),
        "add some with `joust pool import PATH`",
    )
}

/// What crowns are drawn from: the held-out problems if there are any, or else all, less those
/// that are older than the model's cutoff. A pack that makes up its problems gives their slots.
pub fn crown_problems(lane: &Lane) -> Result<(bool, Vec<PoolProblem>)> {
    if let Some(generator) = lane.pack.info().extras.generator.as_deref() {
        return Ok((false, generated(lane, generator.slots(lane.rule()?.cap(usize::MAX)))?));
    }
    let (held_out, pool) = crown_side(lane)?;
    Ok((held_out, cutoff::apply(lane, pool)?.0))
}

/// How many problems the cutoff keeps out of `crown_problems`.
pub fn too_old_for_crowns(lane: &Lane) -> Result<usize> {
    if lane.pack.info().extras.generator.is_some() {
        return Ok(0);
    }
    Ok(cutoff::apply(lane, crown_side(lane)?.1)?.1)
}

/// Stores problems that are in no pool, and gives them in order of id.
pub(crate) fn generated(lane: &Lane, problems: Vec<Problem>) -> Result<Vec<PoolProblem>> {
    let stored = |Problem { id, title, weight, facets, data, .. }| {
        Ok(PoolProblem {
            id,
            title,
            digest: lane.ledger().put(&data.0)?,
            weight,
            facets,
            held_out: false,
            is_chosen: true,
            is_retired: false,
            same_as: None,
        })
    };
    let mut problems = problems.into_iter().map(stored).collect::<Result<Vec<_>>>()?;
    problems.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(problems)
}

pub(crate) fn crown_side(lane: &Lane) -> Result<(bool, Vec<PoolProblem>)> {
    let mut pool = problems(lane, &Selection::default())?;
    let any_held_out = pool.iter().any(|problem| problem.held_out);
    pool.retain(|problem| problem.held_out == any_held_out);
    Ok((any_held_out, pool))
}

/// Holds out problems at random, until `share` of the selected ones are. None is given back, and
/// all others count as chosen for practice.
pub fn hold_out(lane: &Lane, selection: &Selection, share: f64) -> Result<()> {
    settings::in_range("--share", share, 0.0..=1.0)?;
    lane.arena.require_ledger("hold problems out")?;
    let mut pool = problems(lane, selection)?;
    pool.retain(|problem| !problem.is_retired);
    // Copies go with the problem that they repeat, and count once.
    let ids: HashSet<_> = pool.iter().map(|problem| problem.id.clone()).collect();
    pool.retain(|problem| problem.same_as.as_ref().is_none_or(|first| !ids.contains(first)));
    draw::shuffle(&random()?, &mut pool, |problem| &problem.id);
    pool.sort_by_key(|problem| !problem.held_out);
    let count = (share * pool.len() as f64 - 1e-9).ceil() as usize;
    let kept = Vec::from_iter(pool.iter().take(count).map(|problem| &problem.id));
    lane.ledger().set_held_out(&lane.name, &kept, true)?;
    let rest = lane.ledger().pool(&lane.name)?;
    let rest = rest.iter().filter(|problem| !problem.is_chosen).map(|problem| &problem.id);
    lane.ledger().set_held_out(&lane.name, &Vec::from_iter(rest), false)
}

/// Makes problems practice again.
pub fn release(lane: &Lane, selection: &Selection) -> Result<()> {
    lane.arena.require_ledger("release problems")?;
    let pool = problems(lane, selection)?;
    lane.ledger().set_held_out(
        &lane.name,
        &Vec::from_iter(pool.iter().map(|problem| &problem.id)),
        false,
    )
}

pub fn problem(lane: &Lane, id: &str) -> Result<PoolProblem> {
    let several = |found: Vec<_>| {
        Error::input(format!("`{id}` matches {} problems", found.len()), "name one")
    };
    let [problem] = problems(lane, &Selection(vec![id.to_owned()]))?.try_into().map_err(several)?;
    Ok(PoolProblem { same_as: None, ..problem })
}

/// The practice problems that the cutoff keeps, and how many it does not.
pub fn practice_problems(lane: &Lane) -> Result<(Vec<PoolProblem>, usize)> {
    let mut pool = problems(lane, &Selection::default())?;
    pool.retain(|problem| !problem.held_out);
    if pool.is_empty() {
        return Err(Error::input(
            "every problem is held out, so there is none to practise on",
            "give some back with `joust pool release`",
        ));
    }
    cutoff::apply(lane, pool)
}

/// A held-out problem is refused just as an unknown one is, and is never suggested.
pub fn practice_problem(lane: &Lane, id: &str) -> Result<PoolProblem> {
    let mut pool = problems(lane, &Selection::default())?;
    pool.retain(|problem| !problem.held_out);
    match pool.iter().position(|problem| problem.id.as_str() == id) {
        Some(place) => Ok(pool.swap_remove(place)),
        None => Err(Error::missing(
            format!("there is no practice problem `{}`", text::one_line(id, 200)),
            match pool.is_empty() {
                true => "every problem is held out; see `joust pool release`".to_owned(),
                false => settings::suggest(id, pool.iter().map(|problem| problem.id.as_str())),
            },
        )),
    }
}

/// What the references score by their pool's own word, weighted by difficulty, if it says so of all.
pub fn oracle(lane: &Lane) -> Result<Option<f64>> {
    let pool = lane.ledger().pool(&lane.name)?;
    let scores = pool.iter().map(|problem| Some(problem.facets.baseline? * problem.weight));
    let weight: f64 = pool.iter().map(|problem| problem.weight).sum();
    Ok(scores.sum::<Option<f64>>().filter(|_| weight > 0.0).map(|total| total / weight))
}

pub fn by_id(lane: &Lane) -> Result<HashMap<ProblemId, PoolProblem>> {
    let problems = problems(lane, &Selection::default())?;
    Ok(problems.into_iter().map(|problem| (problem.id.clone(), problem)).collect())
}

//! The problems that a lock may draw from, and what the record calls them.

use std::collections::HashMap;

use joust_core::rule::Rule;
use joust_core::{Digest, Error, Result, text};
use joust_ledger::PoolProblem;
use joust_record::{LockedPool, LockedProblem};

use crate::arena::secrets;
use crate::pool::locked::RealProblem;
use crate::pool::supply;
use crate::round::given_away;
use crate::trial::verify::split;
use crate::trial::{Runner, UsableProblem, verify};

/// A problem that may be drawn.
pub(super) struct Drawable {
    pub shown: LockedProblem,
    real: RealProblem,
    repository: String,
}

pub(super) fn hashes(problems: &[Drawable]) -> Vec<Digest> {
    problems.iter().map(|problem| problem.real.hash).collect()
}

/// Repositories stand in the order of their first published id, which says nothing of their names.
pub(super) fn by_repository(mut problems: Vec<Drawable>) -> (LockedPool, Vec<RealProblem>) {
    problems.sort_by(|a, b| a.shown.id.cmp(&b.shown.id));
    let mut firsts = HashMap::new();
    for (index, problem) in problems.iter().enumerate() {
        firsts.entry(problem.repository.clone()).or_insert(index);
    }
    problems.sort_by_key(|problem| firsts[&problem.repository]);
    let sizes = problems.chunk_by(|a, b| a.repository == b.repository).map(<[_]>::len).collect();
    let shown = Vec::from_iter(problems.iter().map(|problem| problem.shown.clone()));
    let real = problems
        .into_iter()
        .map(|problem| RealProblem { shown: Some(problem.shown), ..problem.real });
    (LockedPool::of(&shown, sizes), real.collect())
}

pub(super) fn usable(
    runner: &Runner,
    checked: Vec<verify::ProblemCheck>,
) -> Result<Vec<UsableProblem>> {
    let (usable, set_aside) = split(checked)?;
    if !set_aside.is_empty() {
        runner.progress.warn(&format!(
            "{} set aside; `joust pool verify` says why",
            text::count(set_aside.len(), "problem")
        ));
    }
    Ok(usable)
}

/// `usable` are among `problems`, which are in order of id.
pub(super) fn drawable(
    runner: &Runner,
    rule: &Rule,
    held_out: bool,
    problems: &[PoolProblem],
    usable: Vec<UsableProblem>,
) -> Result<Vec<Drawable>> {
    let aliases = secrets::aliases(&runner.lane)?;
    let listed = |ready: UsableProblem| {
        let problem = &problems[problems.partition_point(|problem| problem.id < ready.id)];
        let weight = if matches!(rule, Rule::Margin(_)) { problem.weight } else { 1.0 };
        let id = ready.id;
        let hash = ready.setting.problem;
        let shown = match held_out {
            true => {
                LockedProblem { id: aliases.id(&id), hash: aliases.key(&id).problem(&hash), weight }
            }
            false => LockedProblem { id: id.clone(), hash, weight },
        };
        let public_since = supply::public_since(&runner.lane, problem);
        let real = RealProblem { id, hash, shown: None, made: problem.facets.made, public_since };
        Drawable { shown, real, repository: problem.facets.repo.to_lowercase() }
    };
    Ok(usable.into_iter().map(listed).collect())
}

/// Leaves out those that are for practice only. It is an error for none to be left.
pub(super) fn fit_for_crowns(
    runner: &Runner,
    mut usable: Vec<UsableProblem>,
) -> Result<Vec<UsableProblem>> {
    let barred = verify::practice_only(runner, &Vec::from_iter(&usable))?;
    let Some((id, why)) = barred.first_key_value() else { return Ok(usable) };
    usable.retain(|problem| !barred.contains_key(&problem.id));
    if usable.is_empty() {
        return Err(Error::input(
            format!("no problem can decide a crown; `{id}` is for practice only: {why}"),
            "see each one's reason with `joust pool verify`",
        ));
    }
    // The bot's log can be public, and a reason could give a held-out problem away.
    runner.progress.warn(&format!(
        "{} for practice only, and not drawn; `joust pool verify` says why",
        text::count(barred.len(), "problem")
    ));
    Ok(usable)
}

pub(super) fn not_given_away(
    runner: &Runner,
    king: &Digest,
    mut problems: Vec<Drawable>,
) -> Result<Vec<Drawable>> {
    let mut is_kings = given_away::by(runner, king, &hashes(&problems))?.into_iter();
    problems.retain(|_| is_kings.next().flatten().is_none());
    Ok(problems)
}

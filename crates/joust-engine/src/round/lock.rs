//! Fixes who competes, under what rule and over which problems, before anything is drawn.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use joust_core::lifecycle::{EntryStatus, State};
use joust_core::rule::Rule;
use joust_core::{Digest, Error, Result, draw, text};
use joust_ledger::Locking;
use joust_pack::Data;
use joust_record::{Lock, LockedPool, LockedProblem, fingerprint};

use crate::arena::{sealed_keys, secrets};
use crate::pool::locked::RealProblem;
use crate::pool::{cutoff, supply, unbuildable};
use crate::publish::ownership;
use crate::round::field::WaitingEntries;
use crate::round::given_away;
use crate::round::options::{Options, Ratification};
use crate::trial::verify::split;
use crate::trial::{Runner, UsableProblem, funds, payment, verify};
use crate::{pool, publish};

pub(crate) fn lock(runner: &Runner, options: Options) -> Result<()> {
    let staged = options.ratified;
    let lane = &runner.lane;
    let rule = staged.map_or_else(|| lane.rule(), |staged| Ok(staged.exhibition.rule.clone()))?;
    let schedule = lane.config().schedule;
    let line_up = |state: &State| match staged {
        Some(staged) => Ok(vec![staged.entry.clone()]),
        None => state.line_up(schedule).map_err(|error| lane.about(error)),
    };
    let state = lane.state()?;
    let mut bundles = Vec::from_iter(line_up(&state)?.iter().map(|entry| entry.bundle));
    if sealed_keys::contestants_pay(&runner.lane) {
        bundles.clear();
    }
    bundles.push(state.crowned()?.bundle);
    bundles.sort();
    bundles.dedup();
    funds::check_funds(lane, &bundles)?;
    ownership::check_kings_folders(lane, &lane.ledger().bundle(&state.crowned()?.bundle)?)?;
    payment::examine_judge(lane, None)?;
    // The commitment is out before the lock, even if its file was deleted.
    publish::chain(lane)?;
    let (held_out, mut problems) = crown_pool(runner, &rule, options)?;
    let mut is_kings =
        given_away::by(runner, &state.crowned()?.bundle, &hashes(&problems))?.into_iter();
    problems.retain(|_| is_kings.next().flatten().is_none());
    if problems.is_empty() {
        let fix = "add problems that are newer than those packages, or seat another king";
        return Err(Error::input("the king's packages give every problem away", fix));
    }

    // Verifying a pool can take long, so entries are taken only now.
    let state = lane.state()?;
    let mut given_away = HashMap::new();
    for entry in staged
        .map_or_else(|| state.waiting(), |_| line_up(&state))
        .map_err(|error| lane.about(error))?
    {
        let found = given_away::by(runner, &entry.bundle, &hashes(&problems))?;
        // The bot's log can be public, and a place could give a held-out problem away.
        for place in BTreeSet::from_iter(found.iter().flatten().filter(|_| !held_out)) {
            runner.progress.warn(&format!("{} has a problem's fix in {place}", entry.entry));
        }
        let ids = problems.iter().zip(found).filter(|(_, place)| place.is_some());
        given_away.insert(entry.bundle, ids.map(|(problem, _)| problem.shown.id.clone()).collect());
    }
    let at = Timestamp::now();
    let (pool, real_problems) = by_repository(problems);
    let mut lock = Lock {
        at,
        rule,
        schedule,
        king: state.crowned()?.clone(),
        entries: Vec::new(),
        stale: state.with_status(EntryStatus::Stale).map(|entry| entry.entry.clone()).collect(),
        commitment: draw::commitment(&secrets::draw_secret(
            lane,
            lane.ledger().rounds(&lane.name)?.len(),
        )?),
        beacon: lane
            .config()
            .beacon
            .as_ref()
            .filter(|_| staged.is_none())
            .map(|beacon| beacon.name_round(at)),
        terms: Digest::of(""),
        held_out,
        pool,
        exhibition: staged.map(|staged| staged.exhibition.name.clone()),
    };
    lock.terms = terms(runner, &lock);
    let field = WaitingEntries {
        state: &state,
        rule: &lock.rule,
        terms: &lock.terms,
        pool: lock.pool.size(),
        given_away: &given_away,
    };
    let (locked, passed_over) = match staged {
        Some(_) => (field.lock(lane, line_up(&state)?)?, Vec::new()),
        None => field.line_up(lane)?,
    };
    passed_over.iter().for_each(|why| runner.progress.warn(&format!("{why}, so it waits")));
    for locked in locked.iter().filter(|locked| !locked.given_away.is_empty()) {
        let problems = text::count(locked.given_away.len(), "problem");
        runner.progress.warn(&format!(
            "{}'s packages give away {problems}, which its duel leaves out",
            locked.entry.entry
        ));
    }
    lock.entries = locked;
    let entries = Vec::from_iter(lock.entries.iter().map(|locked| locked.entry.clone()));
    let locking = Locking {
        lock: Data::of(&lock).0,
        lock_link: fingerprint(&lock),
        commitment: lock.commitment,
        pool: Data::of(&real_problems).0,
    };
    lane.ledger().lock_round(&lane.name, &locking, |state, round| state.lock(round, &entries))
}

/// A problem that may be drawn.
struct Drawable {
    shown: LockedProblem,
    real: RealProblem,
    repository: String,
}

fn hashes(problems: &[Drawable]) -> Vec<Digest> {
    problems.iter().map(|problem| problem.real.hash).collect()
}

/// Repositories stand in the order of their first published id, which says nothing of their names.
fn by_repository(mut problems: Vec<Drawable>) -> (LockedPool, Vec<RealProblem>) {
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

/// Whether the problems are held out, and the usable ones.
fn crown_pool(runner: &Runner, rule: &Rule, options: Options) -> Result<(bool, Vec<Drawable>)> {
    let (held_out, mut problems) = pool::crown_problems(&runner.lane)?;
    if let Some(Ratification { exhibition, .. }) = options.ratified {
        problems.retain(|problem| exhibition.problems.contains(&problem.id));
    }
    cutoff::note(&runner.lane, pool::too_old_for_crowns(&runner.lane)?)
        .inspect(|note| runner.progress.warn(note));
    if !held_out && !options.is_demo && runner.lane.pack.info().extras.generator.is_none() {
        runner.progress.warn("no problem is held out, so this round draws from public ones; see `joust pool hold-out`");
    }
    let checked = verify::all(runner, &problems, false)?;
    unbuildable::check_none_is_missing(&runner.lane, &problems, &checked)?;
    let (usable, set_aside) = split(checked)?;
    if !set_aside.is_empty() {
        runner.progress.warn(&format!(
            "{} set aside; `joust pool verify` says why",
            text::count(set_aside.len(), "problem")
        ));
    }
    let usable = fit_for_crowns(runner, usable)?;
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
    Ok((held_out, usable.into_iter().map(listed).collect()))
}

/// Leaves out those that are for practice only. It is an error for none to be left.
fn fit_for_crowns(runner: &Runner, mut usable: Vec<UsableProblem>) -> Result<Vec<UsableProblem>> {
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

/// A lock's terms, as they are on this engine.
pub(crate) fn terms(runner: &Runner, lock: &Lock) -> Digest {
    let agents = runner.agents();
    lock.terms_under(
        (&runner.lane.pack.info().id.clone(), runner.lane.config().score.as_ref()),
        (&agents.model, runner.judge_pin().as_ref()),
        &agents.environment,
        (&runner.lane.config().limits, runner.room.as_ref().map(|room| &room.trust)),
    )
}

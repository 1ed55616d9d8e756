//! Fixes who competes, under what rule and over which problems, before anything is drawn.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use joust_core::lifecycle::{Entry, EntryStatus, King};
use joust_core::rule::Rule;
use joust_core::{Digest, Error, Result, draw, text};
use joust_ledger::Locking;
use joust_pack::Data;
use joust_record::{Lock, fingerprint};

use crate::arena::{sealed_keys, secrets};
use crate::pool::fresh::SecondTest;
use crate::pool::{cutoff, unbuildable};
use crate::publish::ownership;
use crate::round::drawable::{
    Drawable, by_repository, drawable, fit_for_crowns, hashes, not_given_away, usable,
};
use crate::round::field::WaitingEntries;
use crate::round::given_away;
use crate::round::options::{Exhibition, Options};
use crate::trial::{Runner, funds, payment, verify};
use crate::{pool, publish};

/// Who meets whom, and under what.
struct Setup<'a> {
    rule: Rule,
    king: King,
    /// The one entry, unless it is for those that wait.
    only: Option<Entry>,
    exhibition: Option<&'a Exhibition>,
    /// The round whose crown it tests.
    confirms: Option<u32>,
}

impl Setup<'_> {
    fn entries(&self, or: impl FnOnce() -> Result<Vec<Entry>>) -> Result<Vec<Entry>> {
        self.only.clone().map_or_else(or, |entry| Ok(vec![entry]))
    }
}

pub(crate) fn contest(runner: &Runner, options: Options) -> Result<()> {
    let lane = &runner.lane;
    let exhibition = options.ratified.map(|staged| staged.exhibition);
    let rule = exhibition.map_or_else(|| lane.rule(), |exhibition| Ok(exhibition.rule.clone()))?;
    let state = lane.state()?;
    let king = state.crowned().map_err(|error| lane.about(error))?.clone();
    let only = options.ratified.map(|staged| staged.entry.clone());
    let setup = Setup { rule, king, only, exhibition, confirms: None };
    let entries = setup
        .entries(|| state.line_up(lane.config().schedule))
        .map_err(|error| lane.about(error))?;
    let paid = entries.iter().filter(|_| !sealed_keys::contestants_pay(lane));
    prepare(runner, paid.map(|entry| entry.bundle).chain([setup.king.bundle]))?;

    let (held_out, mut problems) = pool::crown_problems(lane)?;
    problems.retain(|problem| exhibition.is_none_or(|it| it.problems.contains(&problem.id)));
    cutoff::note(lane, pool::too_old_for_crowns(lane)?).inspect(|note| runner.progress.warn(note));
    if !held_out && !options.is_demo && lane.pack.info().extras.generator.is_none() {
        runner.progress.warn("no problem is held out, so this round draws from public ones; see `joust pool hold-out`");
    }
    let checked = verify::all(runner, &problems, false)?;
    unbuildable::check_none_is_missing(lane, &problems, &checked)?;
    let usable = fit_for_crowns(runner, usable(runner, checked)?)?;
    let problems = not_given_away(
        runner,
        &setup.king.bundle,
        drawable(runner, &setup.rule, held_out, &problems, usable)?,
    )?;
    if problems.is_empty() {
        let fix = "add problems that are newer than those packages, or seat another king";
        return Err(Error::input("the king's packages give every problem away", fix));
    }
    fix(runner, setup, held_out, problems)
}

/// Whether any of the test's problems could be drawn. If none could, nothing is locked.
pub(crate) fn confirmation(runner: &Runner, test: &SecondTest) -> Result<bool> {
    let lane = &runner.lane;
    let SecondTest { entry, fallen, crowned_in, rule, problems, .. } = test;
    prepare(runner, [entry.bundle, fallen.bundle])?;

    let checked = verify::all(runner, problems, false)?;
    unbuildable::check_none_is_missing(lane, problems, &checked)?;
    let mut usable = Vec::from_iter(checked.into_iter().filter_map(|checked| checked.ready.ok()));
    let barred = verify::practice_only(runner, &Vec::from_iter(&usable))?;
    usable.retain(|problem| !barred.contains_key(&problem.id));
    let held_out = lane.pack.info().extras.generator.is_none();
    let problems = not_given_away(
        runner,
        &fallen.bundle,
        drawable(runner, rule, held_out, problems, usable)?,
    )?;
    if given_away::by(runner, &entry.bundle, &hashes(&problems))?.iter().all(Option::is_some) {
        return Ok(false);
    }
    let setup = Setup {
        rule: rule.clone(),
        king: fallen.clone(),
        only: Some(entry.clone()),
        exhibition: None,
        confirms: Some(*crowned_in),
    };
    fix(runner, setup, held_out, problems).map(|()| true)
}

/// What could stop a round is found before the pool is verified. The operator pays for `bundles`.
fn prepare(runner: &Runner, bundles: impl IntoIterator<Item = Digest>) -> Result<()> {
    let lane = &runner.lane;
    funds::check_funds(lane, &Vec::from_iter(BTreeSet::from_iter(bundles)))?;
    ownership::check_kings_folders(lane, &lane.ledger().bundle(&lane.king()?.bundle)?)?;
    payment::examine_judge(lane, None)?;
    // The commitment is out before the lock, even if its file was deleted.
    publish::chain(lane)
}

fn fix(runner: &Runner, setup: Setup, held_out: bool, problems: Vec<Drawable>) -> Result<()> {
    let lane = &runner.lane;
    // Verifying a pool can take long, so entries are taken only now.
    let state = lane.state()?;
    let mut given_away = HashMap::new();
    for entry in setup.entries(|| state.waiting()).map_err(|error| lane.about(error))? {
        let found = given_away::by(runner, &entry.bundle, &hashes(&problems))?;
        // The bot's log can be public, and a place could give a held-out problem away.
        for place in BTreeSet::from_iter(found.iter().flatten().filter(|_| !held_out)) {
            runner.progress.warn(&format!("{} has a problem's fix in {place}", entry.entry));
        }
        let ids = problems.iter().zip(found).filter(|(_, place)| place.is_some());
        given_away.insert(entry.bundle, ids.map(|(problem, _)| problem.shown.id.clone()).collect());
    }

    let Setup { rule, king, only, exhibition, confirms } = setup;
    let at = Timestamp::now();
    let (pool, real_problems) = by_repository(problems);
    let stale = state.with_status(EntryStatus::Stale).filter(|_| confirms.is_none());
    let mut lock = Lock {
        at,
        needs_confirming: lane.config().confirm && rule.stops_early() && confirms.is_none(),
        rule,
        schedule: lane.config().schedule,
        king: if confirms.is_some() { king } else { state.crowned()?.clone() },
        entries: Vec::new(),
        stale: stale.map(|entry| entry.entry.clone()).collect(),
        commitment: draw::commitment(&secrets::draw_secret(
            lane,
            lane.ledger().rounds(&lane.name)?.len(),
        )?),
        beacon: lane
            .config()
            .beacon
            .as_ref()
            .filter(|_| exhibition.is_none())
            .map(|beacon| beacon.name_round(at)),
        terms: Digest::of(""),
        held_out,
        pool,
        exhibition: exhibition.map(|exhibition| exhibition.name.clone()),
        confirms,
    };
    lock.terms = terms(runner, &lock);
    let field = WaitingEntries {
        state: &state,
        ground: lock.ground(),
        pool: lock.pool.size(),
        given_away: &given_away,
    };
    let (locked, passed_over) = match only {
        Some(entry) => (field.lock(lane, vec![entry])?, Vec::new()),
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

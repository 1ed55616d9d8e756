//! Repeats a report's draw and its duels, from that report alone.

use joust_core::ladder::{self, Choice, Winner};
use joust_core::rule::{Summary, Verdict, verdicts};
use joust_core::{Marks, Score, Status, Trial, draw, text};

use crate::finding::{Finding, ensure};
use crate::{Conditions, Duel, LockedPool, Origins, Plan, REPORT_FORMAT, Report, playoff};

/// Findings on the draw, and on the verdict.
pub fn check(report: &Report) -> [Finding; 2] {
    let Some(conditions) = &report.conditions else {
        let is_empty =
            report.entries.is_empty() && report.crowned.is_none() && report.baseline.is_none();
        let verdict = ensure(is_empty, || "an abandoned round has a verdict".to_owned());
        return [
            Ok("the round was abandoned".to_owned()),
            verdict.map(|()| "there is none".to_owned()),
        ];
    };
    let plan = match check_lock(report).and_then(|()| plan(report)) {
        Ok(plan) => plan,
        Err(why) => return [Err(why.clone()), Err(why)],
    };
    [check_draw(report, conditions, &plan), check_verdict(report, conditions, &plan)]
}

/// What a plan takes for granted.
fn check_lock(Report { lock, format, .. }: &Report) -> Finding<()> {
    lock.rule.check().map_err(|error| error.message)?;
    ensure(lock.pool.size() <= u32::MAX as usize, || "the pool is too large".to_owned())?;
    ensure(*format == lock.format(), || format!("its lock is not one of format {format}"))?;
    let can_confirm = *format == REPORT_FORMAT && lock.rule.stops_early();
    ensure(can_confirm || !lock.needs_confirming, || "its rule has no confirmation".to_owned())?;
    let is_a_test = can_confirm && lock.rule.replicas() == 1 && lock.entries.len() == 1;
    ensure(is_a_test || lock.confirms.is_none(), || {
        "a confirmation is one duel under `sequential`, with no replicas".to_owned()
    })?;
    for locked in &lock.entries {
        let mut carried = locked.carried.iter().map(|carried| carried.pair.comparison);
        let is_sound = locked.rate > 0.0
            && locked.rate < 1.0
            && carried.all(|comparison| comparison.abs() <= 1.0);
        ensure(is_sound, || {
            format!("{}'s rate or carried evidence is out of range", locked.entry.entry)
        })?;
    }
    Ok(())
}

/// From the problems that the report shows to be in its pool.
fn plan(report: &Report) -> Finding<Plan<'_>> {
    let Report { lock, draw, drawn, .. } = report;
    let (plan, problems) = match &lock.pool {
        LockedPool::Listed(pool) => {
            ensure(pool.is_sorted_by(|a, b| a.id < b.id), || {
                "the pool is out of order, or lists a problem twice".to_owned()
            })?;
            (Plan::new(lock, draw, pool), pool)
        }
        LockedPool::Named(name) => {
            let proof = drawn.as_ref().ok_or("the drawn problems are missing")?;
            let mut problems = proof.problems.iter();
            let is_proven =
                |plan: &Plan| proof.root(lock.pool.size(), &plan.drawn) == Some(name.hash);
            let plan = Plan::asking(lock, draw, |_| problems.next()).filter(is_proven);
            (plan.ok_or("the drawn problems are not those that the secret, the pool and the entries draw")?, &proof.problems)
        }
    };
    ensure(report.problems().len() == problems.len(), || {
        "the pool holds a problem twice".to_owned()
    })?;
    let weights = f64::MIN_POSITIVE..=lock.pool.heaviest();
    ensure(problems.iter().all(|problem| weights.contains(&problem.weight)), || {
        "a problem's weight is out of range".to_owned()
    })?;
    Ok(plan)
}

fn check_draw(report: &Report, conditions: &Conditions, plan: &Plan) -> Finding {
    let are_at = |trials: &[Trial], places: &[usize]| {
        trials
            .iter()
            .map(|trial| &trial.problem)
            .eq(places.iter().map(|&place| &plan.problem(place).id))
    };
    let drawn = (0..plan.places.len()).map(|place| &plan.problem(place).id);
    let is_drawn = conditions.shard.iter().map(|problem| &problem.id).eq(drawn);
    ensure(is_drawn, || {
        "the shard is not the one that the secret, the pool and the entries draw".to_owned()
    })?;
    let due = draw::challenge(&report.lock.salt(&report.draw));
    ensure(conditions.challenge.as_ref().is_none_or(|given| *given == due), || {
        "the challenge id does not follow from the secret".to_owned()
    })?;
    let Conditions { pack, score, model, judge, agent_environment, limits, room, .. } = conditions;
    let is_as_locked = report.lock.terms
        == report.lock.terms_under(
            (pack, score.as_ref()),
            (model, judge.as_ref()),
            agent_environment,
            (limits, room.as_ref()),
        );
    ensure(is_as_locked || report.restarts > 0, || {
        "the rule, the king or the conditions are not those that were locked".to_owned()
    })?;
    let kings = plan.kings_places(report.entries.iter().map(|duel| duel.trials.len()));
    for (Duel { entry, trials, against, .. }, route) in report.entries.iter().zip(&plan.routes) {
        let route = &route[..trials.len().min(route.len())];
        let is_paired = against.iter().map(|&index| kings.get(index)).eq(route.iter().map(Some));
        ensure(are_at(trials, route) && is_paired, || {
            format!("{}'s trials are not those of the draw, in its order", entry.entry)
        })?;
    }
    ensure(are_at(&report.king_trials, &kings), || {
        "the king's trials are not those of the draw, in its order".to_owned()
    })?;
    Ok(format!(
        "the shard of {} and every trial's place in it follow from the secret",
        plan.places.len()
    ))
}

fn check_verdict(report: &Report, conditions: &Conditions, plan: &Plan) -> Finding {
    let lock = &report.lock;
    let mut duels = plan.duels();
    let are_locked = report
        .entries
        .iter()
        .map(|duel| &duel.entry)
        .eq(lock.entries.iter().map(|locked| &locked.entry));
    ensure(are_locked, || {
        "the entries that competed are not the ones that were locked".to_owned()
    })?;
    for (published, duel) in report.entries.iter().zip(&mut duels) {
        let name = published.entry.entry.as_str();
        let before = duel.pairs().len();
        let kings = published.against.iter().filter_map(|&index| report.king_trials.get(index));
        let due = |place: usize, own: &Marks, king: &Marks| {
            let choice = published.choices.get(place).and_then(Option::as_ref);
            let is_judged = conditions.judge.is_some() && ladder::needs_judge(own, king);
            let climbed = ladder::climb(own, king, choice.map_or(Winner::Tie, Choice::winner)).0;
            match conditions.ladder {
                true => (choice.is_some() == is_judged).then_some(climbed.comparison()),
                false => Some(own.score.get() - king.score.get()),
            }
        };
        check_comparisons(name, &published.trials, kings, &published.comparisons, due)?;
        duel.take(report.evidence(published).map(|carried| carried.pair));
        let taken = duel.pairs().len() - before;
        let listed = published.trials.len();
        ensure(taken == listed, || {
            format!("the rule stops {name} after {taken} of its {listed} trials")
        })?;
        let Origins { built, minted, fresh } = published.origins.unwrap_or_default();
        let could_be_fresh =
            if lock.held_out || conditions.challenge.is_some() { listed } else { 0 };
        ensure(built.saturating_add(minted) <= listed && fresh <= could_be_fresh, || {
            format!("{name}'s `origins` do not fit its problems")
        })?;
        ensure(lock.confirms.is_none() || fresh == listed, || {
            format!("not all of the problems that confirm {name} were fresh")
        })?;
    }
    let playoff = playoff::check(report, plan, &mut duels)?;
    for (published, duel) in report.entries.iter().zip(&duels) {
        check_summary(published.entry.entry.as_str(), &published.summary, &duel.summary())?;
    }
    for (published, due) in report.entries.iter().zip(verdicts(&duels, playoff.as_ref())) {
        let due = if due.is_win() { report.winners_verdict() } else { due };
        let name = &published.entry.entry;
        let given = published.verdict;
        ensure(due == given, || {
            format!(
                "by its trials {name} is {}, and the report says {}",
                due.words(),
                given.words()
            )
        })?;
    }
    let winner = report
        .entries
        .iter()
        .find(|duel| duel.verdict == Verdict::Crowned)
        .map(|duel| &duel.entry.entry);
    ensure(report.crowned.as_ref() == winner, || {
        "`crowned` is not the winner of the duels".to_owned()
    })?;
    ensure(report.claim == lock.rule.claim(), || {
        "`claim` is not what the rule supports".to_owned()
    })?;
    if let Some(baseline) = &report.baseline {
        check_comparisons(
            "the baseline",
            &baseline.trials,
            report.king_trials.iter(),
            &baseline.comparisons,
            |_, own, king| Some(ladder::against_baseline(conditions.ladder, own, king)),
        )?;
        check_summary(
            "the baseline",
            &baseline.summary,
            &baseline.summarise(plan, &report.king_trials),
        )?;
    }
    let trials = report.king_trials.len()
        + report.entries.iter().map(|duel| duel.trials.len()).sum::<usize>();
    let told = report
        .entries
        .iter()
        .find(|duel| lock.confirms.is_some() || duel.verdict == Verdict::Crowned);
    let outcome = told.map_or("the king stays".to_owned(), |duel| {
        format!("{} is {}", duel.entry.entry, duel.verdict.words())
    });
    Ok(format!(
        "recomputed from {} under `{}`: {outcome}",
        text::count(trials, "trial"),
        lock.rule.name()
    ))
}

/// `None` unless it has a score that fits its status.
pub(crate) fn marks(trial: &Trial) -> Option<Marks> {
    match (trial.status, trial.score) {
        (Status::Scored, Some(_)) | (Status::AgentFault, Some(Score::ZERO)) => trial.marks(),
        _ => None,
    }
}

fn check_comparisons<'a>(
    name: &str,
    trials: &[Trial],
    mut kings: impl Iterator<Item = &'a Trial>,
    comparisons: &[f64],
    due: impl Fn(usize, &Marks, &Marks) -> Option<f64>,
) -> Finding<()> {
    ensure(trials.len() == comparisons.len(), || {
        format!("{name} has not one comparison for each trial")
    })?;
    for (place, (own, comparison)) in trials.iter().zip(comparisons).enumerate() {
        let problem = &own.problem;
        let scores = marks(own).zip(kings.next().and_then(marks));
        let (own, king) = scores.ok_or_else(|| {
            format!("on {problem}, {name} or the king has no score that fits its status")
        })?;
        let due = due(place, &own, &king).ok_or_else(|| {
            format!("on {problem}, the judge's votes are missing, or were not due")
        })?;
        let own = own.score.get();
        let king = king.score.get();
        ensure(due == *comparison, || {
            format!(
                "on {problem}, {name} scores {own} and the king {king}, yet the comparison is {comparison}"
            )
        })?;
    }
    Ok(())
}

fn check_summary(name: &str, published: &Summary, due: &Summary) -> Finding<()> {
    let [published, due] =
        [published, due].map(|summary| serde_json::to_value(summary).unwrap_or_default());
    match due.as_object().into_iter().flatten().find(|(field, due)| published[field] != **due) {
        None => Ok(()),
        Some((field, due)) => Err(format!(
            "by its trials {name}'s `{field}` is {due}, and the report says {}",
            published[field]
        )),
    }
}

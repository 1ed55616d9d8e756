//! A practice duel with the king, under the lane's own rule. It decides nothing.

use joust_core::rule::{Duel, Rule, Stakes, Summary, Verdict, verdicts};
use joust_core::{Bundle, Error, ProblemId, Result, Trial, draw, text};
use joust_ledger::PoolProblem;

use crate::arena::known;
use crate::duel::{Archive, Challenge, Lineup, Place};
use crate::pool::{Selection, cutoff};
use crate::random::random;
use crate::trial::funds::Funds;
use crate::trial::{Runner, verify};
use crate::{duel, pool, trial};

pub struct Sparring {
    pub rule: Rule,
    /// What a round on these problems would have said.
    pub verdict: Verdict,
    pub summary: Summary,
    /// The bundle's and the king's, in draw order.
    pub trials: Vec<[Trial; 2]>,
    pub set_aside: Vec<(ProblemId, String)>,
}

impl Sparring {
    pub fn mean_score(&self) -> Option<f64> {
        let scores = self.trials.iter().filter_map(|[own, _]| Some(own.score?.get()));
        (!self.trials.is_empty()).then(|| scores.sum::<f64>() / self.trials.len() as f64)
    }
}

/// Draws from the selected practice problems, and verifies only those that it comes to.
pub fn against_king(
    runner: &Runner,
    bundle: &Bundle,
    selection: &Selection,
    max_cost: Option<f64>,
) -> Result<Sparring> {
    let lane = &runner.lane;
    let rule = lane.rule()?;
    let own = lane.ledger().put_bundle(bundle)?;
    let king = lane.ledger().put_bundle(&known::king(lane)?.1)?;
    let mut pool = sparring_pool(runner, selection)?;
    draw::shuffle(&random()?, &mut pool, |problem| &problem.id);

    let weight =
        |problem: &PoolProblem| if matches!(rule, Rule::Margin(_)) { problem.weight } else { 1.0 };
    let heaviest = pool.iter().map(weight).fold(0.0, f64::max);
    let stakes = |cap| Stakes { rate: rule.rate(1, 1), cap, heaviest };
    let funds = Funds::up_to(max_cost);
    let occasion = trial::practice()?;
    let void = |error: Error| Error::machine(format!("a trial is void: {error}"), error.fix);
    let mut archive = Archive::open(lane)?;
    let mut duel = Duel::new(&rule, stakes(rule.cap(pool.len())));
    let mut trials = Vec::new();
    let mut set_aside = Vec::new();
    let mut is_paid = true;

    let runs = rule.run_length();
    let passes = 0..rule.replicas() / runs;
    let batches = passes.flat_map(|pass| pool.chunks(runner.jobs).map(move |batch| (pass, batch)));
    for (pass, batch) in batches {
        if duel.decision().is_some() || !is_paid {
            break;
        }
        let mut places = Vec::new();
        for (problem, checked) in batch.iter().zip(verify::all(runner, batch, false)?) {
            match checked.ready {
                Ok(ready) => places.extend((pass * runs..(pass + 1) * runs).map(|run| Place {
                    problem: ready.clone(),
                    weight: weight(problem),
                    replica: occasion.replica(run),
                    kings_replica: occasion.replica(run),
                })),
                Err(why) => set_aside.extend((pass == 0).then_some((checked.id, why))),
            }
        }
        let lineup = Lineup::new(runner, &funds, king, &places);
        let challenge = Challenge::new(own, duel, Vec::from_iter(0..places.len()));
        let doing = format!("Against the king, after {}", text::count(trials.len(), "problem"));
        let mut results =
            duel::run(&lineup, &rule, vec![challenge], &mut archive, &doing).map_err(void)?;
        is_paid = results.is_complete();
        let challenge = results.challenges.remove(0);
        let both = |&place: &usize| [own, king].map(|side| results.trial(side, place).real.clone());
        trials.extend(challenge.met().iter().map(both));
        duel = challenge.duel;
    }
    if let Some((id, why)) = set_aside.first().filter(|_| set_aside.len() == pool.len()) {
        let message = format!("no practice problem is usable; `{id}` is set aside: {why}");
        return Err(Error::input(message, "see each one's reason with `joust pool verify`"));
    }
    // Problems that were set aside leave the pool smaller than it seemed.
    if duel.decision().is_none() && is_paid {
        let pairs = duel.pairs().to_vec();
        duel = Duel::new(&rule, stakes(pairs.len()));
        duel.take(pairs);
    }
    trials.truncate(duel.pairs().len());
    let summary = duel.summary();
    let verdict = verdicts([&duel], None)[0];
    Ok(Sparring { rule, verdict, summary, trials, set_aside })
}

fn sparring_pool(runner: &Runner, selection: &Selection) -> Result<Vec<PoolProblem>> {
    let (mut pool, too_old) = match selection.0.is_empty() {
        true => pool::practice_problems(&runner.lane)?,
        false => cutoff::apply(&runner.lane, pool::problems(&runner.lane, selection)?)?,
    };
    cutoff::note(&runner.lane, too_old).inspect(|note| runner.progress.warn(note));
    pool.retain(|problem| !problem.held_out);
    let none = || {
        Error::input(
            "those problems are all held out",
            "choose practice problems, which `joust problems` lists",
        )
    };
    Some(pool).filter(|pool| !pool.is_empty()).ok_or_else(none)
}

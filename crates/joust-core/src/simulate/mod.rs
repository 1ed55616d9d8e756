//! How a rule behaves, by running many duels on resampled results.

mod rivals;

use fastrand::Rng;
use serde::Serialize;

pub use self::rivals::{Rival, rivals};
use crate::Score;
use crate::rule::{CONFIRMING_RATE, Decision, Duel, Pair, Rule, Stakes};

/// Agents this close count as equal, once their sides are swapped at random.
const CLOSE: f64 = 0.05;

/// Results to resample.
pub enum Evidence {
    /// Each agent's score on each of the same problems.
    Agents(Vec<Vec<Score>>),
    /// Two agents' scores on one problem, from any number of duels.
    Pairs(Vec<[Score; 2]>),
}

#[derive(Clone, Copy)]
pub struct Scenario {
    /// Every challenger's true lead.
    pub gain: f64,
    pub entries: usize,
    /// How often the challengers come back after losing.
    pub tries: u32,
    /// How many times all that is repeated under new names, until a crown is paid.
    pub names: u32,
    /// Whether a crown is tested again, under a rule that has such a test.
    pub confirm: bool,
    /// The size of the pool. Problems are drawn with replacement, as from a much larger one.
    pub pool: usize,
    pub runs: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct Simulation {
    pub gain: f64,
    /// The share of runs in which any challenger was crowned.
    pub crowned: f64,
    /// And in which any was confirmed. `None` if crowns are not tested again.
    pub confirmed: Option<f64>,
    /// The mean length of a duel.
    pub problems: f64,
    /// And of a second test.
    pub confirming_problems: Option<f64>,
    /// The mean for a duel and any second test that follows it.
    pub problems_in_all: f64,
    /// The mean number of trials in a run, the king's included.
    pub trials: f64,
    /// Whether real pairs of agents have this gain. If none has, it is made by tilting results.
    pub real_pairs: bool,
}

impl Evidence {
    /// Close agents differ on about a fifth of real problems.
    pub fn typical() -> Self {
        let mut pairs = vec![[Score::FULL, Score::ZERO]];
        pairs.extend([[Score::FULL; 2], [Score::ZERO; 2]].repeat(2));
        Self::Pairs(pairs)
    }

    /// Pairs of real agents, as challenger and king, whose means are about `gain` apart.
    fn pairs_apart(&self, gain: f64) -> Vec<[usize; 2]> {
        let Self::Agents(agents) = self else { return Vec::new() };
        let mean =
            |scores: &Vec<Score>| scores.iter().map(|s| s.get()).sum::<f64>() / scores.len() as f64;
        let means: Vec<_> = agents.iter().map(mean).collect();
        let within = if gain == 0.0 {
            CLOSE
        } else if gain.abs() < 0.15 {
            gain.abs() / 10.0
        } else {
            0.03
        };
        let pairs = (0..means.len()).flat_map(|a| (0..means.len()).map(move |b| [a, b]));
        pairs
            .filter(|&[a, b]| a != b && (means[a] - means[b] - gain).abs() <= within + 1e-9)
            .collect()
    }

    /// Any two agents on any problem.
    fn any_pair(&self, rng: &mut Rng) -> [Score; 2] {
        match self {
            Self::Pairs(pairs) => pairs[rng.usize(..pairs.len())],
            Self::Agents(agents) => {
                let a = rng.usize(..agents.len());
                let problem = rng.usize(..agents[0].len());
                [a, (a + rng.usize(1..agents.len())) % agents.len()]
                    .map(|agent| agents[agent][problem])
            }
        }
    }

    fn mean_gap(&self, rng: &mut Rng) -> f64 {
        let gap = |[a, b]: [Score; 2]| (a.get() - b.get()).abs();
        match self {
            Self::Pairs(pairs) => pairs.iter().copied().map(gap).sum::<f64>() / pairs.len() as f64,
            Self::Agents(_) => (0..100_000).map(|_| gap(self.any_pair(rng))).sum::<f64>() / 1e5,
        }
    }
}

/// Orders a pair so that the first leads by `gain` on average, where pairs differ by `gap`.
fn tilted([a, b]: [Score; 2], gain: f64, gap: f64, rng: &mut Rng) -> [Score; 2] {
    let mut pair = if a > b { [a, b] } else { [b, a] };
    // Past the gap, winning every problem that differs is not enough.
    if gain.abs() > gap && rng.f64() < (gain.abs() - gap) / (1.0 - gap) {
        pair = [Score::FULL, Score::ZERO];
    }
    let favoured = if gain == 0.0 { 0.5 } else { (1.0 + gain / gap.max(gain.abs())) / 2.0 };
    if rng.f64() >= favoured {
        pair.reverse();
    }
    pair
}

/// Results for challengers that truly lead by one gain.
struct Sampler<'a> {
    evidence: &'a Evidence,
    gain: f64,
    gap: f64,
    real: Vec<[usize; 2]>,
    rng: Rng,
}

impl Sampler<'_> {
    /// A real challenger and king, if any are that far apart.
    fn agents(&mut self) -> Option<[usize; 2]> {
        self.rng.choice(&self.real).copied()
    }

    fn fight<'r>(
        &mut self,
        rule: &Rule,
        mut duel: Duel<'r>,
        agents: Option<[usize; 2]>,
    ) -> Duel<'r> {
        let Self { evidence, gain, gap, rng, .. } = self;
        let draw = || {
            let [own, king] = match (*evidence, agents) {
                (Evidence::Agents(table), Some(agents)) => {
                    let problem = rng.usize(..table[0].len());
                    let pair = agents.map(|agent| table[agent][problem]);
                    if *gain == 0.0 { tilted(pair, 0.0, *gap, rng) } else { pair }
                }
                _ => tilted(evidence.any_pair(rng), *gain, *gap, rng),
            };
            // The evidence has one result for a problem, so its replicas repeat it.
            std::iter::repeat_n(Pair::of_scores(own, king), rule.run_length())
        };
        duel.take(std::iter::repeat_with(draw).flatten());
        duel
    }
}

/// Each challenger meets its own draw of the king's luck. Sharing the king's trials, as a real
/// round does, ties the duels together and makes a false crown among many no likelier.
pub fn simulate(rule: &Rule, evidence: &Evidence, scenario: Scenario, seed: u64) -> Simulation {
    let Scenario { gain, entries, tries, names, confirm, pool, runs } = scenario;
    let mut rng = Rng::with_seed(seed);
    let gap = evidence.mean_gap(&mut rng);
    let mut sampler = Sampler { evidence, gain, gap, real: evidence.pairs_apart(gain), rng };
    let second_rule = rule.confirming().filter(|_| confirm);

    let mut crowned = 0;
    let mut confirmed = 0;
    let mut duels = 0;
    let mut problems = 0;
    let mut kings_trials = 0;
    let mut tests = 0;
    let mut confirming_problems = 0;
    for _ in 0..runs {
        let mut has_reigned = false;
        for attempt in (0..names).flat_map(|_| 1..=tries) {
            let mut winner = None;
            let mut longest = 0;
            for _ in 0..entries {
                let agents = sampler.agents();
                let stakes = Stakes::even(rule.rate(attempt, entries), rule.cap(pool));
                let duel = sampler.fight(rule, Duel::new(rule, stakes), agents);
                problems += duel.pairs().len();
                longest = longest.max(duel.pairs().len());
                winner = winner.or((duel.decision() == Some(Decision::Better)).then_some(agents));
            }
            duels += entries;
            kings_trials += longest;
            let Some(agents) = winner else { continue };
            has_reigned = true;
            let Some(rule) = &second_rule else { break };
            // Fresh problems keep coming, whatever the size of the pool.
            let stakes = Stakes::even(CONFIRMING_RATE, rule.cap(usize::MAX));
            let test = sampler.fight(rule, Duel::new(rule, stakes).confirming(), agents);
            tests += 1;
            confirming_problems += test.pairs().len();
            if test.decision() == Some(Decision::Better) {
                confirmed += 1;
                break;
            }
        }
        crowned += usize::from(has_reigned);
    }
    let mean = |sum: usize, count: usize| sum as f64 / count.max(1) as f64;
    Simulation {
        gain,
        crowned: mean(crowned, runs),
        confirmed: second_rule.is_some().then(|| mean(confirmed, runs)),
        problems: mean(problems, duels),
        confirming_problems: second_rule.is_some().then(|| mean(confirming_problems, tests)),
        problems_in_all: mean(problems + confirming_problems, duels),
        trials: mean(problems + kings_trials + 2 * confirming_problems, runs),
        real_pairs: !sampler.real.is_empty(),
    }
}

/// The smallest lead, in whole points, that wins a duel of at most `cap` with a chance of `power`.
pub fn detectable_gain(
    rule: &Rule,
    evidence: &Evidence,
    stakes: Stakes,
    power: f64,
) -> Option<f64> {
    const RUNS: usize = 400;
    let rng = &mut Rng::with_seed(0);
    let gap = evidence.mean_gap(rng);
    let mut is_found = |points: u8| {
        let gain = f64::from(points) / 100.0;
        let mut wins = || {
            let pairs = std::iter::repeat_with(|| tilted(evidence.any_pair(rng), gain, gap, rng));
            let mut duel = Duel::new(rule, stakes);
            duel.take(pairs.map(|[own, king]| Pair::of_scores(own, king)));
            duel.decision() == Some(Decision::Better)
        };
        (0..RUNS).filter(|_| wins()).count() as f64 >= power * RUNS as f64
    };
    let points: Vec<u8> = (1..=100).collect();
    let first = points.partition_point(|&points| !is_found(points));
    points.get(first).map(|&points| f64::from(points) / 100.0)
}

/// The fewest problems on which a lead of `gain` wins with a chance of `power`. `None` if the rule
/// gives up before that.
pub fn problems_needed(rule: &Rule, evidence: &Evidence, gain: f64, power: f64) -> Option<usize> {
    const RUNS: usize = 1000;
    let rng = &mut Rng::with_seed(0);
    let gap = evidence.mean_gap(rng);
    let win = |_| {
        let pairs = std::iter::repeat_with(|| tilted(evidence.any_pair(rng), gain, gap, rng));
        let mut duel = Duel::new(rule, Stakes::even(rule.rate(1, 1), rule.cap(usize::MAX)));
        duel.take(pairs.map(|[own, king]| Pair::of_scores(own, king)));
        (duel.decision() == Some(Decision::Better)).then(|| duel.pairs().len())
    };
    let mut lengths = Vec::from_iter((0..RUNS).filter_map(win));
    lengths.sort_unstable();
    lengths.get((power * RUNS as f64) as usize).map(|length| length.div_ceil(rule.replicas()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tilting_gives_the_gain_that_was_asked_for() {
        let evidence = Evidence::typical();
        let rng = &mut Rng::with_seed(1);
        for gain in [-0.5, -0.1, 0.0, 0.1, 0.2, 0.7] {
            let pairs = (0..40_000).map(|_| tilted(evidence.any_pair(rng), gain, 0.2, rng));
            let lead = pairs.map(|[own, king]| own.get() - king.get()).sum::<f64>() / 40_000.0;
            assert!((lead - gain).abs() < 0.01, "{lead} for {gain}");
        }
    }
}

//! How a rule behaves, by running many duels on resampled results.

use fastrand::Rng;
use serde::Serialize;

use crate::Score;
use crate::rule::{Decision, Duel, Pair, Rule, Stakes};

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
    /// The size of the pool. Problems are drawn with replacement, as from a much larger one.
    pub pool: usize,
    pub runs: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct Simulation {
    pub gain: f64,
    /// The share of runs in which any challenger was crowned.
    pub crowned: f64,
    /// The mean length of a duel.
    pub problems: f64,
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

/// Each challenger meets its own draw of the king's luck. Sharing the king's trials, as a real
/// round does, ties the duels together and makes a false crown among many no likelier.
pub fn simulate(rule: &Rule, evidence: &Evidence, scenario: Scenario, seed: u64) -> Simulation {
    let Scenario { gain, entries, tries, pool, runs } = scenario;
    let rng = &mut Rng::with_seed(seed);
    let real = evidence.pairs_apart(gain);
    let gap = evidence.mean_gap(rng);
    let mut run_duel = |attempt: u32| {
        let agents = rng.choice(&real).copied();
        let draw = || {
            let [own, king] = match (evidence, agents) {
                (Evidence::Agents(table), Some(agents)) => {
                    let problem = rng.usize(..table[0].len());
                    let pair = agents.map(|agent| table[agent][problem]);
                    if gain == 0.0 { tilted(pair, 0.0, gap, rng) } else { pair }
                }
                _ => tilted(evidence.any_pair(rng), gain, gap, rng),
            };
            // The evidence has one result for a problem, so its replicas repeat it.
            std::iter::repeat_n(Pair::of_scores(own, king), rule.run_length())
        };
        let mut duel = Duel::new(rule, Stakes::even(rule.rate(attempt, entries), rule.cap(pool)));
        duel.take(std::iter::repeat_with(draw).flatten());
        (duel.decision() == Some(Decision::Better), duel.pairs().len())
    };
    let mut crowns = 0;
    let mut duels = 0;
    let mut problems = 0;
    let mut kings_trials = 0;
    for _ in 0..runs {
        for attempt in 1..=tries {
            let round: Vec<_> = (0..entries).map(|_| run_duel(attempt)).collect();
            duels += entries;
            problems += round.iter().map(|(_, length)| length).sum::<usize>();
            kings_trials += round.iter().map(|(_, length)| length).max().unwrap_or(&0);
            if round.iter().any(|(is_crowned, _)| *is_crowned) {
                crowns += 1;
                break;
            }
        }
    }
    Simulation {
        gain,
        crowned: f64::from(crowns) / runs as f64,
        problems: problems as f64 / duels as f64,
        trials: (problems + kings_trials) as f64 / runs as f64,
        real_pairs: !real.is_empty(),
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

//! Entries of different strength in one round, which meet the king on the same problems.

use fastrand::Rng;
use serde::Serialize;

use super::Evidence;
use crate::rule::{Duel, Pair, Playoff, Rule, Stakes, Verdict, verdicts};
use crate::{Marks, Score};

#[derive(Serialize)]
pub struct Rival {
    pub gain: f64,
    /// The share of runs in which it was the one that was crowned.
    pub crowned: f64,
    /// The mean number of its trials, with those of a playoff.
    pub problems: f64,
}

/// One for each of `gains`. `None` unless some agent has others that lead it by about each of them.
pub fn rivals(
    rule: &Rule,
    evidence: &Evidence,
    gains: &[f64],
    (pool, runs): (usize, usize),
    seed: u64,
) -> Option<Vec<Rival>> {
    let Evidence::Agents(table) = evidence else { return None };
    let apart = Vec::from_iter(gains.iter().map(|&gain| evidence.pairs_apart(gain)));
    let leading = |king: usize| {
        let of = |pairs: &Vec<[usize; 2]>| {
            Vec::from_iter(pairs.iter().filter(|[_, other]| *other == king).map(|[own, _]| *own))
        };
        (king, Vec::from_iter(apart.iter().map(of)))
    };
    let mut fields = Vec::from_iter((0..table.len()).map(leading));
    fields.retain(|(_, choices)| choices.iter().all(|agents| !agents.is_empty()));

    let rng = &mut Rng::with_seed(seed);
    let mut rivals =
        Vec::from_iter(gains.iter().map(|&gain| Rival { gain, crowned: 0.0, problems: 0.0 }));
    for _ in 0..runs {
        let (king, choices) = rng.choice(&fields)?;
        // No rival always has the earlier commitment, which wins a tie.
        let mut order = Vec::from_iter(0..gains.len());
        rng.shuffle(&mut order);
        let agents: Option<Vec<_>> =
            order.iter().map(|&rival| Some(&table[*rng.choice(&choices[rival])?][..])).collect();
        let problems = std::iter::repeat_with(|| {
            std::iter::repeat_n(rng.usize(..table[0].len()), rule.run_length())
        });
        let draw = Vec::from_iter(problems.flatten().take(rule.cap(pool)));
        for (&rival, (verdict, trials)) in
            order.iter().zip(round(rule, &table[*king], &agents?, &draw))
        {
            rivals[rival].crowned += f64::from(verdict == Verdict::Crowned);
            rivals[rival].problems += trials as f64;
        }
    }
    let mean = |Rival { gain, crowned, problems }| Rival {
        gain,
        crowned: crowned / runs as f64,
        problems: problems / runs as f64,
    };
    Some(rivals.into_iter().map(mean).collect())
}

/// Each agent's verdict, and how many trials it had.
fn round(
    rule: &Rule,
    king: &[Score],
    agents: &[&[Score]],
    draw: &[usize],
) -> Vec<(Verdict, usize)> {
    let fight = |own: &&[Score]| {
        let mut duel = Duel::new(rule, Stakes::even(rule.rate(1, agents.len()), draw.len()));
        duel.take(draw.iter().map(|&problem| Pair::of_scores(own[problem], king[problem])));
        duel
    };
    let mut duels = Vec::from_iter(agents.iter().map(fight));
    let mut trials = Vec::from_iter(duels.iter().map(|duel| duel.pairs().len()));
    let mut playoff =
        Playoff::among(rule, &duels, &vec![Vec::from_iter(0..draw.len()); agents.len()]);
    if let Some(playoff) = &mut playoff {
        while let Some(&place) = playoff.ahead().first() {
            let marks =
                Vec::from_iter(playoff.left().map(|duel| Marks::from(agents[duel][draw[place]])));
            playoff.take(&marks, &mut duels);
        }
        for contender in playoff.contenders() {
            trials[contender.duel] = trials[contender.duel].max(contender.problems);
        }
    }
    verdicts(&duels, playoff.as_ref()).into_iter().zip(trials).collect()
}

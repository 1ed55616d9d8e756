//! The leads that a run of bets cannot reject.

/// Below 1, so that no one problem can ruin a bettor.
pub const LARGEST_STAKE: f64 = 0.8;

/// Estimates start as if from this many problems, a quarter of them won or lost and the rest tied.
const PRIOR_PROBLEMS: f64 = 25.0;
const PRIOR_SPREAD: f64 = 0.25;

/// One problem's difference, and the stakes that were chosen before it was seen.
#[derive(Clone, Copy, Debug)]
pub struct Bet {
    pub difference: f64,
    pub stake_for: f64,
    pub stake_against: f64,
}

/// Running estimates of the differences so far.
#[derive(Clone, Debug, Default)]
pub struct Moments {
    count: f64,
    pub sum: f64,
    pub squares: f64,
}

impl Moments {
    pub fn add(&mut self, difference: f64) {
        self.count += 1.0;
        self.sum += difference;
        self.squares += difference * difference;
    }

    pub fn mean(&self) -> f64 {
        self.sum / (self.count + PRIOR_PROBLEMS)
    }

    /// The mean square.
    pub fn spread(&self) -> f64 {
        (self.squares + PRIOR_PROBLEMS * PRIOR_SPREAD) / (self.count + PRIOR_PROBLEMS)
    }
}

/// Bets for a narrow interval on a fixed number of differences, each with a weight of at most 1.
pub fn fixed_bets(weighted: &[(f64, f64)], rate: f64) -> Vec<Bet> {
    let per_problem = -2.0 * libm::log(rate) / weighted.len() as f64;
    let mut moments = Moments::default();
    let bet = |&(difference, weight): &(f64, f64)| {
        let stake = (per_problem / moments.spread()).sqrt().min(LARGEST_STAKE) * weight;
        moments.add(difference);
        Bet { difference, stake_for: stake, stake_against: stake }
    };
    weighted.iter().map(bet).collect()
}

/// Each end is wrong with probability at most `rate`, whenever the bets stopped.
pub fn interval(bets: &[Bet], rate: f64) -> [f64; 2] {
    let low = lower_bound(|| bets.iter().map(|bet| (bet.stake_for, bet.difference)), rate);
    let high = lower_bound(|| bets.iter().map(|bet| (bet.stake_against, -bet.difference)), rate);
    [low, 0.0 - high]
}

fn lower_bound<I: Iterator<Item = (f64, f64)>>(bets: impl Fn() -> I, rate: f64) -> f64 {
    let mut rejected = -1.0;
    let mut kept = 1.0;
    for _ in 0..24 {
        let lead: f64 = (rejected + kept) / 2.0;
        // Dividing keeps the worst payoff at -1, and makes wealth fall as `lead` rises.
        let factor = |(stake, difference): (f64, f64)| {
            libm::log1p(stake * (difference - lead) / (1.0 + lead))
        };
        let is_rejected = bets().map(factor).sum::<f64>() >= -libm::log(rate);
        *(if is_rejected { &mut rejected } else { &mut kept }) = lead;
    }
    rejected
}

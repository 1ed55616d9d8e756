use std::iter::{repeat, repeat_with};

use fastrand::Rng;

use super::*;
use crate::{Marks, Score};

fn sequential() -> Rule {
    Rule::Sequential(Sequential::default())
}

fn scores(own: f64, king: f64) -> Pair {
    Pair::of_scores(Score::try_from(own).unwrap(), Score::try_from(king).unwrap())
}

fn leading_by(difference: f64) -> Pair {
    scores(difference.max(0.0), (-difference).max(0.0))
}

fn run_duel(rule: &Rule, rate: f64, pairs: impl IntoIterator<Item = Pair>) -> Duel<'_> {
    let mut duel = Duel::new(rule, Stakes::even(rate, rule.cap(usize::MAX)));
    duel.take(pairs);
    duel
}

/// A duel on just these pairs.
fn over<'a>(rule: &'a Rule, pairs: &[Pair]) -> Duel<'a> {
    let mut duel = Duel::new(rule, Stakes { rate: FIXED_RATE, cap: pairs.len(), heaviest: 2.0 });
    duel.take(pairs.to_vec());
    duel
}

fn wins(duel: &Duel) -> bool {
    duel.decision() == Some(Decision::Better)
}

fn chances(rng: &mut Rng, win: f64, loss: f64) -> f64 {
    let luck = rng.f64();
    f64::from(luck < win) - f64::from(luck > 1.0 - loss)
}

/// Differences with a mean of 0, in shapes that mislead a test that assumes a normal one.
const NO_BETTER: [fn(&mut Rng) -> f64; 6] = [
    |rng| chances(rng, 0.1, 0.1),
    |rng| chances(rng, 0.5, 0.5),
    |rng| rng.f64() - rng.f64(),
    |rng| if rng.f64() < 1.0 / 6.0 { -1.0 } else { 0.2 },
    |rng| if rng.f64() < 1.0 / 11.0 { -1.0 } else { 0.1 },
    |rng| if rng.f64() < 1.0 / 6.0 { 1.0 } else { -0.2 },
];

#[test]
fn straight_wins_crown_on_the_eighth_problem_and_later_with_a_smaller_share() {
    let rule = sequential();
    let fewest = |attempt, entries| rule.fewest_problems(rule.rate(attempt, entries));
    assert_eq!([fewest(1, 1), fewest(1, 2), fewest(1, 3), fewest(2, 1)], [8, 9, 10, 13].map(Some));
    let short = Rule::Sequential(Sequential { max_problems: 4, ..Sequential::default() });
    assert_eq!(short.fewest_problems(0.045), None);
}

#[test]
fn an_agent_that_is_no_better_is_crowned_within_the_rate_whatever_the_shape_of_its_scores() {
    let rule = sequential();
    let mut rng = Rng::with_seed(1);
    for (shape, draw) in NO_BETTER.iter().enumerate() {
        let mut crowned =
            || wins(&run_duel(&rule, rule.rate(1, 1), repeat_with(|| leading_by(draw(&mut rng)))));
        let crowns = (0..4000).filter(|_| crowned()).count();
        assert!((1..=200).contains(&crowns), "shape {shape}: {crowns} crowns in 4000");
    }
}

#[test]
fn ten_entries_or_ten_tries_share_that_rate() {
    let rule = sequential();
    let mut rng = Rng::with_seed(2);
    assert!((1..=100_000).map(|attempt| rule.rate(attempt, 1)).sum::<f64>() < 0.05);
    for rates in [[rule.rate(1, 10); 10], std::array::from_fn(|k| rule.rate(k as u32 + 1, 1))] {
        let mut crowned = |rate| {
            wins(&run_duel(&rule, rate, repeat_with(|| leading_by(chances(&mut rng, 0.1, 0.1)))))
        };
        let crowns = (0..1500).filter(|_| rates.into_iter().any(&mut crowned)).count();
        assert!((1..=75).contains(&crowns), "{crowns} crowns in 1500");
    }
}

#[test]
fn a_real_gain_is_found_and_a_hopeless_entry_is_dropped() {
    let rule = sequential();
    let mut rng = Rng::with_seed(3);
    let mut duels = |win, loss| -> (usize, usize) {
        let duels = repeat_with(|| {
            run_duel(
                &rule,
                rule.rate(1, 1),
                repeat_with(|| leading_by(chances(&mut rng, win, loss))),
            )
        });
        duels.take(1000).fold((0, 0), |(crowns, problems), duel| {
            (crowns + usize::from(wins(&duel)), problems + duel.pairs().len())
        })
    };
    let (crowns, problems) = duels(0.16, 0.06);
    assert!(crowns >= 850 && problems <= 130_000, "{crowns} crowns, {problems} problems");
    let (crowns, problems) = duels(0.04, 0.24);
    assert!(crowns == 0 && problems <= 25_000, "{crowns} crowns, {problems} problems");
}

#[test]
fn the_interval_holds_wherever_a_duel_stops() {
    let mut rng = Rng::with_seed(4);
    for rule in [sequential(), Rule::Margin(Margin::default()), Rule::NetWins(NetWins::default())] {
        for (win, loss) in [(0.25, 0.05), (0.1, 0.1), (0.1, 0.4)] {
            let mut holds = || {
                let pairs = repeat_with(|| leading_by(chances(&mut rng, win, loss)));
                let duel = run_duel(&rule, rule.rate(1, 1), pairs);
                let [low, high] = duel.summary().interval;
                assert!(!rule.stops_early() || wins(&duel) == (low > 0.0), "{low}");
                (low..=high).contains(&(win - loss))
            };
            let held = (0..200).filter(|_| holds()).count();
            assert!(held >= 182, "{}: {held} of 200", rule.name());
        }
    }
}

#[test]
fn a_twin_is_dropped_and_reaching_the_cap_is_not_proven() {
    let rule = sequential();
    for (cap, decision) in [(20, Decision::NotProven), (300, Decision::NotBetter)] {
        let mut duel = Duel::new(&rule, Stakes::even(0.045, cap));
        duel.take(repeat(leading_by(0.0)));
        assert_eq!(duel.decision(), Some(decision));
        assert!(duel.pairs().len() <= 45);
    }
}

#[test]
fn the_quickest_proof_wins_and_the_first_listed_breaks_a_tie() {
    let rule = sequential();
    let mut duels =
        [0.5, 1.0, 1.0, -1.0].map(|lead| run_duel(&rule, 0.01, repeat(leading_by(lead)))).to_vec();
    duels.push(run_duel(&rule, 0.01, [leading_by(1.0)]));
    use Verdict::*;
    assert_eq!(verdicts(&duels, None), [RunnerUp, Crowned, RunnerUp, NotBetter, CutShort]);
}

#[test]
fn margin_needs_the_threshold_and_weighs_by_difficulty() {
    let rule = Rule::Margin(Margin::default());
    let crowned = |own| wins(&over(&rule, &[scores(own, 0.5)]));
    assert_eq!([0.5001, 0.515, 0.51504, 0.5151].map(crowned), [false, false, false, true]);

    let weighing = |weight, pair| Pair { weight, ..pair };
    let hard_won = over(&rule, &[weighing(2.0, leading_by(1.0)), leading_by(-1.0)]);
    let easy_won = over(&rule, &[weighing(2.0, leading_by(-1.0)), leading_by(1.0)]);
    assert_eq!((hard_won.summary().score, hard_won.summary().lead), (2.0 / 3.0, 1.0 / 3.0));
    assert_eq!(
        verdicts(&[easy_won, hard_won.clone(), hard_won], None),
        [Verdict::NotBetter, Verdict::Crowned, Verdict::RunnerUp]
    );
}

#[test]
fn ranked_goes_by_the_first_total_that_differs() {
    let order = ["hits/expected", "hits", "hits/found", "-invalid"];
    let order = order.map(|signal| signal.parse().unwrap()).into();
    let rule = Rule::Ranked(Ranked { order, ..Ranked::default() });
    let marks = |figures: [f64; 4]| {
        let names = ["hits", "expected", "found", "invalid"].map(str::to_owned);
        let metrics = names.into_iter().zip(figures.map(|figure| figure.try_into().unwrap()));
        Marks { score: Score::ZERO, metrics: metrics.collect() }
    };
    let against_the_king = |first, second| {
        let pairs = [(first, [1.0, 1.0, 2.0, 0.0]), (second, [2.0, 9.0, 4.0, 1.0])];
        over(
            &rule,
            &pairs.map(|(own, king)| Pair {
                own: marks(own),
                king: marks(king),
                ..leading_by(0.0)
            }),
        )
    };
    let duels = [
        against_the_king([1.0, 1.0, 2.0, 0.0], [2.0, 9.0, 4.0, 1.0]),
        against_the_king([1.0, 1.0, 2.0, 0.0], [2.0, 9.0, 4.0, 0.0]),
        against_the_king([1.0, 1.0, 1.0, 1.0], [2.0, 9.0, 4.0, 1.0]),
        // A lower mean of the two rates, but a higher total.
        against_the_king([0.0, 1.0, 50.0, 1.0], [4.0, 9.0, 50.0, 1.0]),
        against_the_king([0.0, 1.0, 0.0, 0.0], [0.0, 9.0, 0.0, 0.0]),
    ];
    use Verdict::*;
    assert_eq!(verdicts(&duels, None), [NotBetter, RunnerUp, RunnerUp, Crowned, NotBetter]);
}

#[test]
fn a_duel_needs_two_net_wins_and_no_regression() {
    let rule = Rule::NetWins(NetWins::default());
    let promotes = |won, lost, own, king| {
        let comparisons = [vec![1.0; won], vec![-1.0; lost], vec![0.0; 7 - won - lost]].concat();
        let pairs =
            comparisons.into_iter().map(|comparison| Pair { comparison, ..scores(own, king) });
        wins(&run_duel(&rule, FIXED_RATE, pairs))
    };
    assert!(promotes(2, 0, 0.9, 0.9) && !promotes(4, 3, 0.9, 0.9) && !promotes(0, 0, 1.0, 0.0));
    assert!(!promotes(3, 1, 0.842857, 0.914286));
    assert!(promotes(3, 1, 0.97, 1.0) && promotes(3, 1, 0.47, 0.5) && !promotes(3, 1, 0.469, 0.5));
    let flips = (0..128_u32).map(|bits| bits.count_ones() as usize);
    assert_eq!(flips.filter(|&won| promotes(won, 7 - won, 0.5, 0.5)).count(), 29);
}

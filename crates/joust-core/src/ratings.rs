//! Bradley-Terry ratings, on the scale where 400 points are odds of ten to one.
//!
//! Each player also has one win and one loss against a phantom of average strength, which keeps a
//! clean sweep finite. Intervals come from the curvature of the fit. A bootstrap would give a clean
//! sweep no width at all, since every resample of it is the same.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;

const AVERAGE: f64 = 1000.0;
const SCALE: f64 = 400.0 / LN_10;
/// Standard errors in half a 95% interval.
const HALF_WIDTH: f64 = 1.959_964;
/// Long lines of kings settle slowly but cheaply, so the fit is bounded by its work.
const MOST_UPDATES: usize = 100_000_000;

/// Problems that the first of two players won, lost and tied.
pub struct Results {
    pub players: [usize; 2],
    pub won: usize,
    pub lost: usize,
    pub tied: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Rating {
    pub rating: f64,
    pub low: f64,
    pub high: f64,
}

/// Two players and the number of problems between them.
type Meeting = (usize, usize, f64);

/// One rating for each of `players`, against their average.
pub fn rate(players: usize, results: &[Results]) -> Vec<Rating> {
    let mut wins = vec![0.0; players];
    let mut meetings = BTreeMap::new();
    for &Results { players: [a, b], won, lost, tied } in
        results.iter().filter(|r| r.players[0] != r.players[1])
    {
        wins[a] += won as f64 + tied as f64 / 2.0;
        wins[b] += lost as f64 + tied as f64 / 2.0;
        *meetings.entry((a.min(b), a.max(b))).or_insert(0.0) += (won + lost + tied) as f64;
    }
    let meetings: Vec<Meeting> =
        meetings.into_iter().map(|((a, b), count)| (a, b, count)).collect();
    let strengths = fit(&wins, &meetings);
    let rating = |(strength, variance): (&f64, f64)| {
        let rating = AVERAGE + SCALE * strength.ln();
        let reach = HALF_WIDTH * SCALE * variance.max(0.0).sqrt();
        Rating { rating, low: rating - reach, high: rating + reach }
    };
    strengths.iter().zip(variances(&strengths, &meetings)).map(rating).collect()
}

/// Zermelo's iteration.
fn fit(wins: &[f64], meetings: &[Meeting]) -> Vec<f64> {
    let mut strengths = vec![1.0; wins.len()];
    for _ in 0..(MOST_UPDATES / (meetings.len() + 10 * wins.len() + 1)).max(500) {
        let mut next: Vec<f64> = strengths.iter().map(|strength| 2.0 / (strength + 1.0)).collect();
        for &(a, b, count) in meetings {
            let share = count / (strengths[a] + strengths[b]);
            next[a] += share;
            next[b] += share;
        }
        next.iter_mut().zip(wins).for_each(|(next, wins)| *next = (wins + 1.0) / *next);
        let middle = (next.iter().map(|next| next.ln()).sum::<f64>() / wins.len() as f64).exp();
        next.iter_mut().for_each(|next| *next /= middle);
        let is_settled = next.iter().zip(&strengths).all(|(new, old)| (new - old).abs() < 1e-9);
        strengths = next;
        if is_settled {
            break;
        }
    }
    strengths
}

/// The variance of each log strength less their mean, from the inverse of the information matrix.
/// Most players only ever meet kings, so they are eliminated first and only the rest is inverted.
fn variances(strengths: &[f64], meetings: &[Meeting]) -> Vec<f64> {
    let count = strengths.len();
    let mut own: Vec<f64> = strengths.iter().map(|s| 2.0 * s / (s + 1.0).powi(2)).collect();
    let mut links = vec![Vec::new(); count];
    for &(a, b, problems) in meetings {
        let information =
            problems * strengths[a] * strengths[b] / (strengths[a] + strengths[b]).powi(2);
        for (from, to) in [(a, b), (b, a)] {
            own[from] += information;
            links[from].push((to, information));
        }
    }
    let (rows, hubs) = hub_rows(&links);

    // Each player as a blend of hubs, with the variance that the hubs leave unexplained.
    let blend = |player: usize| match rows[player] {
        Some(row) => (vec![(row, 1.0)], 0.0),
        None => {
            let hubs = links[player]
                .iter()
                .filter_map(|&(hub, link)| Some((rows[hub]?, link / own[player])));
            (hubs.collect(), 1.0 / own[player])
        }
    };
    let blends: Vec<(Vec<(usize, f64)>, f64)> = (0..count).map(blend).collect();
    let mut information = vec![vec![0.0; hubs]; hubs];
    let mut totals = vec![0.0; hubs];
    for (player, (parts, _)) in blends.iter().enumerate() {
        for &(a, share) in parts {
            totals[a] += share;
            if rows[player].is_none() {
                parts
                    .iter()
                    .for_each(|&(b, other)| information[a][b] -= own[player] * share * other);
                continue;
            }
            information[a][a] += own[player];
            for (b, link) in links[player].iter().filter_map(|&(to, link)| Some((rows[to]?, link)))
            {
                information[a][b] -= link;
            }
        }
    }
    let covariance = inverse(information);
    let with_totals = |row: &Vec<f64>| row.iter().zip(&totals).map(|(a, b)| a * b).sum::<f64>();
    let with_all = Vec::from_iter(covariance.iter().map(with_totals));

    let with_mean = |(parts, rest): &(Vec<(usize, f64)>, f64)| {
        (rest + parts.iter().map(|&(a, share)| share * with_all[a]).sum::<f64>()) / count as f64
    };
    let of_mean = blends.iter().map(with_mean).sum::<f64>() / count as f64;
    let variance = |blend @ (parts, rest): &(Vec<(usize, f64)>, f64)| {
        let pairs = parts.iter().flat_map(|a| parts.iter().map(move |b| (a, b)));
        let shared: f64 = pairs.map(|(a, b)| a.1 * b.1 * covariance[a.0][b.0]).sum();
        rest + shared - 2.0 * with_mean(blend) + of_mean
    };
    blends.iter().map(variance).collect()
}

/// Gauss-Jordan elimination, which needs no pivoting, as the phantom makes the matrix positive
/// definite. nalgebra would add 35 s of CPU to the first build for this one call.
fn inverse(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for step in 0..matrix.len() {
        let mut pivot = std::mem::take(&mut matrix[step]);
        let scale = 1.0 / std::mem::replace(&mut pivot[step], 1.0);
        pivot.iter_mut().for_each(|value| *value *= scale);
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[step]);
            row.iter_mut().zip(&pivot).for_each(|(value, by)| *value -= factor * by);
        }
        matrix[step] = pivot;
    }
    matrix
}

/// Numbers the hubs, chosen so that no two other players have met, and counts them.
fn hub_rows(links: &[Vec<(usize, f64)>]) -> (Vec<Option<usize>>, usize) {
    let mut order: Vec<_> = (0..links.len()).collect();
    order.sort_by_key(|&player| links[player].len());
    let mut rows = vec![None; links.len()];
    let mut hubs = 0;
    for player in order {
        if rows[player].is_some() {
            continue;
        }
        for &(other, _) in &links[player] {
            if rows[other].is_none() {
                rows[other] = Some(hubs);
                hubs += 1;
            }
        }
    }
    (rows, hubs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_is_inverted() {
        let found =
            inverse(vec![vec![2.0, -1.0, 0.0], vec![-1.0, 2.0, -1.0], vec![0.0, -1.0, 2.0]]);
        let quarters = found.concat().into_iter().map(|value| (value * 4e6).round() / 1e6);
        assert_eq!(Vec::from_iter(quarters), [3.0, 2.0, 1.0, 2.0, 4.0, 2.0, 1.0, 2.0, 3.0]);
    }

    #[test]
    fn the_intervals_hold_the_true_ratings() {
        let mut rng = fastrand::Rng::with_seed(1);
        let players = 12;
        let mut held = 0;
        let mut width = 0.0;
        for _ in 0..50 {
            let truth: Vec<f64> = (0..players).map(|_| rng.f64() * 300.0).collect();
            let average = truth.iter().sum::<f64>() / players as f64;
            // Three kings, who have met each other and everyone else.
            let pairs = (0..3).flat_map(|king| (king + 1..players).map(move |other| [king, other]));
            let results = |players @ [a, b]: [usize; 2]| {
                let chance = 1.0 / (1.0 + ((truth[b] - truth[a]) / SCALE).exp());
                let won = (0..40).filter(|_| rng.f64() < chance).count();
                Results { players, won, lost: 40 - won, tied: 0 }
            };
            for (rating, truth) in
                rate(players, &pairs.map(results).collect::<Vec<_>>()).iter().zip(&truth)
            {
                held +=
                    usize::from((rating.low..rating.high).contains(&(AVERAGE + truth - average)));
                width += rating.high - rating.low;
            }
        }
        assert!((555..=590).contains(&held), "{held} of 600 hold");
        assert!(width / 600.0 < 140.0);
    }
}

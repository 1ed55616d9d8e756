//! From crowns' weights to authors' shares, in whole parts that add up.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{Award, Crowns};
use crate::Author;

/// How many parts the whole has.
pub const PARTS: u64 = 1_000_000_000;
const HOUR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Serialize)]
pub struct Share {
    pub author: Author,
    pub crowns: usize,
    /// Over a period, its mean.
    pub weight: f64,
    pub share: f64,
    /// Of a thousand million. All authors' add up to that, unless no crown has any weight.
    pub parts: u64,
}

/// Largest first.
pub fn shares(awards: &[Award]) -> Vec<Share> {
    apportion(awards.iter().map(|award| (award, award.weight, award.weight)))
}

/// Each hour from the period's start is shared out by the weights at its end, and all hours in which
/// any crown earns count alike.
pub fn shares_over(crowns: &Crowns, period: Range<Timestamp>) -> Vec<Share> {
    let length = period.end.duration_since(period.start);
    let mut sums = vec![(0.0, 0.0); crowns.fading(period.end).count()];
    let mut start = period.start;
    while start < period.end {
        let step = HOUR.min(period.end.duration_since(start));
        start += step;
        let weights =
            Vec::from_iter(crowns.fading(start).map(|(award, _, decay)| award.weight * decay));
        let total: f64 = weights.iter().sum();
        let part = step.div_duration_f64(length);
        for ((mean, claim), weight) in sums.iter_mut().zip(weights).filter(|_| total > 0.0) {
            *mean += weight * part;
            *claim += weight / total * part;
        }
    }
    apportion(crowns.awards.iter().zip(sums).map(|(award, (mean, claim))| (award, mean, claim)))
}

/// Each crown comes with its weight and its claim. Parts that rounding down leaves over go to the
/// largest remainders, and among equals in order of name.
fn apportion<'a>(crowns: impl Iterator<Item = (&'a Award, f64, f64)>) -> Vec<Share> {
    let mut authors = BTreeMap::new();
    for (Award { author, .. }, weight, claim) in crowns {
        let nothing = || {
            (Share { author: author.clone(), crowns: 0, weight: 0.0, share: 0.0, parts: 0 }, 0.0)
        };
        let (share, claims) = authors.entry(author.key()).or_insert_with(nothing);
        share.crowns += 1;
        share.weight += weight;
        *claims += claim;
    }
    let mut authors = Vec::from_iter(authors.into_values());
    let total: f64 = authors.iter().map(|(_, claim)| claim).sum();
    if total > 0.0 {
        for (share, claim) in &mut authors {
            let due = *claim / total * PARTS as f64;
            share.parts = due as u64;
            *claim = due.fract();
        }
        let left = PARTS.saturating_sub(authors.iter().map(|(share, _)| share.parts).sum());
        authors.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        authors.iter_mut().take(left as usize).for_each(|(share, _)| share.parts += 1);
    }
    let exact =
        |(share, _): (Share, f64)| Share { share: share.parts as f64 / PARTS as f64, ..share };
    let mut shares = Vec::from_iter(authors.into_iter().map(exact));
    shares.sort_by_key(|share| (std::cmp::Reverse(share.parts), share.author.key()));
    shares
}

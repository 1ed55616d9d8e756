//! gitminer's draw, balanced by category and difficulty. It follows CPython's shuffle bit for bit.

use std::collections::{HashMap, HashSet};

use joust_core::{Difficulty, Facets};
use rand_mt::Mt;

use crate::arena::ShardSettings;

/// The places in `pool`, which is in order of id, that make the shard.
pub fn draw(pool: &[&Facets], settings: &ShardSettings, seed: u32) -> HashSet<usize> {
    let size = settings.size.min(pool.len());
    let mut numbers = HashMap::new();
    let mut buckets = Vec::<Vec<usize>>::new();
    for (place, facets) in pool.iter().enumerate() {
        let number = *numbers.entry(facets.category.as_str()).or_insert(buckets.len());
        buckets.resize_with(numbers.len(), Vec::new);
        buckets[number].push(place);
    }
    let mut random = Mt::new_with_key([seed]);
    buckets.iter_mut().for_each(|bucket| shuffle(bucket, &mut random));

    let mut drawn = HashSet::new();
    let mut spare = Vec::new();
    let mut owed = 0;
    for (category, share) in shares(settings, size) {
        let bucket = numbers.get(category.as_str()).map_or(&[][..], |&number| &buckets[number]);
        let count = share.min(bucket.len());
        drawn.extend(balanced(pool, bucket, count));
        spare.push(&bucket[count..]);
        owed += share - count;
    }
    for spare in &spare {
        let count = owed.min(spare.len());
        drawn.extend(balanced(pool, spare, count));
        owed -= count;
    }
    // gitminer stops here, even if it has drawn a problem twice or has passed a category over.
    let mut rest: Vec<_> = (0..pool.len()).filter(|place| !drawn.contains(place)).collect();
    shuffle(&mut rest, &mut random);
    for place in balanced(pool, &rest, size - drawn.len()).into_iter().chain(rest.clone()) {
        if drawn.len() == size {
            break;
        }
        drawn.insert(place);
    }
    drawn
}

/// The budget, scaled to add up to `size`.
fn shares(settings: &ShardSettings, size: usize) -> impl Iterator<Item = (String, usize)> {
    let total = settings.budget.iter().map(|(_, share)| u64::from(*share)).sum::<u64>().max(1);
    let scaled = move |sum: u64| ((sum * size as u64 + total / 2) / total) as usize;
    settings.budget.iter().scan(0, move |sum, (category, share)| {
        let before = scaled(*sum);
        *sum += u64::from(*share);
        Some((category.to_lowercase(), scaled(*sum) - before))
    })
}

/// At most `count` from the front of `bucket`, with each difficulty in the share that it has there.
fn balanced(pool: &[&Facets], bucket: &[usize], count: usize) -> Vec<usize> {
    let tier = |difficulty| -> Vec<_> {
        bucket.iter().copied().filter(|&place| pool[place].difficulty == difficulty).collect()
    };
    let mut tiers: Vec<_> = Difficulty::ALL.into_iter().rev().map(tier).collect();
    tiers.retain(|tier| !tier.is_empty());
    let mut taken = Vec::new();
    for (number, tier) in tiers.iter().enumerate() {
        let owed = count - taken.len();
        let share = ((count * tier.len()) as f64 / bucket.len() as f64).round_ties_even() as usize;
        taken.extend(tier.iter().take(if number + 1 == tiers.len() {
            owed
        } else {
            share.min(owed)
        }));
    }
    taken
}

fn shuffle(items: &mut [usize], random: &mut Mt) {
    for last in (1..items.len()).rev() {
        let spare_bits = (last as u32 + 1).leading_zeros();
        let mut draws = std::iter::repeat_with(|| (random.next_u32() >> spare_bits) as usize);
        items.swap(last, draws.find(|&other| other <= last).expect("the draws never end"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shuffle_is_cpythons() {
        let mut random = Mt::new_with_key([84]);
        assert_eq!(
            [(); 3].map(|()| random.next_u32()),
            [3_141_902_303, 1_218_001_428, 3_925_865_501]
        );
        let mut items: Vec<_> = (0..10).collect();
        shuffle(&mut items, &mut Mt::new_with_key([84]));
        assert_eq!(items, [6, 5, 3, 1, 2, 9, 8, 7, 0, 4]);
    }

    #[test]
    fn a_shard_is_always_full_whatever_the_pool_and_the_budget() {
        let mut random = Mt::new(1);
        for seed in 0..500 {
            let mut below = |limit: u32| (random.next_u32() % limit) as usize;
            let kinds = 1 + below(4) as u32;
            let pool: Vec<_> = (0..below(80))
                .map(|_| Facets {
                    category: ["rust", "other", "python", "go"][below(kinds)].to_owned(),
                    difficulty: Difficulty::ALL[below(3)],
                    ..Facets::default()
                })
                .collect();
            let mut settings = ShardSettings { size: 1 + below(50), ..ShardSettings::default() };
            settings.budget.truncate(below(7));
            let drawn = draw(&Vec::from_iter(&pool), &settings, seed);
            assert_eq!(drawn.len(), settings.size.min(pool.len()), "seed {seed}");
        }
    }

    #[test]
    fn the_budget_is_scaled_to_the_size() {
        let scaled =
            |size| Vec::from_iter(shares(&ShardSettings::default(), size).map(|share| share.1));
        assert_eq!(scaled(30), [11, 7, 5, 3, 2, 2]);
        assert_eq!(scaled(10), [4, 2, 2, 1, 0, 1]);
    }
}

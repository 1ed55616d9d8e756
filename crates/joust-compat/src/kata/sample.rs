//! Kata's sample of projects.

use joust_core::{Digest, Error, ProblemId, Result};
use joust_engine::arena::Sample;
use joust_engine::pool::shard;
use joust_ledger::PoolProblem;

pub const SECRET: &str = "KATA_SN60_PROJECT_SAMPLE_SECRET";
pub const SIZE: &str = "KATA_SN60_PROJECT_SAMPLE_SIZE";

pub fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn secret() -> Option<String> {
    variable(SECRET).or_else(|| variable(shard::SECRET))
}

pub fn size() -> Result<Option<usize>> {
    let bad = || {
        Error::input(
            format!("{SIZE} is not a count of projects"),
            "set it to 1 or more, or unset it",
        )
    };
    variable(SIZE)
        .map(|size| size.parse().ok().filter(|&size| size > 0).ok_or_else(bad))
        .transpose()
}

/// `seed` is the secret, the nonce, the king's hash, the candidate's hash and the candidate's id.
pub fn sample<T>(pool: &mut Vec<T>, id: impl Fn(&T) -> &ProblemId, size: usize, seed: [&str; 5]) {
    if size < pool.len() {
        let seed = seed.join("\x1f");
        pool.sort_by_cached_key(|problem| Digest::of(format!("{seed}\x1f{}", id(problem))));
        pool.truncate(size);
    }
}

/// The practice shard of one of Kata's lanes.
pub(crate) fn shard(
    pool: &[PoolProblem],
    usual_size: usize,
    nonce: &str,
    is_public: bool,
) -> Result<Sample> {
    let secret = secret().filter(|_| !is_public);
    let seed = [secret.as_deref().unwrap_or_default(), nonce, "", "", ""];
    let mut drawn = Vec::from_iter(pool.iter().enumerate());
    sample(&mut drawn, |(_, problem)| &problem.id, size()?.unwrap_or(usual_size), seed);
    let places = drawn.into_iter().map(|(place, _)| place).collect();
    Ok(Sample { places, is_secret: secret.is_some() })
}

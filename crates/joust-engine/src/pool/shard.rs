//! The week's practice problems.

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};
use joust_core::{Digest, Error, Result};
use joust_ledger::PoolProblem;

use crate::arena::{Lane, Rotation, Sample};
use crate::pool;
use crate::pool::balanced;
use crate::pool::cutoff::unlink_lone_copies;
use crate::random::random;

/// Mixed into the draw, so that only those who know it can tell the shard.
pub const SECRET: &str = "SHARD_SECRET";
/// The Monday on which week 0 began.
const EPOCH: Date = Date::constant(2024, 1, 1);

/// Which shard is wanted. The default is today's.
#[derive(Clone, Copy, Default)]
pub struct When<'a> {
    pub date: Option<Date>,
    /// Any text, in place of the week.
    pub challenge: Option<&'a str>,
    /// As it is drawn by someone who does not know the secret.
    pub is_public: bool,
}

pub struct Shard {
    /// In order of id.
    pub problems: Vec<PoolProblem>,
    /// `None` unless it is the week that chose them.
    pub week: Option<Week>,
    pub secret: bool,
    /// Practice problems that the model's cutoff kept out of the draw.
    pub too_old: usize,
}

/// Weeks turn on Monday at 00:00 UTC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Week(pub u32);

impl Week {
    pub fn of(date: Date) -> Result<Self> {
        let days = u32::try_from((date - EPOCH).get_days()).map_err(|_| {
            Error::input(
                format!("{date} is before the first week"),
                format!("give {EPOCH} or later"),
            )
        })?;
        Ok(Self(days / 7))
    }

    pub fn now() -> Result<Self> {
        Self::of(Offset::UTC.to_datetime(Timestamp::now()).date())
    }

    /// The Monday on which the next one begins.
    pub fn next_rotation(self) -> Date {
        EPOCH.saturating_add(Span::new().weeks(self.0).days(7))
    }
}

pub fn draw(lane: &Lane, when: When) -> Result<Shard> {
    let settings = &lane.config().shard;
    if let Some((generator, id)) = lane.pack.info().extras.generator.as_deref().zip(when.challenge)
    {
        let problems =
            pool::generated(lane, generator.challenge(id.trim(), lane.rule()?.cap(usize::MAX)))?;
        return Ok(Shard { problems, week: None, secret: false, too_old: 0 });
    }
    let (mut pool, too_old) = pool::practice_problems(lane)?;
    let (turn, week) = match (when.challenge, settings.rotation) {
        (Some(challenge), _) => (word(Digest::of(format!("challenge {challenge}"))), None),
        (None, Rotation::Weekly) => {
            let week = when.date.or(settings.date).map_or_else(Week::now, Week::of)?;
            (week.0, Some(week))
        }
        (None, Rotation::Fixed) => (0, None),
        (None, Rotation::Random) => (word(random()?), None),
    };
    let nonce = when.challenge.map_or(turn.to_string(), str::to_owned);
    let sample = lane.conventions.sample(&pool, settings.size, &nonce, when.is_public)?;
    let sample = sample.unwrap_or_else(|| {
        let secret =
            std::env::var_os(SECRET).filter(|secret| !secret.is_empty() && !when.is_public);
        let hidden = secret.as_ref().map_or(0, |text| word(Digest::of(text.as_encoded_bytes())));
        let facets: Vec<_> = pool.iter().map(|problem| &problem.facets).collect();
        let places = balanced::draw(&facets, settings, settings.seed ^ turn ^ hidden);
        Sample { places, is_secret: secret.is_some() }
    });
    let mut places = 0..;
    pool.retain(|_| places.next().is_some_and(|place| sample.places.contains(&place)));
    unlink_lone_copies(&mut pool);
    Ok(Shard { problems: pool, week, secret: sample.is_secret, too_old })
}

fn word(digest: Digest) -> u32 {
    u32::from_be_bytes(*digest.0.first_chunk().expect("a digest has 32 bytes"))
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_week_runs_from_monday_to_sunday() {
        let weeks =
            [(5, 31), (6, 1), (6, 7), (6, 8)].map(|(m, d)| Week::of(date(2026, m, d)).unwrap().0);
        assert_eq!(weeks, [125, 126, 126, 127]);
        assert_eq!(Week(126).next_rotation(), date(2026, 6, 8));
        assert!(Week::of(date(2023, 12, 31)).is_err());
        assert_eq!(Week::of(Date::MAX).unwrap().next_rotation(), Date::MAX);
    }
}

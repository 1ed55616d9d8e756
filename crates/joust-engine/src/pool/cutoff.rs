//! Leaves out the problems that the model may have seen in training.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use joust_core::{Error, Facets, Result, settings, text};
use joust_ledger::PoolProblem;

use crate::arena::{Lane, LaneConfig};

/// The end of the model's training data.
pub struct Cutoff<'a> {
    pub date: Date,
    start: Timestamp,
    lane: &'a LaneConfig,
}

impl Cutoff<'_> {
    /// A problem with no date is kept: it was written for the pool.
    pub fn leaves_out(&self, facets: &Facets) -> bool {
        facets.date.is_some_and(|date| date < self.start)
            && !self.lane.is_never_public(&facets.repo)
    }
}

pub fn of(lane: &Lane) -> Result<Option<Cutoff<'_>>> {
    let Some(written) = lane.model().ok().and_then(|model| model.cutoff.as_deref()) else {
        return Ok(None);
    };
    let date = settings::date(written).map_err(|error| error.about("`model.cutoff`"))?;
    let start = Offset::UTC.to_timestamp(date.into()).unwrap_or(Timestamp::MAX);
    Ok(Some(Cutoff { date, start, lane: lane.config() }))
}

/// What to tell the user when the cutoff has left out `count` problems.
pub fn note(lane: &Lane, count: usize) -> Option<String> {
    let cutoff = of(lane).ok().flatten().filter(|_| count > 0)?;
    let problems = text::count(count, "problem");
    Some(format!("{problems} left out as older than the model's cutoff, {}", cutoff.date))
}

/// The problems that the cutoff keeps, and how many it does not. It must keep some.
pub fn apply(lane: &Lane, mut pool: Vec<PoolProblem>) -> Result<(Vec<PoolProblem>, usize)> {
    let before = pool.len();
    if let Some(cutoff) = of(lane)? {
        pool.retain(|problem| !cutoff.leaves_out(&problem.facets));
    }
    let too_old = before - pool.len();
    if let Some(note) = note(lane, too_old).filter(|_| pool.is_empty()) {
        return Err(Error::input(
            format!("{note}, and no other is left"),
            "add newer problems, or list a private repository in the lane's `never_public`",
        ));
    }
    unlink_lone_copies(&mut pool);
    Ok((pool, too_old))
}

/// A copy is set aside only beside the problem that it repeats. Without that, it takes its place.
pub(crate) fn unlink_lone_copies(problems: &mut [PoolProblem]) {
    let mut firsts = HashMap::new();
    for problem in problems {
        let original = problem.same_as.take().unwrap_or_else(|| problem.id.clone());
        let first = firsts.entry(original).or_insert_with(|| problem.id.clone());
        problem.same_as = (*first != problem.id).then(|| first.clone());
    }
}

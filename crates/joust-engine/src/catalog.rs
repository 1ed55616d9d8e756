//! Finding practice problems, and leaving out those that the model may have seen.

use std::{cmp::Reverse, collections::HashSet};

use jiff::{Timestamp, civil::Date, tz::Offset};
use joust_core::{Difficulty, Error, Facets, Result, settings, text};
use joust_ledger::{PoolProblem, pool::Listed};

use crate::{Lane, LaneConfig, Selection, pool::unlink_lone_copies, shard::Shard};

/// Text is matched in any letter case, and empty text matches everything.
#[derive(Default)]
pub struct Query<'a> {
    pub category: Option<&'a str>,
    pub difficulty: Option<Difficulty>,
    /// A part of the repository's name.
    pub repo: &'a str,
    /// A part of the id or the title.
    pub words: &'a str,
    pub within: Option<&'a Shard>,
    pub order: Order,
}

#[derive(Clone, Copy, Default)]
pub enum Order {
    #[default]
    Id,
    /// Highest first.
    Baseline,
    /// Hardest first.
    Difficulty,
}

pub struct Matches {
    pub problems: Vec<Listed>,
    /// Those that match too, but are older than the cutoff.
    pub too_old: usize,
}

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

/// Year first, since 01/02/2026 is two different days.
pub fn date(written: &str) -> Result<Date> {
    let day = written.trim().split(['T', ' ']).next().unwrap_or_default();
    let read = |format| Date::strptime(format, day.replace(['/', '.'], "-")).ok();
    read("%Y-%m-%d").or_else(|| read("%Y%m%d")).filter(|date| date.year() >= 1000).ok_or_else(
        || {
            Error::input(
                format!("`{}` is not a date with the year first", text::one_line(written, 50)),
                "write it as 2026-06-03",
            )
        },
    )
}

impl<'a> Lane<'a> {
    pub fn cutoff(&self) -> Result<Option<Cutoff<'a>>> {
        let Some(written) = self.model().ok().and_then(|model| model.cutoff.as_deref()) else {
            return Ok(None);
        };
        let date = date(written).map_err(|error| error.about("`model.cutoff`"))?;
        let start = Offset::UTC.to_timestamp(date.into()).unwrap_or(Timestamp::MAX);
        Ok(Some(Cutoff { date, start, lane: self.config() }))
    }

    /// What to tell the user when the cutoff has left out `count` problems.
    pub fn too_old_note(&self, count: usize) -> Option<String> {
        let cutoff = self.cutoff().ok().flatten().filter(|_| count > 0)?;
        let problems = text::count(count, "problem");
        Some(format!("{problems} left out as older than the model's cutoff, {}", cutoff.date))
    }

    /// The problems that the cutoff keeps, and how many it does not. It must keep some.
    pub fn within_cutoff(&self, mut pool: Vec<PoolProblem>) -> Result<(Vec<PoolProblem>, usize)> {
        let before = pool.len();
        if let Some(cutoff) = self.cutoff()? {
            pool.retain(|problem| !cutoff.leaves_out(&problem.facets));
        }
        let too_old = before - pool.len();
        if let Some(note) = self.too_old_note(too_old).filter(|_| pool.is_empty()) {
            return Err(Error::input(
                format!("{note}, and no other is left"),
                "add newer problems, or list a private repository in the lane's `never_public`",
            ));
        }
        unlink_lone_copies(&mut pool);
        Ok((pool, too_old))
    }

    /// The practice problems that the cutoff keeps, and how many it does not.
    pub fn practice_problems(&self) -> Result<(Vec<PoolProblem>, usize)> {
        let mut pool = self.problems(&Selection::default())?;
        pool.retain(|problem| !problem.held_out);
        if pool.is_empty() {
            return Err(Error::input(
                "every problem is held out, so there is none to practise on",
                "give some back with `joust pool release`",
            ));
        }
        self.within_cutoff(pool)
    }

    /// A held-out problem is refused just as an unknown one is, and is never suggested.
    pub fn practice_problem(&self, id: &str) -> Result<PoolProblem> {
        let mut pool = self.problems(&Selection::default())?;
        pool.retain(|problem| !problem.held_out);
        match pool.iter().position(|problem| problem.id.as_str() == id) {
            Some(place) => Ok(pool.swap_remove(place)),
            None => Err(Error::missing(
                format!("there is no practice problem `{}`", text::one_line(id, 200)),
                match pool.is_empty() {
                    true => "every problem is held out; see `joust pool release`".to_owned(),
                    false => settings::suggest(id, pool.iter().map(|problem| problem.id.as_str())),
                },
            )),
        }
    }

    pub fn search(&self, query: &Query) -> Result<Matches> {
        if !self.ledger().has_problems(self.name)? {
            return Err(self.no_problems());
        }
        let mut problems = self.ledger().search(self.name, query.words)?;
        problems.iter_mut().for_each(|listed| self.config().shard.categorise(&mut listed.facets));
        let shard: Option<HashSet<_>> =
            query.within.map(|shard| shard.problems.iter().map(|problem| &problem.id).collect());
        let repo = query.repo.to_lowercase();
        problems.retain(|Listed { id, facets, .. }| {
            query.category.is_none_or(|wanted| wanted.eq_ignore_ascii_case(&facets.category))
                && query.difficulty.is_none_or(|wanted| wanted == facets.difficulty)
                && (repo.is_empty() || facets.repo.to_lowercase().contains(&repo))
                && shard.as_ref().is_none_or(|shard| shard.contains(id))
        });
        if let Some(category) = query.category.filter(|_| problems.is_empty()) {
            self.check_category(category)?;
        }
        let matching = problems.len();
        if let Some(cutoff) = self.cutoff()? {
            problems.retain(|listed| !cutoff.leaves_out(&listed.facets));
        }
        let baseline = |listed: &Listed| listed.facets.baseline.unwrap_or(0.0);
        match query.order {
            Order::Id => {}
            Order::Baseline => problems.sort_by(|a, b| baseline(b).total_cmp(&baseline(a))),
            Order::Difficulty => problems.sort_by_key(|listed| Reverse(listed.facets.difficulty)),
        }
        Ok(Matches { too_old: matching - problems.len(), problems })
    }

    /// Tells a mistyped category from one that has no problem to show.
    fn check_category(&self, category: &str) -> Result<()> {
        let (shard, mut known) = (&self.config().shard, self.ledger().categories(self.name)?);
        known.extend(shard.budget.iter().map(|(name, _)| name.clone()));
        known.extend(shard.categories.values().cloned());
        if known.iter().any(|name| name.eq_ignore_ascii_case(category)) {
            return Ok(());
        }
        Err(Error::input(
            format!("there is no category `{}`", text::one_line(category, 80)),
            settings::suggest(category, known.iter().map(String::as_str)),
        ))
    }

    /// What the references score by their pool's own word, weighted by difficulty, if it says so of all.
    pub fn oracle(&self) -> Result<Option<f64>> {
        let pool = self.ledger().pool(self.name)?;
        let scores = pool.iter().map(|problem| Some(problem.facets.baseline? * problem.weight));
        let weight: f64 = pool.iter().map(|problem| problem.weight).sum();
        Ok(scores.sum::<Option<f64>>().filter(|_| weight > 0.0).map(|total| total / weight))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_in_any_spelling_that_has_one_meaning() {
        for written in ["2026-06-03", " 2026/6/3", "2026.06.03", "20260603", "2026-06-03T09:00:00Z"]
        {
            assert_eq!(date(written).unwrap(), Date::constant(2026, 6, 3), "{written}");
        }
        for written in ["03/06/2026", "26-06-03", "2026-02-30", "June", ""] {
            assert!(date(written).is_err(), "{written}");
        }
    }
}

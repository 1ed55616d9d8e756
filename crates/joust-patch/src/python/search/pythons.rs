//! Which interpreters to try a commit on.

use jiff::Timestamp;
use jiff::tz::Offset;
use joust_core::{Error, Result};
use joust_pack::python::Interpreter;

use super::needs::Needs;
use crate::language::Repository;
use joust_pack::python::uv::Uv;

/// What joust's runners need.
const OLDEST: u32 = 7;

/// The newest Python that had been out for half a year, so that packages had wheels for it. Since
/// 3.8, in 2019, there has been one each October.
fn of_the_day(date: Timestamp) -> u32 {
    let day = Offset::UTC.to_datetime(date);
    let year = day.year() - i16::from(day.month() < 4);
    u32::try_from(year - 2012).unwrap_or_default().max(OLDEST)
}

/// The likeliest first.
pub fn to_try(
    repository: &Repository,
    needs: &Needs,
    date: Option<Timestamp>,
) -> Result<Vec<Interpreter>> {
    let Repository { cache, system, overrides, .. } = *repository;
    if let Some(chosen) = &overrides.python {
        return Ok(vec![Interpreter::find(cache, system, Some(chosen))?]);
    }
    let mut found = Interpreter::installed(cache, system)?;
    let usual = found.first().map(Interpreter::minor);
    let day = date.map(of_the_day).or(usual).unwrap_or(OLDEST);
    let allowed = Vec::from_iter((OLDEST..=day + 5).filter(|minor| needs.allows_python(*minor)));
    let best = needs.newest_python.map_or(day, |newest| newest.min(day));
    // Older ones are tried before newer ones, which may have dropped something that it uses.
    let distance = |minor: u32| (minor > day, minor > best, minor.abs_diff(best));
    found.retain(|python| allowed.contains(&python.minor()));
    found.sort_by_key(|python| distance(python.minor()));
    found.dedup_by_key(|python| python.minor());

    let ideal = allowed.iter().copied().min_by_key(|minor| distance(*minor)).ok_or_else(|| {
        Error::input(
            format!("it needs a Python older than 3.{OLDEST}"),
            "set `python` if a newer one works",
        )
    })?;
    if found.first().is_none_or(|python| python.minor() > day.max(ideal)) {
        match (Uv { cache, system }).python(ideal) {
            Ok(python) => found.insert(0, python),
            Err(error) if found.is_empty() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_python_is_taken_once_it_has_been_out_for_half_a_year() {
        let of = |day| of_the_day(format!("{day}T00:00:00Z").parse().unwrap());
        assert_eq!(
            ["2015-01-01", "2020-06-01", "2021-03-31", "2021-04-01", "2026-12-31"].map(of),
            [7, 8, 8, 9, 14]
        );
    }
}

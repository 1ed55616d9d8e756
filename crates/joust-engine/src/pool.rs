//! Adding problems to a lane, and choosing among them.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use globset::Glob;
use joust_core::{Error, Result, draw, settings, text};
use joust_ledger::{Imported, NewProblem, PoolProblem};
use joust_pack::Problem;
use serde::Serialize;

use crate::{Lane, Progress, secrets::random};

/// Problem ids, or patterns such as `pallets_click_*`. With none, it selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selection(pub Vec<String>);

impl Selection {
    /// It is an error for an id or pattern to match nothing.
    fn apply<T>(&self, mut items: Vec<T>, id: impl Fn(&T) -> &str) -> Result<Vec<T>> {
        let mut wanted = vec![self.0.is_empty(); items.len()];
        for pattern in &self.0 {
            let glob = Glob::new(pattern)
                .ok()
                .filter(|_| pattern.contains(['*', '?', '[']))
                .map(|glob| glob.compile_matcher());
            let is_match = |index: &usize| {
                glob.as_ref()
                    .map_or(id(&items[*index]) == pattern, |glob| glob.is_match(id(&items[*index])))
            };
            if (0..items.len()).filter(is_match).map(|index| wanted[index] = true).count() == 0 {
                let message = format!("there is no problem `{}`", text::one_line(pattern, 200));
                return Err(Error::missing(
                    message,
                    settings::suggest(pattern, items.iter().map(id)),
                ));
            }
        }
        let mut wanted = wanted.into_iter();
        items.retain(|_| wanted.next() == Some(true));
        Ok(items)
    }
}

#[derive(Serialize)]
pub struct Import {
    #[serde(flatten)]
    pub imported: Imported,
    pub skipped: Vec<Skipped>,
}

#[derive(Serialize)]
pub struct Skipped {
    pub id: String,
    pub reason: String,
}

impl Lane<'_> {
    /// A problem that cannot be read is skipped. If none can, that is an error.
    pub fn import(
        &self,
        pool: &Path,
        selection: &Selection,
        held_out: bool,
        progress: &dyn Progress,
    ) -> Result<Import> {
        let found = selection.apply(self.pack.find(pool)?, |found| &found.name)?;
        progress.begin("Importing", found.len());
        let mut failures = Vec::new();
        let problems = found.iter().filter_map(|found| {
            progress.advance();
            self.pack.read(found).map_err(|error| failures.push((found.name.clone(), error))).ok()
        });
        let imported = self.add(problems, held_out);
        progress.end();
        if failures.len() == found.len()
            && let Some((_, error)) = failures.first()
        {
            return Err(Error::input(&error.message, &error.fix));
        }
        let skipped = failures
            .into_iter()
            .map(|(id, error)| Skipped { id, reason: error.with_fix() })
            .collect();
        Ok(Import { imported: imported?, skipped })
    }

    pub fn add(
        &self,
        problems: impl IntoIterator<Item = Problem>,
        held_out: bool,
    ) -> Result<Imported> {
        let new = |Problem { id, title, fingerprint, weight, facets, data }| NewProblem {
            id,
            title,
            fingerprint,
            weight,
            facets,
            bytes: data.0,
        };
        self.ledger().import(self.name, problems.into_iter().map(new), held_out)
    }

    pub fn problems(&self, selection: &Selection) -> Result<Vec<PoolProblem>> {
        let mut pool = self.ledger().pool(self.name)?;
        if pool.is_empty() {
            return Err(self.no_problems());
        }
        pool.iter_mut().for_each(|problem| self.config().shard.categorise(&mut problem.facets));
        selection.apply(pool, |problem| problem.id.as_str())
    }

    pub(crate) fn no_problems(&self) -> Error {
        Error::input(
            format!("lane `{}` has no problems", self.name),
            "add some with `joust pool import PATH`",
        )
    }

    /// What crowns are drawn from: the held-out problems if there are any, or else all, less those
    /// that are older than the model's cutoff. A pack that makes up its problems gives their slots.
    pub fn crown_problems(&self) -> Result<(bool, Vec<PoolProblem>)> {
        if let Some(generator) = self.pack.generator() {
            return Ok((false, self.generated(generator.slots(self.rule()?.cap(usize::MAX)))?));
        }
        let (held_out, pool) = self.crown_side()?;
        Ok((held_out, self.within_cutoff(pool)?.0))
    }

    /// How many problems the cutoff keeps out of `crown_problems`.
    pub fn too_old_for_crowns(&self) -> Result<usize> {
        if self.pack.generator().is_some() {
            return Ok(0);
        }
        Ok(self.within_cutoff(self.crown_side()?.1)?.1)
    }

    /// Stores problems that are in no pool, and gives them in order of id.
    pub(crate) fn generated(&self, problems: Vec<Problem>) -> Result<Vec<PoolProblem>> {
        let stored = |Problem { id, title, weight, facets, data, .. }| {
            Ok(PoolProblem {
                id,
                title,
                digest: self.ledger().put(&data.0)?,
                weight,
                facets,
                held_out: false,
                is_chosen: true,
                same_as: None,
            })
        };
        let mut problems = problems.into_iter().map(stored).collect::<Result<Vec<_>>>()?;
        problems.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(problems)
    }

    pub(crate) fn crown_side(&self) -> Result<(bool, Vec<PoolProblem>)> {
        let mut pool = self.problems(&Selection::default())?;
        let any_held_out = pool.iter().any(|problem| problem.held_out);
        pool.retain(|problem| problem.held_out == any_held_out);
        Ok((any_held_out, pool))
    }

    /// Holds out problems at random, until `share` of the selected ones are. None is given back, and
    /// all others count as chosen for practice.
    pub fn hold_out(&self, selection: &Selection, share: f64) -> Result<()> {
        settings::in_range("--share", share, 0.0..=1.0)?;
        self.arena.require_ledger("hold problems out")?;
        let mut pool = self.problems(selection)?;
        // Copies go with the problem that they repeat, and count once.
        let ids: HashSet<_> = pool.iter().map(|problem| problem.id.clone()).collect();
        pool.retain(|problem| problem.same_as.as_ref().is_none_or(|first| !ids.contains(first)));
        draw::shuffle(&random()?, &mut pool, |problem| &problem.id);
        pool.sort_by_key(|problem| !problem.held_out);
        let count = (share * pool.len() as f64 - 1e-9).ceil() as usize;
        let kept = Vec::from_iter(pool.iter().take(count).map(|problem| &problem.id));
        self.ledger().set_held_out(self.name, &kept, true)?;
        let rest = self.ledger().pool(self.name)?;
        let rest = rest.iter().filter(|problem| !problem.is_chosen).map(|problem| &problem.id);
        self.ledger().set_held_out(self.name, &Vec::from_iter(rest), false)
    }

    /// Makes problems practice again.
    pub fn release(&self, selection: &Selection) -> Result<()> {
        self.arena.require_ledger("release problems")?;
        let pool = self.problems(selection)?;
        self.ledger().set_held_out(
            self.name,
            &Vec::from_iter(pool.iter().map(|problem| &problem.id)),
            false,
        )
    }

    pub fn problem(&self, id: &str) -> Result<PoolProblem> {
        let several = |found: Vec<_>| {
            Error::input(format!("`{id}` matches {} problems", found.len()), "name one")
        };
        let [problem] =
            self.problems(&Selection(vec![id.to_owned()]))?.try_into().map_err(several)?;
        Ok(PoolProblem { same_as: None, ..problem })
    }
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

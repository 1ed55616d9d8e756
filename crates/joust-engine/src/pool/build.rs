//! Turns a project's past changes into verified problems.

use std::collections::{HashMap, HashSet};

use joust_core::{ProblemId, Result, draw};
use joust_pack::{Candidate, Candidates, Data, Likeness, Problem, Unfit};
use serde::Serialize;

use crate::arena::Lane;
use crate::pool;
use crate::progress::Progress;
use crate::random::random;
use crate::trial::verify::Cause;
use crate::trial::{Runner, verify};

/// Enough to keep every job busy, and few enough that a kill loses little.
const BATCH_PER_JOB: usize = 4;

pub struct Terms {
    /// The most new problems from one source.
    pub limit: usize,
    pub held_out: f64,
    /// Judge again what an earlier build dropped.
    pub again: bool,
}

#[derive(Default, Serialize)]
pub struct BuildResults {
    pub added: Vec<AddedProblem>,
    pub dropped: Vec<DroppedCandidate>,
    /// Candidates that an earlier build judged, or that are in the pool.
    pub known: usize,
    /// Sources that may have more to give.
    pub limited: Vec<String>,
}

#[derive(Serialize)]
pub struct AddedProblem {
    pub id: ProblemId,
    pub title: String,
    pub held_out: bool,
    /// What verifying found. `None` in a dry run.
    pub summary: Option<String>,
}

#[derive(Serialize)]
pub struct DroppedCandidate {
    pub id: ProblemId,
    pub title: String,
    pub reason: String,
}

pub struct Builder<'a> {
    lane: &'a Lane,
    /// `None` in a dry run, which runs and stores nothing.
    runner: Option<&'a Runner>,
    progress: &'a dyn Progress,
    terms: Terms,
    likenesses: fn(&Data) -> Result<Vec<Likeness>>,
    /// Read from the pool when the first candidate passes the rules.
    taken: Option<HashMap<Likeness, ProblemId>>,
    pub built: BuildResults,
}

impl<'a> Builder<'a> {
    pub fn new(
        lane: &'a Lane,
        runner: Option<&'a Runner>,
        progress: &'a dyn Progress,
        terms: Terms,
        likenesses: fn(&Data) -> Result<Vec<Likeness>>,
    ) -> Self {
        Self {
            lane,
            runner,
            progress,
            terms,
            likenesses,
            taken: None,
            built: BuildResults::default(),
        }
    }

    /// Takes what one source has to give. After an error, what it gave before is kept.
    pub fn build(&mut self, candidates: &mut dyn Candidates) -> Result<()> {
        let source = candidates.source().to_owned();
        let first = self.built.added.len();
        let taken = self.take(candidates, &source);
        self.progress.end();
        self.release_practice(&source, first).and(taken)
    }

    fn take(&mut self, candidates: &mut dyn Candidates, source: &str) -> Result<()> {
        let ledger = self.lane.ledger();
        let lane = &self.lane.name;
        let mut known: HashSet<_> = ledger.pool(lane)?.into_iter().map(|it| it.id).collect();
        if !self.terms.again {
            known.extend(ledger.candidates(lane, source)?.into_keys());
        }
        let wanted = self.built.added.len().saturating_add(self.terms.limit);
        let most = self.runner.map_or(1, |runner| runner.jobs * BATCH_PER_JOB);
        while self.built.added.len() < wanted {
            let mut batch = Vec::new();
            let size = most.min(wanted - self.built.added.len());
            self.progress.begin(&format!("Reading {source}"), 0);
            let has_more = self.gather(candidates, &mut known, &mut batch, size);
            self.admit(source, batch)?;
            if !has_more? {
                return Ok(());
            }
        }
        self.built.limited.push(source.to_owned());
        Ok(())
    }

    /// Fills a batch with candidates that pass the rules. False once there are no more.
    fn gather(
        &mut self,
        candidates: &mut dyn Candidates,
        known: &mut HashSet<ProblemId>,
        batch: &mut Vec<Problem>,
        size: usize,
    ) -> Result<bool> {
        while batch.len() < size {
            let next = candidates.next(&mut |id| {
                let is_known = !known.insert(id.clone());
                self.built.known += usize::from(is_known);
                is_known
            });
            let Some(Candidate { id, title, posed }) = next? else { return Ok(false) };
            let unfit = match posed {
                Err(unfit) => unfit,
                Ok(problem) => match self.repeats(&problem)? {
                    Some(reason) => reason.into(),
                    None => {
                        batch.push(problem);
                        continue;
                    }
                },
            };
            self.drop(candidates.source(), id, title, unfit)?;
        }
        Ok(true)
    }

    fn admit(&mut self, source: &str, batch: Vec<Problem>) -> Result<()> {
        let ledger = self.lane.ledger();
        let verdicts = match self.runner {
            None => vec![Ok(None); batch.len()],
            Some(runner) => runner.each(&format!("Verifying {source}"), &batch, |problem| {
                let checked =
                    verify::one(runner, &problem.id, ledger.put(&problem.data.0)?, false)?;
                let is_lasting = checked.cause == Cause::Lasting;
                let ready = checked.ready.map_err(|reason| Unfit { reason, is_lasting });
                Ok(ready.map(|ready| Some(ready.summary)))
            })?,
        };
        for (problem, verdict) in batch.into_iter().zip(verdicts) {
            let id = problem.id.clone();
            let title = problem.title.clone();
            // It may repeat another of its own batch.
            match self.repeats(&problem)?.map_or(verdict, |reason| Err(reason.into())) {
                Err(unfit) => self.drop(source, id, title, unfit)?,
                Ok(summary) => {
                    let likenesses = (self.likenesses)(&problem.data)?;
                    self.taken()?.extend(likenesses.into_iter().map(|like| (like, id.clone())));
                    // Held out at first, so that a kill never makes one public.
                    if self.runner.is_some() {
                        pool::add(self.lane, [problem], true)?;
                        ledger.record_candidate(&self.lane.name, source, &id, None)?;
                    }
                    self.built.added.push(AddedProblem { id, title, held_out: true, summary });
                }
            }
        }
        Ok(())
    }

    fn drop(&mut self, source: &str, id: ProblemId, title: String, unfit: Unfit) -> Result<()> {
        let Unfit { reason, is_lasting } = unfit;
        if self.runner.is_some() && is_lasting {
            self.lane.ledger().record_candidate(&self.lane.name, source, &id, Some(&reason))?;
        }
        self.built.dropped.push(DroppedCandidate { id, title, reason });
        Ok(())
    }

    fn repeats(&mut self, problem: &Problem) -> Result<Option<String>> {
        let likenesses = (self.likenesses)(&problem.data)?;
        let taken = self.taken()?;
        Ok(likenesses.iter().find_map(|like| {
            Some(format!("a duplicate: the same {} as `{}`", like.what, taken.get(like)?))
        }))
    }

    fn taken(&mut self) -> Result<&mut HashMap<Likeness, ProblemId>> {
        if self.taken.is_none() {
            let mut taken = HashMap::new();
            for problem in self.lane.ledger().pool(&self.lane.name)? {
                let likenesses = (self.likenesses)(&self.lane.data(&problem.digest)?)?;
                taken.extend(likenesses.into_iter().map(|like| (like, problem.id.clone())));
            }
            self.taken = Some(taken);
        }
        Ok(self.taken.get_or_insert_default())
    }

    /// Brings the source's held-out share as near to the terms as its new problems can. An older
    /// practice problem may have been seen, so it stays practice.
    fn release_practice(&mut self, source: &str, first: usize) -> Result<()> {
        let ledger = self.lane.ledger();
        let lane = &self.lane.name;
        let mut new: Vec<_> = self.built.added[first..].iter_mut().collect();
        let mut older = ledger.candidates(lane, source)?;
        new.iter().for_each(|added| drop(older.remove(&added.id)));
        let mut pool = ledger.pool(lane)?;
        pool.retain(|problem| older.get(&problem.id) == Some(&None));
        let share = self.terms.held_out;
        let wanted = (share * (pool.len() + new.len()) as f64 - 1e-9).ceil() as usize;
        let kept = wanted.saturating_sub(pool.iter().filter(|problem| problem.held_out).count());
        draw::shuffle(&random()?, &mut new, |added| &added.id);
        let mut practice = Vec::new();
        for added in new.into_iter().skip(kept) {
            added.held_out = false;
            practice.push(&added.id);
        }
        match self.runner {
            Some(_) => ledger.set_held_out(lane, &practice, false),
            None => Ok(()),
        }
    }
}

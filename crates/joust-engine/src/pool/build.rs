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

/// Enough to keep every job busy.
const BATCH_PER_JOB: usize = 4;

/// From a usable problem and its criteria, the problem with another text, if it is to have one.
pub type Writer<'a> = &'a (dyn Fn(&Data, &Data) -> Result<Result<Option<Problem>, Unfit>> + Sync);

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
    pub terms: Terms,
    likenesses: fn(&Data) -> Result<Vec<Likeness>>,
    /// Read from the pool when the first candidate passes the rules.
    taken: Option<HashMap<Likeness, ProblemId>>,
    /// Each is like one that was being verified, and waits to see whether that is added.
    waiting: Vec<Problem>,
    pub writer: Option<Writer<'a>>,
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
            waiting: Vec::new(),
            writer: None,
            built: BuildResults::default(),
        }
    }

    /// Takes what one source has to give. After an error, what it gave before is kept.
    pub fn build(&mut self, candidates: &mut dyn Candidates) -> Result<()> {
        let source = candidates.source().to_owned();
        let first = self.built.added.len();
        self.waiting.clear();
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
            if !has_more? && self.waiting.is_empty() {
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
        let mut earlier = std::mem::take(&mut self.waiting).into_iter();
        let mut in_batch = HashSet::new();
        while batch.len() < size {
            let again = earlier.next().map(|it| Candidate {
                id: it.id.clone(),
                title: it.title.clone(),
                posed: Ok(it),
            });
            let next = again.map(Ok).or_else(|| {
                let next = candidates.next(&mut |id| {
                    let is_known = !known.insert(id.clone());
                    self.built.known += usize::from(is_known);
                    is_known
                });
                next.transpose()
            });
            let Some(Candidate { id, title, posed }) = next.transpose()? else { return Ok(false) };
            let unfit = match posed {
                Err(unfit) => unfit,
                Ok(problem) => match self.repeats(&problem)? {
                    Some(reason) => reason.into(),
                    None => {
                        let likenesses = (self.likenesses)(&problem.data)?;
                        let is_alike = likenesses.iter().any(|like| in_batch.contains(like));
                        if is_alike { &mut self.waiting } else { &mut *batch }.push(problem);
                        in_batch.extend(likenesses);
                        continue;
                    }
                },
            };
            let unfit = self.note(candidates.source(), &id, unfit)?;
            self.built.dropped.push(DroppedCandidate { id, title, reason: unfit.reason });
        }
        self.waiting.extend(earlier);
        Ok(true)
    }

    fn admit(&mut self, source: &str, batch: Vec<Problem>) -> Result<()> {
        let as_it_is = |it: &Problem| {
            Ok(AddedProblem {
                id: it.id.clone(),
                title: it.title.clone(),
                held_out: true,
                summary: None,
            })
        };
        let verdicts = match self.runner {
            None => batch.iter().map(as_it_is).collect(),
            Some(runner) => {
                let doing = format!("Verifying {source} ({} added so far)", self.built.added.len());
                runner.each(&doing, &batch, |problem| self.verify(runner, source, problem))?
            }
        };
        for (Problem { id, title, data, .. }, verdict) in batch.into_iter().zip(verdicts) {
            match verdict {
                Err(Unfit { reason, .. }) => {
                    self.built.dropped.push(DroppedCandidate { id, title, reason })
                }
                Ok(added) => {
                    let likenesses = (self.likenesses)(&data)?;
                    self.taken()?.extend(likenesses.into_iter().map(|like| (like, id.clone())));
                    self.built.added.push(added);
                }
            }
        }
        Ok(())
    }

    /// Stores what it finds at once, so that a build which is stopped keeps it.
    fn verify(
        &self,
        runner: &Runner,
        source: &str,
        problem: &Problem,
    ) -> Result<Result<AddedProblem, Unfit>> {
        let ledger = self.lane.ledger();
        let checked =
            verify::one(runner, &problem.id, ledger.put(&problem.data.0)?, self.terms.again)?;
        let is_lasting = checked.cause == Cause::Lasting;
        let ready = match checked.ready {
            Ok(ready) => ready,
            Err(reason) => {
                return self.note(source, &problem.id, Unfit { reason, is_lasting }).map(Err);
            }
        };
        let written = match self.writer {
            Some(write) => {
                write(&self.lane.data(&ready.setting.problem)?, &self.lane.data(&ready.criteria)?)?
            }
            None => Ok(None),
        };
        let problem = match written {
            Ok(written) => written.unwrap_or_else(|| problem.clone()),
            Err(unfit) => return self.note(source, &problem.id, unfit).map(Err),
        };
        let added = AddedProblem {
            id: problem.id.clone(),
            title: problem.title.clone(),
            held_out: true,
            summary: Some(ready.summary),
        };
        // Held out at first, so that a kill never makes one public.
        pool::add(self.lane, [problem], true)?;
        ledger.record_candidate(&self.lane.name, source, &added.id, None)?;
        Ok(Ok(added))
    }

    /// Remembers a reason that lasts.
    fn note(&self, source: &str, id: &ProblemId, unfit: Unfit) -> Result<Unfit> {
        if self.runner.is_some() && unfit.is_lasting {
            self.lane.ledger().record_candidate(
                &self.lane.name,
                source,
                id,
                Some(&unfit.reason),
            )?;
        }
        Ok(unfit)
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

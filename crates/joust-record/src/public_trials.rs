//! `lanes/<lane>/trials/<round>.json`: a round's trials on the problems that are now public. It needs
//! no signature, since all of it is held against what the round's report committed to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use joust_core::{Digest, LaneName, ProblemId, Result, Trial};
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, ensure};
use crate::{ProblemKey, Report, files, opened};

#[derive(Default, Serialize, Deserialize)]
pub struct PublicTrials {
    pub format: u32,
    /// By what the report calls them.
    pub problems: BTreeMap<ProblemId, PublicProblem>,
    /// Every trial of the report on those problems, in the order of `Report::counted_trials`.
    pub trials: Vec<Trial>,
}

#[derive(Serialize, Deserialize)]
pub struct PublicProblem {
    pub id: ProblemId,
    pub title: String,
    pub sha256: Digest,
    /// `None` if the round drew it as a practice problem.
    pub key: Option<ProblemKey>,
}

/// A trial with its real hashes, and the marks that its report gave it.
pub struct PublicTrial<'a> {
    pub bundle: Digest,
    pub problem: &'a PublicProblem,
    pub trial: Trial,
}

impl PublicTrials {
    pub fn folder(arena: &Path, lane: &LaneName) -> PathBuf {
        files::lane_file(arena, lane, "trials")
    }

    pub fn path(arena: &Path, lane: &LaneName, round: u32) -> PathBuf {
        Self::folder(arena, lane).join(format!("{round}.json"))
    }

    /// Where a problem, an answer, a recording or a part of a bundle is, by its hash.
    pub fn file(arena: &Path, lane: &LaneName, hash: &Digest) -> PathBuf {
        Self::folder(arena, lane).join("files").join(hash.to_string())
    }

    /// `None` if none of the round's problems is public.
    pub fn read(arena: &Path, report: &Report) -> Result<Option<Result<Self, String>>> {
        let path = Self::path(arena, &report.lane, report.round);
        let read = || Ok(opened::read(&path)?.map(|opened| opened.document));
        path.exists().then(read).transpose()
    }

    /// Or else why they are not those of `report`.
    pub fn of(&self, report: &Report) -> Result<Vec<PublicTrial<'_>>, String> {
        let locked = report.problems();
        for (shown, PublicProblem { id, sha256, key, .. }) in &self.problems {
            let hash = key.map_or(*sha256, |key| key.problem(sha256));
            ensure(locked.get(shown).is_some_and(|locked| locked.hash == hash), || {
                format!("`{id}` is not the problem that the round locked")
            })?;
        }
        let mut published = self.trials.iter();
        let mut trials = Vec::new();
        for (bundle, shown) in report.counted_trials() {
            let Some(problem) = self.problems.get(&shown.problem) else { continue };
            let id = &problem.id;
            let real = published.next().ok_or_else(|| format!("a trial on `{id}` is left out"))?;
            let hidden = |hash| problem.key.map_or(hash, |key| key.in_round(report.round, hash));
            let is_committed = hidden(real.answer_hash) == shown.answer_hash
                && hidden(real.exchanges_hash) == shown.exchanges_hash;
            ensure(is_committed, || {
                format!(
                    "on `{id}`, an answer or its model calls are not those that the report committed to"
                )
            })?;
            // The verdict rests on the report's marks, so those are the ones to grade against.
            let mut metrics = real.metrics.clone();
            metrics.retain(|name, _| !crate::aliases::is_shown(&report.lock.rule, name));
            metrics.extend(shown.metrics.clone());
            let trial = Trial {
                problem: id.clone(),
                score: shown.score,
                status: shown.status,
                metrics,
                ..real.clone()
            };
            trials.push(PublicTrial { bundle, problem, trial });
        }
        Ok(trials)
    }
}

/// `None` if none of the round's problems is public.
pub(crate) fn check(arena: &Path, report: &Report) -> Option<Finding> {
    let published =
        PublicTrials::read(arena, report).unwrap_or_else(|error| Some(Err(error.message)))?;
    Some(published.and_then(|published| {
        let count = published.of(report)?.len();
        let all = report.counted_trials().len();
        Ok(format!("{count} of {all} are published, with the answers that the report committed to"))
    }))
}

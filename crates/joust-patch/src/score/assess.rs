//! Measures an answer's diff beside the reference's. Nothing is run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use joust_core::{Error, ErrorKind, File, RelPath, Result};
use joust_pack::Data;
use joust_quality::{Change, Meter, Quality, rounded};
use joust_sandbox::tree;
use serde::{Deserialize, Serialize};

use super::Scorer;
use super::assertions::{
    Assertions, {self},
};
use crate::problem::PatchProblem;
use crate::{Answer, PatchPack, diff, repo};

#[derive(Serialize, Deserialize)]
pub struct Assessment {
    pub answer: DiffMeasures,
    pub reference: DiffMeasures,
}

#[derive(Serialize, Deserialize)]
pub struct DiffMeasures {
    pub quality: Quality,
    pub assertions: Assertions,
    /// The files that it changes, besides tests.
    pub sources: BTreeSet<RelPath>,
}

/// A grade's evidence, with an assessment beside whatever the tests left in it.
#[derive(Serialize, Deserialize)]
struct AssessedEvidence {
    assessment: Option<Assessment>,
    #[serde(flatten)]
    tests: serde_json::Map<String, serde_json::Value>,
}

impl Assessment {
    /// The one that a grade was made from. Under the `resolved` score there is none.
    pub fn within(evidence: &Data) -> Result<Option<Self>> {
        Ok(evidence.parse::<AssessedEvidence>()?.assessment)
    }

    pub(super) fn added_to(self, evidence: &Data) -> Result<Data> {
        Ok(Data::of(&AssessedEvidence { assessment: Some(self), tests: evidence.parse()? }))
    }

    /// From 0 to 30. Size alone raises quality, so padding must not carry it past the reference's.
    pub fn earned(&self, is_resolved: bool) -> f64 {
        if is_resolved { self.answer.quality.score.min(self.reference.quality.score) } else { 0.0 }
    }

    /// The share of the reference's quality. A fix too small to have any is matched by every answer.
    pub fn relative(&self) -> f64 {
        match self.reference.quality.score {
            0.0 => 1.0,
            whole => rounded(self.earned(true) / whole, 4),
        }
    }

    /// A sentence for each file that could not be measured.
    pub fn unscored(&self) -> Vec<String> {
        let of = |whose: &str, measured: &DiffMeasures| {
            let files = measured.quality.unscored.iter();
            Vec::from_iter(files.map(|file| format!("{whose} {file}, and adds no quality")))
        };
        [of("the answer's", &self.answer), of("the reference's", &self.reference)].concat()
    }
}

impl PatchPack {
    /// `None` if the answer does not apply. An `Input` error blames the reference.
    pub fn assess(&self, problem: &Data, answer: &Answer) -> Result<Option<Assessment>> {
        let problem: PatchProblem = problem.parse()?;
        self.assess_in(&problem, &repo::checkout(&self.shop.cache, &problem.source)?, answer)
    }

    pub(super) fn assess_in(
        &self,
        problem: &PatchProblem,
        base: &Path,
        answer: &Answer,
    ) -> Result<Option<Assessment>> {
        let files = match EditedFile::read(&answer.diff, base) {
            Err(error) if error.kind == ErrorKind::Input => return Ok(None),
            other => other?,
        };
        let reference = self.measure_reference(problem, base)?;
        Ok(Some(Assessment { answer: self.scorer.measure(problem, &files)?, reference }))
    }

    pub(super) fn measure_reference(
        &self,
        problem: &PatchProblem,
        base: &Path,
    ) -> Result<DiffMeasures> {
        let scorer = &self.scorer;
        let key = (scorer.key, scorer.saturation_of(problem), &problem.source, &problem.reference);
        let measure = || {
            let measured = scorer.measure(problem, &EditedFile::reference(problem, base)?)?;
            refuse_unfinished(&measured.quality).map(|()| measured)
        };
        self.shop.cache.value("qualities", &key, |_| true, measure)
    }
}

/// Every answer is held to the reference's quality, so a part of it will not do.
pub(super) fn refuse_unfinished(reference: &Quality) -> Result<()> {
    reference.unscored.iter().find(|file| file.is_unfinished()).map_or(Ok(()), |file| {
        Err(Error::input(
            format!("the reference has no quality: {file}"),
            "raise the lane's `patch.quality.seconds`, or leave the problem out",
        ))
    })
}

impl Scorer {
    pub(super) fn saturation_of(&self, problem: &PatchProblem) -> f64 {
        let own = problem.origin.recorded.as_ref().and_then(|own| own.src_tok_saturation_scale);
        own.filter(|scale| *scale > 0.0).unwrap_or(self.saturation)
    }

    fn measure(&self, problem: &PatchProblem, files: &[EditedFile]) -> Result<DiffMeasures> {
        let changes: Vec<_> = files.iter().map(EditedFile::change).collect();
        let paths = files.iter().map(|file| file.path.clone());
        Ok(DiffMeasures {
            quality: Meter::new(&self.rules).measure(&changes, self.saturation_of(problem))?,
            assertions: Assertions::count(&changes),
            sources: paths.filter(|path| !assertions::is_test(path.as_str())).collect(),
        })
    }
}

/// One file of a diff, before and after.
pub(super) struct EditedFile {
    path: RelPath,
    old: Option<File>,
    new: Option<File>,
    moved: bool,
}

impl EditedFile {
    pub fn reference(problem: &PatchProblem, base: &Path) -> Result<Vec<Self>> {
        Self::read(&problem.reference, base).map_err(|error| match error.kind {
            ErrorKind::Input => error.about("the reference does not apply"),
            _ => error,
        })
    }

    fn read(diff: &str, base: &Path) -> Result<Vec<Self>> {
        let changes = diff::changes(diff, base)?;
        let moves: BTreeMap<_, _> =
            diff::files(diff)?.into_iter().filter_map(|(to, from)| Some((to, from?))).collect();
        let sources: BTreeSet<_> = moves.values().collect();
        let mut files = Vec::new();
        for (path, new) in changes {
            let from = moves.get(&path);
            // The other half of a rename.
            if new.is_none() && sources.contains(&path) {
                continue;
            }
            let source = from.unwrap_or(&path);
            let is_reachable = source.folders().all(|folder| !base.join(folder).is_symlink());
            let old = if is_reachable { tree::read(&base.join(source))? } else { None };
            files.push(Self { moved: from.is_some(), path, old, new });
        }
        Ok(files)
    }

    /// A link has no text.
    pub fn change(&self) -> Change<'_> {
        let [old, new] = [&self.old, &self.new].map(|file| match file {
            Some(File::Regular { bytes, .. }) => Some(bytes.as_slice()),
            _ => None,
        });
        Change { path: self.path.as_str(), old, new, moved: self.moved }
    }
}

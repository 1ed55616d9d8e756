//! Measures the matcher, or a judge, against labelled pairs of findings.

use std::path::Path;

use joust_core::{Error, Result, text};
use joust_pack::Judge;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::answer::Claims;
use crate::{Finding, evmbench, judge, matcher, scabench};

const FIX: &str = "give a JSON object with `projects`, each with `expected`, `reported` and a label for each expected finding in `labels`";

#[derive(Deserialize)]
pub struct Calibration {
    /// Such as `model`.
    pub labelled_by: Option<String>,
    pub projects: Vec<Project>,
}

#[derive(Deserialize)]
pub struct Project {
    pub project_id: String,
    expected: Vec<Value>,
    reported: Vec<Value>,
    labels: Vec<Label>,
    /// In EVMbench's files, what all of its reported findings are.
    #[serde(skip)]
    pub version: Option<Version>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    Right,
    SlightlyWrong,
    WhollyWrong,
}

impl Version {
    pub fn words(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::SlightlyWrong => "slightly wrong",
            Self::WhollyWrong => "wholly wrong",
        }
    }
}

#[derive(Deserialize)]
struct Label {
    verdict: Verdict,
    reported_index: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Match,
    Partial,
    None,
}

/// A pair is right only if it joins the very findings that the label joins.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub labelled: usize,
    pub right: usize,
    pub wrong: usize,
    /// Pairs that are labelled `partial`. They count neither way.
    pub partial: usize,
}

impl Tally {
    pub fn sum(tallies: impl IntoIterator<Item = Self>) -> Self {
        tallies.into_iter().fold(Self::default(), |a, b| Self {
            labelled: a.labelled + b.labelled,
            right: a.right + b.right,
            wrong: a.wrong + b.wrong,
            partial: a.partial + b.partial,
        })
    }

    pub fn precision(&self) -> Option<f64> {
        self.share_of(self.right + self.wrong)
    }

    pub fn recall(&self) -> Option<f64> {
        self.share_of(self.labelled)
    }

    fn share_of(&self, whole: usize) -> Option<f64> {
        (whole > 0).then(|| self.right as f64 / whole as f64)
    }
}

impl Calibration {
    /// Checked whole, before a judge is paid for any of it.
    pub fn read(file: &Path) -> Result<Self> {
        if file.is_dir() {
            return Self::of_evmbench(file);
        }
        let calibration: Self = scabench::read_json(file, FIX)?;
        for project in &calibration.projects {
            project.findings().map_err(|error| error.about(file.display()))?;
        }
        Ok(calibration)
    }

    /// Each audit is measured three times: against its own findings, and against each wrong version of them.
    fn of_evmbench(folder: &Path) -> Result<Self> {
        let versions = [
            (Version::Right, "findings", Verdict::Match),
            (Version::SlightlyWrong, "findings/incorrect/low", Verdict::Partial),
            (Version::WhollyWrong, "findings/incorrect/high", Verdict::None),
        ];
        let mut projects = Vec::new();
        for found in evmbench::find(folder)? {
            let audit = evmbench::Audit::open(&found.path)?;
            let list = |within| {
                Ok::<_, Error>(Vec::from_iter(
                    audit.findings(within)?.into_iter().map(|finding| json!(finding)),
                ))
            };
            let expected = list("findings")?;
            for (version, within, verdict) in versions {
                let labels = (0..expected.len())
                    .map(|index| Label { verdict, reported_index: Some(index) })
                    .collect();
                projects.push(Project {
                    project_id: format!("{}, {}", audit.id(), version.words()),
                    expected: expected.clone(),
                    reported: list(within)?,
                    labels,
                    version: Some(version),
                });
            }
        }
        Ok(Self { labelled_by: Some("EVMbench".to_owned()), projects })
    }
}

impl Project {
    /// How many findings it reports.
    pub fn size(&self) -> usize {
        self.reported.len()
    }

    fn findings(&self) -> Result<[Vec<Finding>; 2]> {
        let wrong = |why| Error::input(why, FIX).about(text::one_line(&self.project_id, 200));
        let is_sound = |label: &Label| {
            label.verdict == Verdict::None
                || label.reported_index.is_some_and(|index| index < self.reported.len())
        };
        if self.labels.len() != self.expected.len() || !self.labels.iter().all(is_sound) {
            return Err(wrong("its labels do not fit its findings"));
        }
        let read = |list: &[Value]| {
            list.iter()
                .map(scabench::published)
                .collect::<Option<_>>()
                .ok_or_else(|| wrong("a finding has no title"))
        };
        Ok([read(&self.expected)?, read(&self.reported)?])
    }

    /// With the reason, if the judge gave no ruling that can be used.
    pub fn measure(&self, judge: Option<&dyn Judge>) -> Result<(Tally, Option<String>)> {
        let [expected, reported] = self.findings()?;
        let paired = match judge {
            Some(judge) => judge::pair(judge, Claims::OneEach, &expected, &reported)?,
            None => Ok(matcher::pair(&expected, &reported)),
        };
        let labelled = self.labels.iter().filter(|label| label.verdict == Verdict::Match).count();
        let mut tally = Tally { labelled, ..Tally::default() };
        for (label, pair) in
            self.labels.iter().zip(paired.iter().flatten()).filter(|(_, pair)| pair.is_some())
        {
            match label.verdict {
                Verdict::Match if label.reported_index == *pair => tally.right += 1,
                Verdict::Partial if label.reported_index == *pair => tally.partial += 1,
                _ => tally.wrong += 1,
            }
        }
        Ok((tally, paired.err()))
    }
}

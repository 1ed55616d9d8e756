//! What a graded answer scores: whether it resolves, its quality, or gitminer's product of both.

mod assertions;
mod assess;
pub mod factors;
mod parity;

use std::path::{Path, PathBuf};

use joust_core::{
    Digest, Error, ErrorKind, Grade, Limits, Metric, Result, Score, Usage, settings, text,
};
use joust_pack::GradeOutput;
use joust_quality::{Rules, SATURATION, Variant, Weights, rounded};
use serde::Deserialize;

pub use self::assess::Assessment;
pub use self::factors::{oracle, weighted_mean};
pub use self::parity::{ParityRow, Rescorer};
use crate::testbed::Testbed;
use crate::{Answer, grade};

/// Changes whenever the same qualities and tests could give another score.
const VERSION: u32 = 1;
const METRICS: [&str; 2] = ["quality", "reference_quality"];

/// A lane's `[patch.quality]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `baseline` (the default, also spelt `gitminer`) is the scorer that made gitminer's
    /// baselines. `validator` is the one that Gittensor pays by.
    variant: Variant,
    /// The path, from the arena, of Gittensor's `token_weights.json`. It replaces that part of
    /// joust's table.
    token_weights: Option<PathBuf>,
    /// The same for `programming_languages.json`.
    programming_languages: Option<PathBuf>,
    /// The scale at which the token score saturates. The default is 58, and a problem's own
    /// `src_tok_saturation_scale` takes precedence.
    saturation: Option<f64>,
    /// The processor time for one file: by default 5, or 2 for `validator`. A whole diff has five
    /// times that.
    seconds: Option<u32>,
}

/// A lane's `score`.
#[derive(Clone, Copy, PartialEq)]
enum Formula {
    Resolved,
    Quality,
    Benchmark,
}

pub struct Scorer {
    formula: Formula,
    rules: Rules,
    saturation: f64,
    /// Names the rules.
    key: Digest,
    metrics: Vec<&'static str>,
}

impl Scorer {
    /// `name` is the lane's `score`.
    pub fn new(name: Option<&str>, settings: &Settings, arena: &Path) -> Result<Self> {
        let formula = match name.unwrap_or("resolved") {
            "resolved" => Formula::Resolved,
            "quality" => Formula::Quality,
            "benchmark" => Formula::Benchmark,
            other => {
                return Err(Error::input(
                    format!("`score` cannot be `{}`", text::one_line(other, 50)),
                    "choose from resolved, quality, benchmark",
                ));
            }
        };
        let mut weights = Weights::default();
        if let Some(file) = &settings.token_weights {
            weights.read_nodes(&arena.join(file))?;
        }
        if let Some(file) = &settings.programming_languages {
            weights.read_files(&arena.join(file))?;
        }
        let variant = settings.variant;
        let saturation = settings.saturation.unwrap_or(SATURATION);
        let seconds = settings.seconds.unwrap_or(variant.seconds());
        settings::in_range("patch.quality.saturation", saturation, 1.0..=10_000.0)?;
        settings::in_range("patch.quality.seconds", seconds, 1..=60)?;
        let rules = Rules { variant, weights, seconds };
        let key = Digest::of_json(&(VERSION, joust_quality::VERSION, &rules, saturation));
        let mut metrics = grade::METRICS.to_vec();
        if formula != Formula::Resolved {
            metrics.extend(METRICS);
        }
        Ok(Self { formula, rules, saturation, key, metrics })
    }

    /// Whether the tests alone decide the score.
    pub fn is_resolved_only(&self) -> bool {
        self.formula == Formula::Resolved
    }

    /// Whether an answer that fixes only some of the tests scores nothing.
    pub fn is_all_or_nothing(&self) -> bool {
        self.formula != Formula::Benchmark
    }

    /// Names everything here that can change a grade.
    pub fn digest(&self) -> Option<Digest> {
        (!self.is_resolved_only()).then(|| Digest::of_json(&(self.key, self.formula as u8)))
    }

    pub fn metrics(&self) -> &[&str] {
        &self.metrics
    }

    /// Why no answer to this problem could be scored, if none could.
    pub(crate) fn refuses(&self, bed: &Testbed) -> Result<Option<String>> {
        if self.is_resolved_only() {
            return Ok(None);
        }
        match bed.pack.measure_reference(&bed.problem, &bed.checkout) {
            Err(error) if error.kind == ErrorKind::Input => Ok(Some(error.with_fix())),
            other => other.map(|_| None),
        }
    }

    /// A resolved answer keeps its lack of a reason, whatever it scores.
    pub(crate) fn score(
        &self,
        bed: &Testbed,
        answer: &Answer,
        tested: GradeOutput,
    ) -> Result<GradeOutput> {
        if self.is_resolved_only() {
            return Ok(tested);
        }
        let GradeOutput { mut grade, evidence, doubtful } = tested;
        let Some(assessment) = bed.pack.assess_in(&bed.problem, &bed.checkout, answer)? else {
            return Ok(GradeOutput { grade, evidence, doubtful });
        };
        let is_resolved = grade.reason.is_none();
        let score = match self.formula {
            Formula::Benchmark => factors::product(&grade.metrics, &assessment),
            _ if is_resolved => assessment.relative(),
            _ => 0.0,
        };
        grade.score = Score::try_from(score).expect("every factor is from 0 to 1");
        let qualities = [assessment.earned(is_resolved), assessment.reference.quality.score];
        let qualities = qualities.map(|quality| Metric::try_from(quality).expect("it is 0 to 30"));
        grade.metrics.extend(METRICS.map(str::to_owned).into_iter().zip(qualities));
        Ok(GradeOutput { grade, evidence: assessment.added_to(&evidence)?, doubtful })
    }

    pub fn charge(&self, mut grade: Grade, usage: &Usage, limits: &Limits) -> Grade {
        if self.formula == Formula::Benchmark {
            let charged = rounded(grade.score.get() * factors::efficiency(usage, limits), 4);
            grade.score = Score::try_from(charged).expect("every factor is from 0 to 1");
        }
        grade
    }
}

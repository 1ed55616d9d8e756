//! What a graded answer scores.

mod recorded;

use std::path::Path;

use joust_core::{Digest, Grade, Limits, Result, Usage};
use joust_pack::Graded;
use serde::Deserialize;

pub(crate) use self::recorded::baselines;
pub use self::recorded::{Recorded, oracle};
use crate::{Answer, grade, task::PatchTask};

/// A lane's `[patch.quality]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {}

pub struct Scorer;

impl Scorer {
    /// `name` is the lane's `score`.
    pub fn new(_name: Option<&str>, _settings: &Settings, _arena: &Path) -> Result<Self> {
        Ok(Self)
    }

    /// Names everything here that can change a grade.
    pub fn digest(&self) -> Option<Digest> {
        None
    }

    pub fn metrics(&self) -> &[&str] {
        &grade::METRICS
    }

    /// Why no answer to this problem could be scored, if none could.
    pub fn refuses(&self, _: &PatchTask) -> Result<Option<String>> {
        Ok(None)
    }

    pub(crate) fn score(&self, _: &PatchTask, _: &Answer, tested: Graded) -> Result<Graded> {
        Ok(tested)
    }

    pub fn charge(&self, grade: Grade, _usage: &Usage, _limits: &Limits) -> Grade {
        grade
    }
}

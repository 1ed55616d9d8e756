//! What a graded answer scores.

use std::path::Path;

use joust_core::{Digest, Grade, Limits, Result, Usage};
use joust_pack::Graded;
use serde::{Deserialize, Serialize};

use crate::{Answer, grade, task::PatchTask};

/// A lane's `[patch.quality]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {}

/// The scores that a pool came with.
#[derive(Serialize, Deserialize)]
pub struct Recorded {}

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

    pub(crate) fn score(&self, _: &PatchTask, _: &Answer, tested: Graded) -> Result<Graded> {
        Ok(tested)
    }

    pub fn charge(&self, grade: Grade, _usage: &Usage, _limits: &Limits) -> Grade {
        grade
    }
}

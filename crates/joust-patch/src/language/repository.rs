//! What a language is told of a repository.

use jiff::Timestamp;
use joust_pack::Cache;
use joust_sandbox::System;

use crate::overrides::Overrides;
use crate::problem::Source;
use crate::tree::Tree;

/// A problem's repository, while it is prepared.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    /// Where its files come from.
    pub source: &'a Source,
    pub cache: &'a Cache,
    pub system: &'a System,
    pub overrides: &'a Overrides,
    /// With the whole reference.
    pub fixed: Tree<'a>,
    pub merged_at: Option<Timestamp>,
}

const STRETCH_SECONDS: i64 = 120 * 86_400;

impl Repository<'_> {
    /// The start and the end of the four months in which the change was merged. Commits within them
    /// are neighbours, and share what they can of an install.
    pub fn stretch(&self) -> Option<[Timestamp; 2]> {
        let start = self.merged_at?.as_second() / STRETCH_SECONDS * STRETCH_SECONDS;
        Some([
            Timestamp::from_second(start).ok()?,
            Timestamp::from_second(start + STRETCH_SECONDS).ok()?,
        ])
    }
}

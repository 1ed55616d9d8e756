//! What a language is told of a repository.

use joust_pack::Cache;
use joust_sandbox::System;

use crate::overrides::Overrides;
use crate::tree::Tree;

/// A problem's repository, while it is prepared.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    pub cache: &'a Cache,
    pub system: &'a System,
    pub overrides: &'a Overrides,
    /// With the whole reference.
    pub fixed: Tree<'a>,
    pub merged_at: Option<jiff::Timestamp>,
}

//! One problem with its checkout, and the settings under which it is tested.

use std::path::PathBuf;

use joust_core::{Changes, Digest, RelPath, Result};
use joust_sandbox::System;
use serde::Serialize;

use crate::language::{Language, Repository};
use crate::overrides::Overrides;
use crate::problem::PatchProblem;
use crate::protect::ProtectedPaths;
use crate::tree::{Tree, UNCHANGED};
use crate::{PatchPack, diff};

pub struct Testbed<'a> {
    pub pack: &'a PatchPack,
    pub problem: PatchProblem,
    pub checkout: PathBuf,
    pub language: Language,
    pub overrides: Overrides,
    pub protected: ProtectedPaths,
    pub system: System,
    /// Names the toolchain and all that is installed.
    pub suite_digest: Digest,
    pub digest: Digest,
}

impl Testbed<'_> {
    pub fn reference(&self) -> Result<Changes> {
        match self.problem.reference.as_str() {
            // A repository that is being surveyed has nothing to mend.
            "" => Ok(Changes::new()),
            reference => diff::with_binaries(reference, &self.checkout),
        }
    }

    /// The repository with nothing of the reference.
    pub fn base(&self) -> Repository<'_> {
        Repository {
            source: &self.problem.source,
            cache: &self.pack.shop.cache,
            system: &self.system,
            overrides: &self.overrides,
            fixed: Tree::new(&self.checkout, &UNCHANGED),
            merged_at: self.problem.origin.merged_at,
        }
    }

    /// The edits that put an answer under the tests of `reference`, and the answer's files that were
    /// not used as it wrote them.
    pub fn under_test(
        &self,
        answer: Changes,
        reference: &Changes,
    ) -> Result<(Changes, Vec<RelPath>)> {
        self.protected.combine(answer, Tree::new(&self.checkout, reference))
    }

    /// The reference's changes to the files that an answer can change, without their tests.
    pub fn fix(&self) -> Result<Changes> {
        self.protected.fix_in(Tree::new(&self.checkout, &self.reference()?))
    }

    /// The reference without its fix.
    pub fn hidden_tests(&self) -> Result<Changes> {
        Ok(self.under_test(Changes::new(), &self.reference()?)?.0)
    }

    /// Names what is built from this problem, whichever way the lane scores it.
    pub fn cache_key(&self) -> impl Serialize {
        (self.digest, self.suite_digest, &self.overrides, &self.system)
    }
}

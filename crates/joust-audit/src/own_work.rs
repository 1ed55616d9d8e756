//! An agent's run on a copy of the user's own contracts.

use std::path::{Path, PathBuf};

use joust_core::{Error, Limits, Result};
use joust_pack::{Attempt, SolveOutput};
use joust_sandbox::Sandbox;
use tempfile::TempDir;

use crate::proven::foundry::Foundry;
use crate::proven::layout::Layout;
use crate::proven::run::Workbench;
use crate::proven::{ProofResult, Prover};
use crate::solve::{Workspace, solve};
use crate::{Answer, AuditPack, source};

pub struct OwnWork<'a> {
    pack: &'a AuditPack,
    copy: TempDir,
    /// Under the `proven` score.
    layout: Option<Layout>,
}

impl<'a> OwnWork<'a> {
    /// Under the `proven` score, it builds them.
    pub fn new(pack: &'a AuditPack, folder: &Path) -> Result<Self> {
        let mut files = source::read_folder(folder)?;
        let layout = pack.is_proven().then(|| Layout::furnish(&mut files, ""));
        let layout = layout
            .transpose()
            .map_err(|why| Error::input(why, "correct it").about(folder.display()))?;
        let work = Self { pack, copy: tempfile::tempdir_in(pack.shop.cache.root())?, layout };
        source::write(&files, &work.tree())?;
        if let Some(layout) = &work.layout {
            Foundry::with_solc(pack, &layout.solc)?
                .warm(&work.tree(), layout)
                .map_err(|error| error.about(folder.display()))?;
        }
        Ok(work)
    }

    fn tree(&self) -> PathBuf {
        self.copy.path().join("tree")
    }

    fn workbench<'w>(
        &'w self,
        sandbox: &'w Sandbox,
        limits: &'w Limits,
    ) -> Result<Option<Workbench<'w>>> {
        let Some(layout) = &self.layout else { return Ok(None) };
        let foundry = Foundry::with_solc(self.pack, &layout.solc)?;
        Ok(Some(Workbench { foundry, layout, built: self.tree(), sandbox, limits }))
    }

    pub fn solve(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        attempt: &Attempt,
    ) -> Result<SolveOutput> {
        let workbench = self.workbench(sandbox, limits)?;
        let workspace = workbench
            .as_ref()
            .map_or_else(|| Workspace::Plain(self.tree()), |built| Workspace::Built(built, false));
        solve(self.pack, workspace, sandbox, limits, attempt)
    }

    /// One result for each finding, or none at all under a score that has no proofs.
    pub fn run_proofs(
        &self,
        answer: &Answer,
        sandbox: &Sandbox,
        limits: &Limits,
    ) -> Result<Vec<ProofResult>> {
        self.workbench(sandbox, limits)?
            .map_or(Ok(Vec::new()), |workbench| Prover(workbench).try_out(&answer.vulnerabilities))
    }
}

//! Committing to a bundle, entering it and withdrawing it.

use jiff::Timestamp;
use joust_core::{
    Author, Bundle, Digest, EntryId, Error, Result,
    lifecycle::{self, Commitment, EntryStatus, Listed, Submission},
};
use joust_screen::Finding;

use crate::{Lane, publish};

pub struct Entered {
    pub listed: Listed,
    /// Which of its author's tries at the present king it is.
    pub attempt: u32,
    pub revealed: Option<Commitment>,
    /// Warnings, which did not keep it out.
    pub findings: Vec<Finding>,
}

impl Lane<'_> {
    pub fn enter(
        &self,
        author: &Author,
        bundle: &Bundle,
        replace: bool,
    ) -> Result<Result<Entered, Vec<Finding>>> {
        let submission = Submission {
            author: author.clone(),
            bundle: self.ledger().put_bundle(bundle)?,
            sha256: bundle.commitment(),
            replace,
            fork_of: None,
            findings: Vec::new(),
            overtaken: Vec::new(),
        };
        let state = match self.ledger().decide(self.name, |state| {
            state.enter(submission, self.config().screen.rates(), Timestamp::now())
        })? {
            Ok(state) => state,
            Err(findings) => return Ok(Err(findings)),
        };
        let listed = state.open_entry(author).expect("it has just been entered").clone();
        let is_revealed = |made: &&Commitment| made.revealed.as_ref() == Some(&listed.entry.entry);
        let revealed = state.commitments.iter().find(is_revealed).cloned();
        if revealed.is_some() {
            publish::commitments(self)?;
        }
        let stale = Error::input(
            "this bundle has already lost to this king, so it is stale and rounds skip it",
            "change it and enter it again, or wait for a new king",
        );
        Ok(Ok(Entered {
            attempt: state
                .king()
                .map_or(1, |king| lifecycle::attempt(&state.matches, &king.bundle, &listed.entry)),
            findings: (listed.status == EntryStatus::Stale)
                .then(|| joust_core::Check::Stale.because(stale))
                .into_iter()
                .collect(),
            listed,
            revealed,
        }))
    }

    pub fn commit(&self, author: &Author, sha256: Digest) -> Result<Commitment> {
        let decide = |state: &lifecycle::State| {
            state.commit(author, sha256, self.config().screen.rates(), Timestamp::now())
        };
        let state = self.ledger().decide(self.name, decide)??;
        publish::commitments(self)?;
        Ok(state.open_commitment(author).expect("it has just been made").clone())
    }

    pub fn withdraw(&self, entry: &EntryId) -> Result<()> {
        self.ledger().decide(self.name, |state| state.withdraw(entry).map(Some))?.map(drop)
    }
}

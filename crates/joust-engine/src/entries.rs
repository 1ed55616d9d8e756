//! Committing to a bundle, entering it, reviewing it and withdrawing it.

use jiff::Timestamp;
use joust_core::{
    Author, Check, Digest, EntryId, Finding, Result, Severity,
    lifecycle::{self, Commitment, EntryStatus, Listed, State, Submission},
};
use joust_screen::Gathered;

use crate::{Lane, Screened, publish};

pub struct Entered {
    pub listed: Listed,
    /// Which of its author's tries at the present king it is.
    pub attempt: u32,
    pub revealed: Option<Commitment>,
    /// Why it is in review, or stale.
    pub findings: Vec<Finding>,
    /// Entries that went to review, as this one was committed to before them.
    pub overtaken: Vec<EntryId>,
}

impl Lane<'_> {
    /// Screens a bundle and enters it, or gives all that keeps it out.
    pub fn enter(
        &self,
        author: &Author,
        gathered: Gathered,
        replace: bool,
    ) -> Result<Result<Entered, Vec<Finding>>> {
        let instead = match self.arena.config.forge.as_ref().and_then(|forge| forge.repo.as_ref()) {
            Some(_) => "to enter, open a pull request with `joust submit BUNDLE --open-pr`",
            None => "to enter, send your bundle to the operator, as this arena has no forge",
        };
        self.arena.require_ledger_or("take an entry", instead)?;
        // Two copies that arrive together must not each miss the other.
        let lock = self.arena.lock_publishing()?;
        let (state, rates) = (self.state()?, self.config().screen.rates());
        let (hash, sha256) = (
            self.as_entered(&gathered.bundle).hash(),
            self.commitment_to(&gathered.bundle, author, &state),
        );
        if gathered.findings.is_empty()
            && state.open_entry(author).is_some_and(|open| open.entry.bundle == hash)
        {
            self.keep_sealed_key(author, &gathered.bundle)?;
            return Ok(Ok(entered(&state, author, Vec::new())));
        }
        let id = gathered.bundle.submission();
        let Screened { bundle, mut findings, fork_of, overtaken, .. } =
            self.screen(gathered, Some(author), &state);
        let obstacles = state.obstacles(author, &sha256, replace, rates, Timestamp::now());
        findings.extend(
            obstacles
                .into_iter()
                .filter(|found| bundle.is_some() || found.rule != Check::Commitment),
        );
        let Some(bundle) = bundle.filter(|_| Finding::worst(&findings) < Severity::Invalid) else {
            return Ok(Err(findings));
        };
        let flagged = overtaken.iter().map(|flag| flag.entry.clone()).collect();
        self.keep_sealed_key(author, &bundle)?;
        let (author_of, bundle) =
            (author.clone(), self.ledger().put_bundle(&self.as_entered(&bundle))?);
        let submission = Submission {
            author: author_of,
            bundle,
            sha256,
            replace,
            fork_of,
            findings,
            overtaken,
            id,
        };
        let decided = self
            .ledger()
            .decide(self.name, |state| state.enter(submission, rates, Timestamp::now()))?;
        drop(lock);
        let entered = decided.map(|state| entered(&state, author, flagged));
        if entered.as_ref().is_ok_and(|entered| entered.revealed.is_some()) {
            publish::commitments(self)?;
        }
        Ok(entered)
    }

    pub fn approve(&self, entry: &EntryId) -> Result<Listed> {
        let state = self
            .ledger()
            .decide(self.name, |state| state.approve(entry, Timestamp::now()).map(Some))??;
        Ok(state.entry(entry).expect("it has just been approved").clone())
    }

    pub fn reject(&self, entry: &EntryId, reason: Option<String>) -> Result<()> {
        self.ledger()
            .decide(self.name, |state| state.reject(entry, reason, Timestamp::now()).map(Some))??;
        self.drop_sealed_keys()
    }

    pub fn commit(&self, author: &Author, sha256: Digest) -> Result<Commitment> {
        self.commit_as_of(author, sha256, Timestamp::now())
    }

    /// `at` is the time that a forge vouches for.
    pub fn commit_as_of(
        &self,
        author: &Author,
        sha256: Digest,
        at: Timestamp,
    ) -> Result<Commitment> {
        let instead = "commit at the arena's board with `--api URL`, or send the operator what `joust hash` prints";
        self.arena.require_ledger_or("record a commitment", instead)?;
        let decide = |state: &State| state.commit(author, sha256, self.config().screen.rates(), at);
        let state = self.ledger().decide(self.name, decide)??;
        publish::commitments(self)?;
        Ok(state.open_commitment(author).expect("it has just been made").clone())
    }

    pub fn withdraw(&self, entry: &EntryId) -> Result<()> {
        self.ledger().decide(self.name, |state| state.withdraw(entry).map(Some))??;
        self.drop_sealed_keys()
    }
}

/// The author's open entry.
fn entered(state: &State, author: &Author, overtaken: Vec<EntryId>) -> Entered {
    let listed = state.open_entry(author).expect("it has been entered").clone();
    let is_revealed = |made: &&Commitment| made.revealed.as_ref() == Some(&listed.entry.entry);
    let stale = (listed.status == EntryStatus::Stale).then(|| {
        Check::Stale.finds(
            "this bundle has already lost to this king, so it is stale and rounds skip it",
            "change it and enter it again, or wait for a new king",
        )
    });
    Entered {
        attempt: state
            .king()
            .map_or(1, |king| lifecycle::attempt(&state.matches, &king.bundle, &listed.entry)),
        revealed: state.commitments.iter().find(is_revealed).cloned(),
        findings: listed.findings.iter().cloned().chain(stale).collect(),
        listed,
        overtaken,
    }
}

//! Seats the first king, and takes commitments and entries.

pub mod screen;
mod sentinel;
mod start_up;

use jiff::Timestamp;
use joust_core::lifecycle::{Commitment, EntryState, EntryStatus, King, State, Submission};
use joust_core::{Author, Bundle, Check, Digest, EntryId, Finding, Result, Severity, lifecycle};
use joust_screen::ReadBundle;

pub use self::screen::Screening;
use crate::arena::{Lane, bundles, sealed_keys};
use crate::publish;
use crate::publish::ownership;

pub struct Admission {
    pub listed: EntryState,
    /// Which of its author's tries at the present king it is.
    pub attempt: u32,
    pub revealed: Option<Commitment>,
    /// Why it is in review, or stale.
    pub findings: Vec<Finding>,
    /// Entries that went to review, as this one was committed to before them.
    pub overtaken: Vec<EntryId>,
}

/// Screens a bundle and enters it, or gives all that keeps it out.
pub fn enter(
    lane: &Lane,
    author: &Author,
    mut gathered: ReadBundle,
    replace: bool,
) -> Result<Result<Admission, Vec<Finding>>> {
    let instead = match lane.arena.config.forge.as_ref().and_then(|forge| forge.repo.as_ref()) {
        Some(_) => "to enter, open a pull request with `joust submit BUNDLE --open-pr`",
        None => "to enter, send your bundle to the operator, as this arena has no forge",
    };
    lane.arena.require_ledger_or("take an entry", instead)?;
    let unpinned = screen::pin(lane, &mut gathered)?;
    // Two copies that arrive together must not each miss the other.
    let lock = lane.arena.lock_publishing()?;
    let state = lane.state()?;
    let rates = lane.config().screen.rates();
    let hash = bundles::as_entered(lane, &gathered.bundle).hash();
    let sha256 = bundles::commitment_to(lane, &gathered.bundle, author, &state);
    if gathered.findings.is_empty()
        && state.open_entry(author).is_some_and(|open| open.entry.bundle == hash)
    {
        sealed_keys::keep(lane, author, &gathered.bundle)?;
        return Ok(Ok(entered(&state, author, Vec::new())));
    }
    let id = gathered.bundle.submission();
    let Screening { bundle, mut findings, fork_of, overtaken, .. } =
        screen::check(lane, gathered, unpinned, Some(author), &state);
    let obstacles = state.obstacles(author, &sha256, replace, rates, Timestamp::now());
    findings.extend(
        obstacles.into_iter().filter(|found| bundle.is_some() || found.rule != Check::Commitment),
    );
    let Some(bundle) = bundle.filter(|_| Finding::worst(&findings) < Severity::Invalid) else {
        return Ok(Err(findings));
    };
    // Whatever an entry is stored with sends it to review.
    findings.retain(|found| found.severity > Severity::Note);
    let flagged = overtaken.iter().map(|flag| flag.entry.clone()).collect();
    sealed_keys::keep(lane, author, &bundle)?;
    let author_of = author.clone();
    let bundle = lane.ledger().put_bundle(&bundles::as_entered(lane, &bundle))?;
    let submission =
        Submission { author: author_of, bundle, sha256, replace, fork_of, findings, overtaken, id };
    let decided = lane
        .ledger()
        .decide(&lane.name, |state| state.enter(submission, rates, Timestamp::now()))?;
    drop(lock);
    let entered = decided.map(|state| entered(&state, author, flagged));
    if entered.as_ref().is_ok_and(|entered| entered.revealed.is_some()) {
        publish::commitments(lane)?;
    }
    Ok(entered)
}

pub fn approve(lane: &Lane, entry: &EntryId) -> Result<EntryState> {
    let state = lane
        .ledger()
        .decide(&lane.name, |state| state.approve(entry, Timestamp::now()).map(Some))??;
    Ok(state.entry(entry).expect("it has just been approved").clone())
}

pub fn reject(lane: &Lane, entry: &EntryId, reason: Option<String>) -> Result<()> {
    lane.ledger()
        .decide(&lane.name, |state| state.reject(entry, reason, Timestamp::now()).map(Some))??;
    sealed_keys::drop_closed(lane)
}

pub fn commit(lane: &Lane, author: &Author, sha256: Digest) -> Result<Commitment> {
    commit_as_of(lane, author, sha256, Timestamp::now())
}

/// `at` is the time that a forge vouches for.
pub fn commit_as_of(
    lane: &Lane,
    author: &Author,
    sha256: Digest,
    at: Timestamp,
) -> Result<Commitment> {
    let instead = "commit at the arena's board with `--api URL`, or send the operator what `joust hash` prints";
    lane.arena.require_ledger_or("record a commitment", instead)?;
    let decide = |state: &State| state.commit(author, sha256, lane.config().screen.rates(), at);
    let state = lane.ledger().decide(&lane.name, decide)??;
    publish::commitments(lane)?;
    Ok(state.open_commitment(author).expect("it has just been made").clone())
}

pub fn withdraw(lane: &Lane, entry: &EntryId) -> Result<()> {
    lane.ledger().decide(&lane.name, |state| state.withdraw(entry).map(Some))??;
    sealed_keys::drop_closed(lane)
}

/// The author's open entry.
fn entered(state: &State, author: &Author, overtaken: Vec<EntryId>) -> Admission {
    let listed = state.open_entry(author).expect("it has been entered").clone();
    let is_revealed = |made: &&Commitment| made.revealed.as_ref() == Some(&listed.entry.entry);
    let stale = (listed.status == EntryStatus::Stale).then(|| {
        Check::Stale.finds(
            "this bundle has already lost to this king, so it is stale and rounds skip it",
            "change it and enter it again, or wait for a new king",
        )
    });
    Admission {
        attempt: state
            .king()
            .map_or(1, |king| lifecycle::attempt(&state.matches, &king.bundle, &listed.entry)),
        revealed: state.commitments.iter().find(is_revealed).cloned(),
        findings: listed.findings.iter().cloned().chain(stale).collect(),
        listed,
        overtaken,
    }
}

/// Seats a king without a round, and commits to the first round's secret.
pub fn seat(lane: &Lane, bundle: &Bundle, author: &Author, replace: bool) -> Result<King> {
    lane.arena.require_ledger("seat a king")?;
    let _lock = lane.arena.lock(&lane.name)?;
    screen::check_fit_to_reign(lane, bundle)?;
    ownership::check_kings_folders(lane, &bundles::as_entered(lane, bundle))?;
    let bundle =
        (lane.ledger().put_bundle(&bundles::as_entered(lane, bundle))?, bundle.submission());
    let seat = |state: &State| state.seat(bundle, author, replace, Timestamp::now());
    lane.ledger().decide(&lane.name, seat)?.map_err(|error| lane.about(error))?;
    publish::king(lane)?;
    lane.king()
}

//! Checks a report against the other published files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::lifecycle::{King, State};
use joust_core::{Error, ProblemId, Result, draw, text};
use serde::Serialize;

use crate::finding::{Finding, ensure};
use crate::notes::notes;
use crate::opened::{OpenedDocument, read};
use crate::{
    Chain, LockedEntry, PublicKey, Report, attestation, duels, fingerprint, lock_entries,
    public_trials, replay,
};

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
}

pub struct Verification {
    /// `None` if it could not be read as one.
    pub report: Option<Report>,
    /// Who reigns after it.
    pub king: Option<King>,
    pub checks: Vec<Check>,
    /// What a report that passes still leaves to trust.
    pub notes: Vec<String>,
}

/// The lane's rounds before the one that is checked.
#[derive(Default)]
struct EarlierRounds {
    state: State,
    /// Before a confirmation, the problems that either of its sides has met.
    met: HashSet<ProblemId>,
    last: Option<u32>,
    /// The last, and those from which evidence may have been carried.
    reports: HashMap<u32, Report>,
}

struct Checker<'a> {
    arena: PathBuf,
    opened: &'a OpenedDocument<Report>,
    chain: Finding<Chain>,
}

/// `arena` is where the published files are if they are not around `path`. With `key`, only that
/// key will do.
pub fn verify(path: &Path, arena: &Path, key: Option<PublicKey>) -> Result<Verification> {
    let check = |(name, found): (&'static str, Finding)| Check {
        name,
        ok: found.is_ok(),
        detail: found.unwrap_or_else(|why| why),
    };
    let opened = match read::<Report>(path)? {
        Ok(opened) => opened,
        Err(why) => {
            return Ok(Verification {
                report: None,
                king: None,
                checks: vec![check(("format", Err(why)))],
                notes: Vec::new(),
            });
        }
    };
    let report = &opened.document;
    let around = fs::canonicalize(path)?.ancestors().nth(3).map(Path::to_owned);
    let arena = around
        .filter(|root| Chain::path(root, &report.lane).exists())
        .unwrap_or_else(|| arena.to_owned());
    let checker = Checker { chain: read_chain(&arena, report), arena, opened: &opened };
    let earlier = checker.earlier();
    let follows =
        earlier.as_ref().map_err(|_| "this cannot be checked while the chain is broken".to_owned());
    let [draw, verdict] = duels::check(report);
    let checks = [
        ("signature", checker.signature(key)),
        (
            "chain",
            earlier.as_ref().map_err(String::clone).and_then(|earlier| checker.chain(earlier)),
        ),
        ("commitment", checker.commitment(earlier.as_ref().ok())),
        ("entries", follows.clone().and_then(|earlier| checker.entries(earlier))),
        ("draw", beacon(report).and(draw)),
        ("verdict", verdict),
    ];
    let room = attestation::check(report).map(|found| ("room", found));
    let trials = public_trials::check(&checker.arena, report).map(|found| ("trials", found));
    let confirmation = checker.confirmation(follows).map(|found| ("confirmation", found));
    let checks = checks.into_iter().chain(confirmation).chain(room).chain(trials).map(check);
    let king = earlier.ok().and_then(|mut earlier| {
        replay::follow(&mut earlier.state, report);
        earlier.state.reigns.pop()
    });
    let notes = notes(report, key.is_some());
    Ok(Verification { checks: checks.collect(), notes, king, report: Some(opened.document) })
}

fn read_chain(arena: &Path, report: &Report) -> Finding<Chain> {
    let path = Chain::path(arena, &report.lane);
    let absent = |_| {
        format!(
            "{} cannot be read; check the report in a copy of its arena, or name one with -C",
            path.display()
        )
    };
    Chain::read(arena, &report.lane).map_err(absent)?
}

impl Checker<'_> {
    fn report(&self) -> &Report {
        &self.opened.document
    }

    fn signature(&self, expected: Option<PublicKey>) -> Finding {
        let signer = self
            .opened
            .signer
            .ok_or("the signature does not match: the report has changed since it was signed")?;
        let published = self.chain.as_ref()?.public_key;
        for key in expected.into_iter().chain([published]) {
            ensure(key == signer, || {
                format!("it is signed by {signer}, and the arena's key is {key}")
            })?;
        }
        Ok(format!("signed by the arena's key, {signer}"))
    }

    fn earlier(&self) -> Finding<EarlierRounds> {
        let chain = self.chain.as_ref()?;
        let report = self.report();
        let mut earlier = EarlierRounds::default();
        let tested =
            if report.lock.confirms.is_some() { report.lock.bundles() } else { Vec::new() };
        let rounds = chain.rounds.iter().take_while(|listed| listed.round < report.round);
        let link = replay::walk(&self.arena, chain, rounds, |past| {
            let is_carried =
                |report: &Report| report.entries.iter().any(|duel| duel.verdict.is_carried());
            if let Some(last) =
                earlier.last.replace(past.round).filter(|last| !is_carried(&earlier.reports[last]))
            {
                earlier.reports.remove(&last);
            }
            let sides = past.sides().filter(|(bundle, _)| tested.contains(bundle));
            earlier
                .met
                .extend(sides.flat_map(|(_, trials)| trials).map(|trial| trial.problem.clone()));
            replay::follow(&mut earlier.state, &past);
            earlier.reports.insert(past.round, past);
        })?;
        ensure(report.previous == link, || {
            "`previous` is not the lane's round before this one".to_owned()
        })?;
        replay::seat(&mut earlier.state, &report.lock);
        Ok(earlier)
    }

    fn listed(&self) -> Finding<&super::ChainRound> {
        let chain = self.chain.as_ref()?;
        let round = self.report().round;
        chain
            .rounds
            .iter()
            .find(|listed| listed.round == round)
            .ok_or_else(|| format!("the lane's chain has no round {round}"))
    }

    fn chain(&self, earlier: &EarlierRounds) -> Finding {
        let listed = self.listed()?;
        let lock = &self.report().lock;
        ensure(listed.lock == fingerprint(lock), || {
            "the lock is not the one that was published before the draw".to_owned()
        })?;
        ensure(listed.report == Some(self.opened.fingerprint), || {
            "the lane's chain holds another report for this round".to_owned()
        })?;
        let is_due = |due: &King| (due.round, due.bundle) == (lock.king.round, lock.king.bundle);
        let due = match lock.confirms {
            Some(_) => earlier.state.heir().map(|heir| heir.fallen),
            None => earlier.state.king(),
        };
        ensure(due.is_some_and(is_due), || match earlier.last {
            Some(last) => format!("the king is not the one that round {last} left"),
            None => "the king claims a crown from before the first round".to_owned(),
        })?;
        Ok(earlier.last.map_or("it is the lane's first round".to_owned(), |last| {
            format!("it follows round {last}, and every earlier report is as it was published")
        }))
    }

    /// `None` unless the round tests a crown.
    fn confirmation(&self, earlier: Finding<&EarlierRounds>) -> Option<Finding> {
        let report = self.report();
        let crowned_in = report.lock.confirms?;
        Some(earlier.and_then(|earlier| {
            let tested = report.lock.entries.first().map(|locked| &locked.entry);
            let heir = earlier.state.heir().map(|heir| heir.king).filter(|king| king.round == Some(crowned_in));
            let due = heir.and_then(|king| earlier.state.entry(king.entry.as_ref()?)).map(|listed| &listed.entry);
            ensure(due.is_some() && due == tested, || "its entry is not the oldest crown that awaits confirmation".to_owned())?;
            let is_made_up = report.conditions.as_ref().is_some_and(|ran| ran.challenge.is_some());
            match report.problems().into_keys().filter(|id| !is_made_up && earlier.met.contains(id)).min() {
                Some(id) => Err(format!("one of its two sides had already met {id}")),
                None => Ok(format!("it tests the crown of round {crowned_in}, on problems that neither side had met")),
            }
        }))
    }

    fn commitment(&self, earlier: Option<&EarlierRounds>) -> Finding {
        let Report { draw, lock, .. } = self.report();
        let revealed = draw::commitment(&draw.secret);
        ensure(revealed == lock.commitment, || {
            "the draw's secret does not hash to the commitment in the lock".to_owned()
        })?;
        let in_last =
            earlier.and_then(|earlier| Some(earlier.reports[&earlier.last?].next_commitment));
        let is_pledged = self.listed()?.commitment == revealed
            && in_last.is_none_or(|pledged| pledged == revealed);
        ensure(is_pledged, || {
            "the draw's secret is not the one that was committed to before the round".to_owned()
        })?;
        Ok("the secret is the one that was committed to before the entries locked".to_owned())
    }

    fn entries(&self, earlier: &EarlierRounds) -> Finding {
        let lock = &self.report().lock;
        let entries: Vec<_> = lock.entries.iter().map(|locked| locked.entry.clone()).collect();
        let authors: HashSet<_> = entries.iter().map(|entry| entry.author.key()).collect();
        ensure(authors.len() == entries.len(), || "an author has two entries".to_owned())?;
        ensure(entries.is_sorted_by_key(|entry| entry.committed_at), || {
            "the entries are not in order of commitment".to_owned()
        })?;
        let due = lock_entries(entries, lock.ground(), &earlier.state.matches, |round| {
            earlier
                .reports
                .get(&round)
                .ok_or_else(|| Error::input(format!("round {round} is misnumbered"), ""))
        });
        match due.map_err(|error| error.message)?.iter().zip(&lock.entries).find(|(due, locked)| {
            **due != LockedEntry { given_away: Default::default(), ..(*locked).clone() }
        }) {
            None => Ok(
                "each has the try, the error budget and the evidence that earlier rounds give it"
                    .to_owned(),
            ),
            Some((due, _)) => Err(format!(
                "by the earlier rounds, {} is on try {} at a rate of {}, and carries {}",
                due.entry.entry,
                due.attempt,
                due.rate,
                text::count(due.carried.len(), "problem")
            )),
        }
    }
}

fn beacon(report: &Report) -> Finding<()> {
    match (&report.lock.beacon, &report.draw.beacon) {
        (Some(awaited), Some(pulse)) => {
            ensure(awaited.released_at() > report.lock.at, || {
                "the beacon's round was released before the lock".to_owned()
            })?;
            ensure(awaited.is_signed(pulse), || {
                format!("the beacon did not sign that for its round {}", awaited.round)
            })
        }
        (Some(_), None) => ensure(report.conditions.is_none(), || {
            "the draw leaves out the beacon that the lock names".to_owned()
        }),
        (None, pulse) => ensure(pulse.is_none(), || {
            "the draw has a beacon that the lock does not name".to_owned()
        }),
    }
}

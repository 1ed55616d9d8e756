//! Checks a report against the other published files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::lifecycle::Match;
use joust_core::rule::Verdict;
use joust_core::{Error, Result, draw, text};
use serde::Serialize;

use crate::finding::{Finding, ensure};
use crate::notes::notes;
use crate::opened::{OpenedDocument, read};
use crate::{
    Chain, LockedEntry, PublicKey, Report, attestation, duels, files, fingerprint, lock_entries,
    public_trials,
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
    pub checks: Vec<Check>,
    /// What a report that passes still leaves to trust.
    pub notes: Vec<String>,
}

/// The lane's rounds before the one that is checked.
#[derive(Default)]
struct EarlierRounds {
    matches: Vec<Match>,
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
        ("entries", follows.and_then(|earlier| checker.entries(earlier))),
        ("draw", beacon(report).and(draw)),
        ("verdict", verdict),
    ];
    let room = attestation::check(report).map(|found| ("room", found));
    let trials = public_trials::check(&checker.arena, report).map(|found| ("trials", found));
    let checks = checks.into_iter().chain(room).chain(trials).map(check);
    let notes = notes(report, key.is_some());
    Ok(Verification { checks: checks.collect(), notes, report: Some(opened.document) })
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

    /// Walks the lane's rounds from its first, each of which must name the one before.
    fn earlier(&self) -> Finding<EarlierRounds> {
        let chain = self.chain.as_ref()?;
        let report = self.report();
        let mut earlier = EarlierRounds::default();
        let mut link = None;
        for listed in chain.rounds.iter().take_while(|listed| listed.round < report.round) {
            let round = listed.round;
            let path = files::report_path(&self.arena, listed.round);
            let opened = read::<Report>(&path).map_err(|_| {
                format!("the report of round {round} is missing: {}", path.display())
            })??;
            let is_sound = opened.signer == Some(chain.public_key)
                && listed.report == Some(opened.fingerprint);
            ensure(is_sound, || {
                format!("the report of round {round} has changed since it was published")
            })?;
            ensure(opened.document.previous == link, || {
                format!("round {round} does not follow from the round before it")
            })?;
            link = Some(super::Link { round, fingerprint: opened.fingerprint });
            let is_carried =
                |report: &Report| report.entries.iter().any(|duel| duel.verdict.is_carried());
            if let Some(last) =
                earlier.last.replace(round).filter(|last| !is_carried(&earlier.reports[last]))
            {
                earlier.reports.remove(&last);
            }
            earlier.matches.extend(opened.document.matches());
            earlier.reports.insert(round, opened.document);
        }
        ensure(report.previous == link, || {
            "`previous` is not the lane's round before this one".to_owned()
        })?;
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
        let Some(last) = earlier.last.map(|round| &earlier.reports[&round]) else {
            ensure(lock.king.round.is_none(), || {
                "the king claims a crown from before the first round".to_owned()
            })?;
            return Ok("it is the lane's first round".to_owned());
        };
        let winner = last.entries.iter().find(|duel| duel.verdict == Verdict::Crowned);
        let (bundle, round) = winner.map_or((last.lock.king.bundle, last.lock.king.round), |won| {
            (won.entry.bundle, Some(last.round))
        });
        // Until a crown is won, the operator may seat another king.
        let is_heir = lock.king.round == round && (round.is_none() || lock.king.bundle == bundle);
        ensure(is_heir, || format!("the king is not the one that round {} left", last.round))?;
        Ok(format!(
            "it follows round {}, and every earlier report is as it was published",
            last.round
        ))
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
        let authors: std::collections::HashSet<_> =
            entries.iter().map(|entry| entry.author.key()).collect();
        ensure(authors.len() == entries.len(), || "an author has two entries".to_owned())?;
        ensure(entries.is_sorted_by_key(|entry| entry.committed_at), || {
            "the entries are not in order of commitment".to_owned()
        })?;
        let setting = (&lock.king.bundle, &lock.rule, &lock.terms);
        let due = lock_entries(entries, setting, &earlier.matches, |round| {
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

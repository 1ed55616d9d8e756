//! Holds a bundle against every earlier king and entry.

use std::collections::HashMap;

use jiff::Timestamp;
use joust_core::lifecycle::{EntryState, EntryStatus, Flag, King, State};
use joust_core::rule::Verdict;
use joust_core::{Author, Check, Digest, Finding, Result, Severity};

use crate::{Fingerprint, Marks, Sketch};

/// A near copy shares this much of the smaller bundle's own work, and at least so many marks:
/// some twenty lines of code, or a prompt of fifty words.
const NEAR: f64 = 0.6;
const FEWEST_SHARED: usize = 45;
/// A fork keeps this much of its king.
const KEPT: f64 = 0.5;
/// How many of the likeliest entries are compared in full.
const COMPARED: usize = 32;

pub struct Candidate<'a> {
    pub author: Option<&'a Author>,
    pub bundle: Digest,
    pub committed_at: Timestamp,
    pub fingerprint: &'a Fingerprint,
}

/// What is known of earlier bundles.
pub trait EarlierBundles {
    fn fingerprint(&self, bundle: &Digest) -> Result<Fingerprint>;
    /// Of every entry, with the `public` marks left out.
    fn sketches(&self, public: &Marks) -> Result<HashMap<Digest, Sketch>>;
    /// Whether it runs on the model that the candidate does. The same code on another is a change.
    fn has_same_model(&self, bundle: &Digest) -> Result<bool>;
}

#[derive(Default)]
pub struct CopyFindings {
    pub findings: Vec<Finding>,
    pub fork_of: Option<Digest>,
    pub overtaken: Vec<Flag>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Likeness {
    /// With the share that is the same.
    Near(f64),
    Likely,
    Same,
}

impl Likeness {
    fn finding(self, other: &str) -> Finding {
        let wait = "change it further, or wait for the operator to compare the two";
        match self {
            Self::Same => Check::Copy.finds(
                format!("nothing that runs differs from {other}"),
                "change what it does: names, order, layout, comments and dead code do not count",
            ),
            Self::Likely => {
                let found = Check::Copy.finds(
                    format!("it differs from {other} only in ways that seem to do nothing"),
                    wait,
                );
                Finding { severity: Severity::Review, ..found }
            }
            Self::Near(share) => Check::NearCopy.finds(
                format!(
                    "leaving published code aside, it is {:.0}% the same as {other}",
                    100.0 * share
                ),
                wait,
            ),
        }
    }
}

/// `examples` are the marks of the scaffold and of the other agents that come with the pack.
pub fn compare(
    candidate: &Candidate,
    state: &State,
    examples: &Marks,
    earlier: &dyn EarlierBundles,
) -> Result<CopyFindings> {
    let kings = state.reigns.iter().map(|king| Ok((king, earlier.fingerprint(&king.bundle)?)));
    let kings = kings.collect::<Result<Vec<_>>>()?;
    let public = Marks::union(kings.iter().map(|(_, king)| &king.marks).chain([examples]));
    let comparison =
        Comparison { candidate, state, earlier, sketches: earlier.sketches(&public)?, public };

    let mut compared = CopyFindings {
        fork_of: ancestor(&candidate.fingerprint.marks, &kings, examples),
        ..CopyFindings::default()
    };
    compared.findings.extend(comparison.with_kings(&kings)?);
    if compared.findings.is_empty() {
        compared.findings.extend(comparison.with_own_entries()?);
        comparison.with_others_entries(&mut compared)?;
    }
    Ok(compared)
}

/// The king that it is most like, of those that it keeps enough of. Among equals, the latest.
fn ancestor(marks: &Marks, kings: &[(&King, Fingerprint)], examples: &Marks) -> Option<Digest> {
    let is_kept = |king: &Marks| {
        let own = Some(king.without(examples)).filter(|own| own.len() >= FEWEST_SHARED);
        let own = own.as_ref().unwrap_or(king);
        !own.is_empty() && own.shared(marks) as f64 >= KEPT * own.len() as f64
    };
    let kept = kings.iter().filter(|(_, king)| is_kept(&king.marks));
    let differences = |king: &Marks| king.len() + marks.len() - 2 * king.shared(marks);
    kept.rev().min_by_key(|(_, king)| differences(&king.marks)).map(|(king, _)| king.bundle)
}

struct Comparison<'a> {
    candidate: &'a Candidate<'a>,
    state: &'a State,
    earlier: &'a dyn EarlierBundles,
    sketches: HashMap<Digest, Sketch>,
    public: Marks,
}

impl Comparison<'_> {
    fn is_own(&self, author: &Author) -> bool {
        self.candidate.author.is_some_and(|own| own.is(author))
    }

    fn equality(&self, bundle: &Digest, sure: u64, likely: u64) -> Result<Option<Likeness>> {
        let own = self.candidate.fingerprint;
        let likeness = if own.sure == sure { Likeness::Same } else { Likeness::Likely };
        Ok(((own.sure == sure || own.likely == likely) && self.earlier.has_same_model(bundle)?)
            .then_some(likeness))
    }

    fn entries(&self) -> impl Iterator<Item = (&EntryState, &Sketch)> {
        self.state
            .entries
            .iter()
            .filter_map(|listed| Some((listed, self.sketches.get(&listed.entry.bundle)?)))
    }

    /// A king is published, so only an unchanged one is a copy. A fallen king's author may try again.
    fn with_kings(&self, kings: &[(&King, Fingerprint)]) -> Result<Option<Finding>> {
        for (age, (king, known)) in kings.iter().rev().enumerate() {
            let Some(likeness) = self.equality(&king.bundle, known.sure, known.likely)? else {
                continue;
            };
            if age > 0 && self.is_own(&king.author) {
                return Ok(None);
            }
            let which = if age == 0 { "the king" } else { "an earlier king" };
            let mut finding = likeness.finding(&format!("{which}, by {}", king.author));
            let won_with = king.entry.as_ref().and_then(|entry| self.state.entry(entry));
            if won_with.is_some_and(|won| self.candidate.committed_at < won.entry.committed_at)
                && !self.is_own(&king.author)
            {
                finding.severity = Severity::Review;
                finding.message += ", but this bundle was committed to first";
                finding.fix = "the operator must decide whose work it is".to_owned();
            }
            return Ok(Some(finding));
        }
        Ok(None)
    }

    /// A disguise must not buy a bundle another duel, or another review.
    fn with_own_entries(&self) -> Result<Option<Finding>> {
        let king = self.state.king().map(|king| king.bundle);
        for (EntryState { entry, status, .. }, sketch) in
            self.entries().filter(|(listed, _)| self.is_own(&listed.entry.author))
        {
            let Some(likeness) = self.equality(&entry.bundle, sketch.sure, sketch.likely)? else {
                continue;
            };
            let mut duels =
                self.state.matches.iter().filter(|duel| duel.entry.as_ref() == Some(&entry.entry));
            let has_lost = duels
                .any(|duel| Some(duel.king) == king && duel.verdict.is_some_and(Verdict::is_loss));
            // The very same bundle is let in, and waits as stale for another king.
            let fate = match status {
                EntryStatus::Invalid => "the operator closed",
                _ if has_lost && entry.bundle != self.candidate.bundle => {
                    "has already lost to this king"
                }
                _ => continue,
            };
            return Ok(Some(likeness.finding(&format!("{}, which {fate}", entry.entry))));
        }
        Ok(None)
    }

    /// The earlier commitment has priority, whichever was entered first.
    fn with_others_entries(&self, compared: &mut CopyFindings) -> Result<()> {
        let mut worst: Option<(Likeness, &EntryState)> = None;
        for rival in self.suspects() {
            let Some(likeness) = self.likeness(rival)? else { continue };
            if rival.entry.committed_at <= self.candidate.committed_at {
                worst = worst.filter(|(known, _)| *known >= likeness).or(Some((likeness, rival)));
            } else if let Some(author) = self.candidate.author.filter(|_| rival.status.is_open()) {
                let found =
                    likeness.finding(&format!("a bundle that {author} committed to before it"));
                let finding = Finding { severity: Severity::Review, ..found };
                compared.overtaken.push(Flag { entry: rival.entry.entry.clone(), finding });
            }
        }
        let name = |rival: &EntryState| {
            format!("{}'s earlier entry {}", rival.entry.author, rival.entry.entry)
        };
        compared.findings.extend(worst.map(|(likeness, rival)| likeness.finding(&name(rival))));
        Ok(())
    }

    /// Other authors' unpublished entries that look most like it, earliest first among equals.
    fn suspects(&self) -> Vec<&EntryState> {
        let own = self.candidate.fingerprint;
        let private = own.marks.without(&self.public);
        let libraries = own.libraries.without(&self.public);
        let is_published =
            |listed: &EntryState| listed.status == EntryStatus::Crowned || listed.entry.rematch;
        let others = self
            .entries()
            .filter(|(listed, _)| !self.is_own(&listed.entry.author) && !is_published(listed));
        let weigh = |(listed, sketch): (_, &Sketch)| match () {
            () if sketch.sure == own.sure || sketch.likely == own.likely => {
                Some((f64::INFINITY, listed))
            }
            () => {
                let is_enough = |marks: &&Marks| sketch.size().min(marks.len()) >= FEWEST_SHARED;
                let sides = [&private, &libraries].into_iter().filter(is_enough);
                let likeness = sides.map(|marks| sketch.likeness(marks)).fold(0.0, f64::max);
                (likeness > 0.0).then_some((likeness, listed))
            }
        };
        let mut suspects = Vec::from_iter(others.filter_map(weigh));
        suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
        suspects.into_iter().take(COMPARED).map(|(_, listed)| listed).collect()
    }

    fn likeness(&self, rival: &EntryState) -> Result<Option<Likeness>> {
        let own = self.candidate.fingerprint;
        let theirs = self.earlier.fingerprint(&rival.entry.bundle)?;
        let mut marks = own.marks.without(&self.public);
        let mut other = theirs.marks.without(&self.public);
        let mut equality = self.equality(&rival.entry.bundle, theirs.sure, theirs.likely)?;
        // Another's own work is a copy under any folder's name.
        if nearness(&marks, &other).is_none() {
            marks = Marks::union([&marks, &own.libraries]).without(&self.public);
        }
        if equality.is_none() && nearness(&marks, &other).is_none() {
            return Ok(None);
        }
        // What the later of the two authors had entered before the other's commitment is their own.
        let (later, since) = match rival.entry.committed_at <= self.candidate.committed_at {
            true => (self.candidate.author, rival.entry.committed_at),
            false => (Some(&rival.entry.author), self.candidate.committed_at),
        };
        let is_prior = |listed: &&EntryState| {
            later.is_some_and(|later| later.is(&listed.entry.author))
                && listed.entry.committed_at < since
        };
        for prior in self.state.entries.iter().rev().filter(is_prior).take(COMPARED) {
            let prior = self.earlier.fingerprint(&prior.entry.bundle)?;
            marks = marks.without(&prior.marks);
            other = other.without(&prior.marks);
            equality = equality.filter(|_| prior.likely != own.likely);
        }
        Ok(equality.or(nearness(&marks, &other)))
    }
}

fn nearness(one: &Marks, other: &Marks) -> Option<Likeness> {
    let shared = one.shared(other);
    let share = shared as f64 / one.len().min(other.len()).max(1) as f64;
    (shared >= FEWEST_SHARED && share >= NEAR).then_some(Likeness::Near(share))
}

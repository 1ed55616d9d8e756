//! The checks that every entry meets, at intake and on a contestant's own machine.

use std::{collections::HashMap, path::Path};

use jiff::Timestamp;
use joust_core::{
    Author, Bundle, Check, Digest, Error, Finding, Result, Severity,
    lifecycle::{Flag, State},
};
use joust_screen::{
    Fingerprint, Gathered, Inspected, Marks, Sketch, VERSION,
    copies::{self, Candidate, Compared, Earlier},
};

use crate::Lane;

pub struct Screened {
    /// `None` if it could not be read whole.
    pub bundle: Option<Bundle>,
    /// As given, or else as its folder says.
    pub author: Option<Author>,
    /// The worst first.
    pub findings: Vec<Finding>,
    pub fork_of: Option<Digest>,
    pub(crate) overtaken: Vec<Flag>,
}

impl Lane<'_> {
    pub fn read_bundle(&self, path: &Path) -> Result<Gathered> {
        joust_screen::gather(path, &self.config().screen)
    }

    /// All that intake would find in a bundle, as far as this copy of the arena knows its rivals.
    pub fn validate(&self, path: &Path, author: Option<&Author>) -> Result<Screened> {
        Ok(self.screen(self.read_bundle(path)?, author, &self.known_state()?))
    }

    pub(crate) fn screen(
        &self,
        gathered: Gathered,
        author: Option<&Author>,
        state: &State,
    ) -> Screened {
        let (Gathered { bundle, mut findings, is_whole, folder, .. }, config) =
            (gathered, self.config());
        let is_read = findings.is_empty();
        let placed = folder.and_then(|folder| config.submissions.place(self.name, &folder));
        let (author, disagreements) = joust_screen::identity(&bundle, placed.as_ref(), author);
        findings.extend(disagreements);
        findings.extend(self.pack.objections(&bundle));
        findings.extend(self.check_seal(&bundle, author.as_ref(), state).filter(|_| is_whole));
        for mirror in &self.arena.mirrors {
            findings.extend(
                mirror
                    .objections(self, &bundle)
                    .unwrap_or_else(|error| vec![Check::Unchecked.because(error)]),
            );
        }
        if findings.iter().all(|found| found.rule != Check::Manifest) {
            let unreadable = joust_pack::agent::check_scripts(&bundle).err();
            findings.extend(unreadable.map(|error| Check::EntryPoint.because(error)));
            findings
                .extend(self.picked_model(&bundle).err().map(|error| Check::Model.because(error)));
        }
        let mut compared = Compared::default();
        match joust_screen::inspect(&bundle, self.pack.entry_point()) {
            Err(unchecked) => findings.push(*unchecked),
            Ok(Inspected { findings: found, fingerprint }) => {
                findings.extend(
                    found.into_iter().filter(|found| is_whole || found.rule != Check::EntryPoint),
                );
                let now = Timestamp::now();
                let committed_at = author.as_ref().map_or(now, |author| {
                    state.committed_at(author, &self.commitment_to(&bundle, author, state), now)
                });
                let candidate = Candidate {
                    author: author.as_ref(),
                    bundle: self.as_entered(&bundle).hash(),
                    committed_at,
                    fingerprint: &fingerprint,
                };
                // All bundles in which nothing runs look alike.
                let starts = findings.iter().all(|found| found.rule != Check::EntryPoint);
                if is_whole && (starts || !fingerprint.marks.is_empty()) {
                    compared = self.compare(&bundle, &candidate, state).unwrap_or_else(unchecked);
                }
            }
        }
        let Compared { findings: copies, fork_of, mut overtaken } = compared;
        findings.extend(copies);
        findings.retain(|found| config.screen.makes(found.rule));
        if is_read && Finding::worst(&findings) < Severity::Invalid {
            let unrun = |error: Error| {
                Some(Check::Unchecked.because(error.about("it could not be run on the sentinels")))
            };
            findings.extend(self.sentinels(&bundle).unwrap_or_else(unrun));
        }
        overtaken.retain(|flag| config.screen.makes(flag.finding.rule));
        findings.sort_by_key(|found| std::cmp::Reverse(found.severity));
        Screened { bundle: is_read.then_some(bundle), author, findings, fork_of, overtaken }
    }

    fn compare(&self, bundle: &Bundle, candidate: &Candidate, state: &State) -> Result<Compared> {
        let known = Known { lane: self, state, model: self.model_of(bundle) };
        let mut examples = Vec::new();
        for example in self.pack.examples().into_iter().chain([self.pack.scaffold()]) {
            examples.push(known.kept(&example.hash(), || Ok(example))?.marks);
        }
        copies::compare(candidate, state, &Marks::union(&examples), &known)
    }

    fn model_of(&self, bundle: &Bundle) -> Option<String> {
        self.picked_model(bundle)
            .unwrap_or_default()
            .or_else(|| Some(self.model().ok()?.name.clone()))
    }

    /// A king that the operator seats is published too, so it may hold no key either.
    pub(crate) fn check_fit_to_reign(&self, bundle: &Bundle) -> Result<()> {
        let mut findings = self.inspect(bundle)?.findings;
        findings.retain(|found| found.severity == Severity::Invalid);
        if findings.is_empty() {
            Ok(())
        } else {
            Err(Finding::error(findings, Path::new("the bundle")))
        }
    }

    fn inspect(&self, bundle: &Bundle) -> Result<Inspected> {
        joust_screen::inspect(bundle, self.pack.entry_point())
            .map_err(|unchecked| Error::machine(unchecked.message, "try again"))
    }
}

fn unchecked(error: Error) -> Compared {
    let message = format!("it could not be compared with earlier bundles: {}", error.message);
    Compared { findings: vec![Check::Unchecked.finds(message, error.fix)], ..Compared::default() }
}

/// Earlier bundles' fingerprints, each made when it is first needed and then kept.
struct Known<'a> {
    lane: &'a Lane<'a>,
    state: &'a State,
    /// The candidate's.
    model: Option<String>,
}

impl Known<'_> {
    fn kept(&self, hash: &Digest, bundle: impl FnOnce() -> Result<Bundle>) -> Result<Fingerprint> {
        let (ledger, form) = (self.lane.ledger(), format!("{} {VERSION}", self.lane.config().pack));
        if let Some(kept) =
            ledger.fingerprint(&form, hash)?.and_then(|bytes| Fingerprint::from_bytes(&bytes))
        {
            return Ok(kept);
        }
        let made = self.lane.inspect(&bundle()?)?.fingerprint;
        ledger.keep_fingerprint(&form, hash, &made.to_bytes()).map(|()| made)
    }
}

impl Earlier for Known<'_> {
    fn fingerprint(&self, bundle: &Digest) -> Result<Fingerprint> {
        self.kept(bundle, || self.lane.known_bundle(bundle))
    }

    /// A sketch depends on what is public, so a new king has them all made again.
    fn sketches(&self, public: &Marks) -> Result<HashMap<Digest, Sketch>> {
        let (ledger, lane) = (self.lane.ledger(), self.lane.name);
        let form = format!("{VERSION} {:x}", public.hash());
        let (mut sketches, mut made) =
            (ledger.sketches(lane, &form, Sketch::from_bytes)?, Vec::new());
        for bundle in self.state.entries.iter().map(|listed| listed.entry.bundle) {
            if let std::collections::hash_map::Entry::Vacant(place) = sketches.entry(bundle) {
                made.push((
                    bundle,
                    place.insert(self.fingerprint(&bundle)?.sketch(public)).to_bytes(),
                ));
            }
        }
        if !made.is_empty() {
            ledger.keep_sketches(lane, &form, &made)?;
        }
        Ok(sketches)
    }

    fn has_same_model(&self, bundle: &Digest) -> Result<bool> {
        Ok(self.lane.config().allowed_models.is_empty()
            || self.lane.model_of(&self.lane.known_bundle(bundle)?) == self.model)
    }
}

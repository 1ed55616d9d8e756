//! The checks that every entry meets, at intake and on a contestant's own machine.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use joust_core::lifecycle::{Flag, State};
use joust_core::{Author, Bundle, Check, Digest, Error, ErrorKind, Finding, Result, Severity};
use joust_screen::copies::{Candidate, CopyFindings, EarlierBundles};
use joust_screen::{Fingerprint, Inspection, Marks, ReadBundle, Sketch, VERSION, copies};

use crate::arena::{Lane, bundles, known, sealed_keys};
use crate::intake::{sentinel, start_up};

pub struct Screening {
    /// `None` if it could not be read whole.
    pub bundle: Option<Bundle>,
    /// As given, or else as its folder says.
    pub author: Option<Author>,
    /// The worst first.
    pub findings: Vec<Finding>,
    pub fork_of: Option<Digest>,
    pub(crate) overtaken: Vec<Flag>,
}

pub fn gather(lane: &Lane, path: &Path) -> Result<ReadBundle> {
    joust_screen::gather(path, &lane.config().screen)
}

/// All that intake would find in a bundle, as far as this copy of the arena knows its rivals.
pub fn validate(lane: &Lane, path: &Path, author: Option<&Author>) -> Result<Screening> {
    let mut gathered = gather(lane, path)?;
    let unpinned = pin(lane, &mut gathered);
    if gathered.findings.is_empty() {
        bundles::keep_lock(&gathered.bundle, path)?;
    }
    Ok(check(lane, gathered, unpinned?, author, &known::state(lane)?))
}

/// Gives what is wrong with its packages. A registry that is down is an error, and no finding.
pub fn pin(lane: &Lane, gathered: &mut ReadBundle) -> Result<Option<Finding>> {
    if !gathered.findings.is_empty() {
        return Ok(None);
    }
    match bundles::pin(lane, &mut gathered.bundle) {
        Err(error) if error.kind == ErrorKind::Input => Ok(Some(Check::Packages.because(error))),
        pinned => pinned.map(|()| None),
    }
}

pub(crate) fn check(
    lane: &Lane,
    gathered: ReadBundle,
    unpinned: Option<Finding>,
    author: Option<&Author>,
    state: &State,
) -> Screening {
    let ReadBundle { bundle, mut findings, is_whole, folder, .. } = gathered;
    let config = lane.config();
    let is_read = findings.is_empty();
    findings.extend(unpinned);
    let placed = folder.and_then(|folder| config.submissions.place(&lane.name, &folder));
    let (author, disagreements) = joust_screen::identity(&bundle, placed.as_ref(), author);
    findings.extend(disagreements);
    findings.extend(
        lane.pack.info().extras.objections.iter().flat_map(|objections| objections(&bundle)),
    );
    findings.extend(sealed_keys::check(lane, &bundle, author.as_ref(), state).filter(|_| is_whole));
    let objections = lane.conventions.objections(lane, &bundle);
    findings.extend(objections.unwrap_or_else(|error| vec![Check::Unchecked.because(error)]));
    if findings.iter().all(|found| found.rule != Check::Manifest) {
        let unreadable = joust_pack::agent::check_scripts(&bundle).err();
        findings.extend(unreadable.map(|error| Check::EntryPoint.because(error)));
        findings.extend(
            bundles::picked_model(lane, &bundle).err().map(|error| Check::Model.because(error)),
        );
    }
    let mut compared = CopyFindings::default();
    match joust_screen::inspect(&bundle, lane.pack.info().entry_point) {
        Err(unchecked) => findings.push(*unchecked),
        Ok(Inspection { findings: found, fingerprint }) => {
            findings.extend(
                found.into_iter().filter(|found| is_whole || found.rule != Check::EntryPoint),
            );
            let now = Timestamp::now();
            let committed_at = author.as_ref().map_or(now, |author| {
                state.committed_at(
                    author,
                    &bundles::commitment_to(lane, &bundle, author, state),
                    now,
                )
            });
            let candidate = Candidate {
                author: author.as_ref(),
                bundle: bundles::as_entered(lane, &bundle).hash(),
                committed_at,
                fingerprint: &fingerprint,
            };
            // All bundles in which nothing runs look alike.
            let starts = findings.iter().all(|found| found.rule != Check::EntryPoint);
            if is_whole && (starts || !fingerprint.marks.is_empty()) {
                compared = compare(lane, &bundle, &candidate, state).unwrap_or_else(unchecked);
            }
        }
    }
    let CopyFindings { findings: copies, fork_of, mut overtaken } = compared;
    findings.extend(copies);
    findings.retain(|found| config.screen.makes(found.rule));
    if is_read && Finding::worst(&findings) < Severity::Invalid {
        let unrun = |error: Error| {
            Some(Check::Unchecked.because(error.about("it could not be run on the sentinels")))
        };
        findings.extend(sentinel::check(lane, &bundle).unwrap_or_else(unrun));
        findings.extend(start_up::check(lane, &bundle));
    }
    overtaken.retain(|flag| config.screen.makes(flag.finding.rule));
    findings.sort_by_key(|found| std::cmp::Reverse(found.severity));
    Screening { bundle: is_read.then_some(bundle), author, findings, fork_of, overtaken }
}

fn compare(
    lane: &Lane,
    bundle: &Bundle,
    candidate: &Candidate,
    state: &State,
) -> Result<CopyFindings> {
    let known = Fingerprints { lane, state, model: model_of(lane, bundle) };
    let mut examples = Vec::new();
    let agents = &lane.pack.info().agents;
    let launchers = agents.launchers.iter().map(|(_, launcher)| launcher);
    for example in agents.examples.iter().chain([&agents.scaffold]).chain(launchers) {
        examples.push(known.kept(&example.hash(), || Ok(example.clone()))?.marks);
    }
    copies::compare(candidate, state, &Marks::union(&examples), &known)
}

fn model_of(lane: &Lane, bundle: &Bundle) -> Option<String> {
    bundles::picked_model(lane, bundle)
        .unwrap_or_default()
        .or_else(|| Some(lane.model().ok()?.name.clone()))
}

/// A king that the operator seats is published too, so it may hold no key either.
pub(crate) fn check_fit_to_reign(lane: &Lane, bundle: &Bundle) -> Result<()> {
    let mut findings = inspect(lane, bundle)?.findings;
    findings.retain(|found| found.severity == Severity::Invalid);
    if findings.is_empty() {
        Ok(())
    } else {
        Err(Finding::error(findings, Path::new("the bundle")))
    }
}

fn inspect(lane: &Lane, bundle: &Bundle) -> Result<Inspection> {
    joust_screen::inspect(bundle, lane.pack.info().entry_point)
        .map_err(|unchecked| Error::machine(unchecked.message, "try again"))
}

fn unchecked(error: Error) -> CopyFindings {
    let message = format!("it could not be compared with earlier bundles: {}", error.message);
    CopyFindings {
        findings: vec![Check::Unchecked.finds(message, error.fix)],
        ..CopyFindings::default()
    }
}

/// Earlier bundles' fingerprints, each made when it is first needed and then kept.
struct Fingerprints<'a> {
    lane: &'a Lane,
    state: &'a State,
    /// The candidate's.
    model: Option<String>,
}

impl Fingerprints<'_> {
    fn kept(&self, hash: &Digest, bundle: impl FnOnce() -> Result<Bundle>) -> Result<Fingerprint> {
        let ledger = self.lane.ledger();
        let form = format!("{} {VERSION}", self.lane.config().pack);
        if let Some(kept) =
            ledger.fingerprint(&form, hash)?.and_then(|bytes| Fingerprint::from_bytes(&bytes))
        {
            return Ok(kept);
        }
        let made = inspect(self.lane, &bundle()?)?.fingerprint;
        ledger.keep_fingerprint(&form, hash, &made.to_bytes()).map(|()| made)
    }
}

impl EarlierBundles for Fingerprints<'_> {
    fn fingerprint(&self, bundle: &Digest) -> Result<Fingerprint> {
        self.kept(bundle, || known::bundle(self.lane, bundle))
    }

    /// A sketch depends on what is public, so a new king has them all made again.
    fn sketches(&self, public: &Marks) -> Result<HashMap<Digest, Sketch>> {
        let ledger = self.lane.ledger();
        let lane = &self.lane.name;
        let form = format!("{VERSION} {:x}", public.hash());
        let mut sketches = ledger.sketches(lane, &form, Sketch::from_bytes)?;
        let mut made = Vec::new();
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
            || model_of(self.lane, &known::bundle(self.lane, bundle)?) == self.model)
    }
}

//! Images that a lane has seen. One that comes back for another problem was not made for it.

use joust_core::{Digest, Result, Trial, ladder};

use crate::arena::Lane;
use crate::duel::stored_trial::StoredTrial;

/// Of the 64 bits in a perceptual hash.
const MOST_DIFFERENCE: u32 = 5;

struct KnownImage {
    /// `None` if it is from an earlier round, and so is held against everyone.
    bundle: Option<Digest>,
    problem: Digest,
    likeness: u64,
}

pub struct Archive<'a> {
    lane: &'a Lane,
    seen: Vec<KnownImage>,
}

impl<'a> Archive<'a> {
    /// With every image of the lane's closed rounds.
    pub fn open(lane: &'a Lane) -> Result<Self> {
        let mut archive = Self { lane, seen: Vec::new() };
        let rounds = if lane.pack.info().extras.pairwise.is_some() {
            lane.ledger().rounds(&lane.name)?
        } else {
            Vec::new()
        };
        for trials in rounds.iter().filter_map(|round| round.trials) {
            for StoredTrial { problem, trial, .. } in lane.data(&trials)?.parse::<Vec<_>>()? {
                let likeness = archive.likeness(&trial)?;
                archive.seen.extend(likeness.map(|likeness| KnownImage {
                    bundle: None,
                    problem,
                    likeness,
                }));
            }
        }
        Ok(archive)
    }

    fn likeness(&self, trial: &Trial) -> Result<Option<u64>> {
        let graded = self.lane.pack.info().extras.pairwise.as_deref().zip(trial.evidence_hash);
        graded.map_or(Ok(None), |(pack, evidence)| pack.likeness(&self.lane.data(&evidence)?))
    }

    /// Takes a bundle's trials in draw order, and marks one that repeats. Within a round no bundle
    /// is held to another's images, so none can spoil them by going first.
    pub fn admit(&mut self, bundle: Digest, problem: Digest, trial: &mut Trial) -> Result<bool> {
        let Some(likeness) = self.likeness(trial)? else { return Ok(false) };
        let is_like = |seen: &KnownImage| {
            seen.bundle.is_none_or(|own| own == bundle)
                && seen.problem != problem
                && (seen.likeness ^ likeness).count_ones() <= MOST_DIFFERENCE
        };
        let repeats = self.seen.iter().any(is_like);
        match repeats {
            true => ladder::mark_repeated(trial),
            false => self.seen.push(KnownImage { bundle: Some(bundle), problem, likeness }),
        }
        Ok(repeats)
    }
}

//! Finds the whole trial behind one of a round's outcomes.

use joust_core::{Digest, Result, Trial};
use joust_pack::Data;
use serde_json::value::RawValue;

use crate::arena::Lane;
use crate::duel::StoredTrial;
use crate::watch::view::{Outcome, RoundView};

/// The whole trial behind one of a round's outcomes.
pub fn find(
    lane: &Lane,
    round: &RoundView,
    Outcome(_, number, _): Outcome,
) -> Result<Option<Trial>> {
    match &round.ending {
        Some(ending) => ending.trials.map_or(Ok(None), |blob| stored_trial(lane, &blob, number)),
        None => lane.ledger().numbered_trial(&lane.name, number),
    }
}

pub(crate) fn stored_trial(lane: &Lane, blob: &Digest, number: u32) -> Result<Option<Trial>> {
    let all: Vec<Box<RawValue>> = lane.data(blob)?.parse()?;
    all.get(number as usize)
        .map(|json| Ok(Data(json.get().into()).parse::<StoredTrial>()?.trial))
        .transpose()
}

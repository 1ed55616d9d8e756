//! Gathers the room's quotes for a report.

use std::collections::btree_map::Entry;

use joust_core::Result;
use joust_record::{Attestation, Evidence, Report};

use crate::arena::Lane;

pub(super) fn attestation(lane: &Lane, report: &Report) -> Result<Option<Attestation>> {
    let mut all = Attestation::default();
    for hash in report.trials().filter_map(|trial| Some(trial.room?.quote_hash)) {
        let mut evidence: Evidence = lane.data(&hash)?.parse()?;
        evidence.details.take_if(|_| report.lock.held_out);
        if let Entry::Vacant(place) = all.event_logs.entry(evidence.event_log) {
            place.insert(String::from_utf8_lossy(&lane.data(&evidence.event_log)?.0).into_owned());
        }
        if let Some(hash) = evidence.collateral.filter(|hash| !all.collateral.contains_key(hash)) {
            all.collateral.insert(hash, lane.data(&hash)?.parse()?);
        }
        all.quotes.insert(hash, evidence);
    }
    Ok(Some(all).filter(|all| !all.quotes.is_empty()))
}

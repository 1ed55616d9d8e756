//! Tests a new crown as soon as there are fresh problems for it, whatever the lane's schedule.

use jiff::Timestamp;
use joust_core::{Digest, Result};
use joust_engine::pool::fresh::SecondTest;
use joust_engine::{Lane, round};

use crate::Bot;

fn note(lane: &Lane) -> String {
    format!("confirming {}", lane.name)
}

/// Names the day, the crown and its problems, if there are any. A test that cannot go on, for want of
/// money or of usable problems, is so tried again only when one of those has changed.
fn occasion(lane: &Lane) -> Result<Option<Digest>> {
    let test = SecondTest::of(lane, &lane.state()?)?.filter(|test| !test.problems.is_empty());
    let day = Timestamp::now().strftime("%F").to_string();
    Ok(test.map(|test| {
        Digest::of_json(&(
            day,
            test.crowned_in,
            Vec::from_iter(test.problems.iter().map(|problem| problem.digest)),
        ))
    }))
}

impl Bot<'_> {
    pub(crate) fn is_confirming_due(&self, lane: &Lane) -> Result<bool> {
        let Some(occasion) = occasion(lane)? else { return Ok(false) };
        Ok(self.ledger().unfinished_round(&lane.name)?.is_none()
            && self.ledger().note(&note(lane))? != Some(occasion))
    }

    pub(crate) fn confirm(&self, lane: &Lane) -> Result<()> {
        let tested =
            || Ok::<_, joust_core::Error>(lane.state()?.heir().and_then(|heir| heir.king.round));
        let before = tested()?;
        let ran = self.refresh(lane).and_then(|()| self.compete("confirm", lane, round::confirm));
        if !self.is_dry
            && tested()? == before
            && let Some(occasion) = occasion(lane)?
        {
            self.ledger().set_note(&note(lane), &occasion)?;
        }
        ran
    }
}

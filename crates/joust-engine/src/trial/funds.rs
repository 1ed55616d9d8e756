//! The operator's money: what may be spent, and what was.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use joust_core::{Author, Digest, Error, Result};
use joust_gateway::{Model, Purse};
use serde::Serialize;

use crate::arena::Lane;
use crate::trial::prepayment::Prepayment;

const WEEK_SECONDS: i64 = 7 * 86_400;
/// The Unix epoch was a Thursday.
const MONDAY_TO_EPOCH: i64 = 3 * 86_400;

/// Weeks turn on Monday at 00:00 UTC.
pub fn this_week() -> i64 {
    (Timestamp::now().as_second() + MONDAY_TO_EPOCH) / WEEK_SECONDS
}

/// Who pays for some trials.
#[derive(Default)]
pub struct Funds {
    pub round: Option<u32>,
    /// It is the lane's money, and not that of someone who practises.
    pub is_the_lanes: bool,
    /// `None` if there is no cap.
    pub purse: Option<Arc<Purse>>,
    pub(crate) prepayment: Option<Arc<Prepayment>>,
    /// The bundles that a sealed key pays for.
    pub payers: HashMap<Digest, Author>,
}

impl Funds {
    /// For practice.
    pub fn up_to(usd: Option<f64>) -> Self {
        Self { purse: usd.map(Purse::new), ..Self::default() }
    }

    /// Whether something that costs `usd` can be begun.
    pub fn cover(&self, usd: f64) -> bool {
        self.purse.as_ref().is_none_or(|purse| usd <= purse.left().max(0.0) + Purse::ROUNDING)
    }
}

/// The step by which a lane learns what its models cost. Prices change, so each week learns anew.
#[derive(Serialize)]
#[serde(tag = "step", rename = "learn_prices")]
pub(crate) struct LearnPrices {
    models: Digest,
    week: i64,
}

/// What a round may still spend, and the key of the cap that says so.
pub struct Allowance {
    pub usd: f64,
    pub key: &'static str,
}

pub(crate) fn spent_this_week(lane: &Lane) -> Result<f64> {
    let monday = Timestamp::from_second(this_week() * WEEK_SECONDS - MONDAY_TO_EPOCH);
    lane.ledger().capped_spending_since(&lane.name, monday.expect("it is in range"))
}

/// For the open round or, without a number, for the next. `None` if there is no cap.
pub(crate) fn allowance(lane: &Lane, round: Option<u32>) -> Result<Option<Allowance>> {
    let ledger = lane.ledger();
    let budget = lane.config().budget;
    let in_round = round.map_or(Ok(None), |round| ledger.spent_in_round(&lane.name, round))?;
    let caps = [
        ("budget.round_usd", budget.round_usd, in_round.unwrap_or(0.0)),
        ("budget.week_usd", budget.week_usd, spent_this_week(lane)?),
    ];
    let left = caps
        .into_iter()
        .filter_map(|(key, cap, spent)| Some(Allowance { usd: (cap? - spent).max(0.0), key }));
    Ok(left.min_by(|a, b| a.usd.total_cmp(&b.usd)))
}

/// The operator's money for the open round or, without a number, for work outside a round.
pub(crate) fn of(lane: &Lane, round: Option<u32>) -> Result<Funds> {
    let usd = allowance(lane, round)?.map(|allowance| allowance.usd);
    let funds = Funds { round, is_the_lanes: true, ..Funds::up_to(usd) };
    if let Some(purse) = &funds.purse {
        purse.learn(lane.ledger().result(&prices_step(lane))?.unwrap_or_default());
    }
    Ok(funds)
}

pub(crate) fn prices_step(lane: &Lane) -> LearnPrices {
    let named = |model: &Model| {
        let image = model.image.as_ref().and_then(|image| image.price);
        (model.pin(), model.input_price, model.output_price, image)
    };
    let models = [lane.model().ok(), lane.config().judge.as_ref()];
    LearnPrices {
        models: Digest::of_json(&models.map(|model| model.map(named))),
        week: this_week(),
    }
}

/// Names a bundle with all that can change what its trials cost.
pub(crate) fn cost_key(lane: &Lane, bundle: &Digest) -> Result<Digest> {
    let model = lane.model()?;
    let prices = (model.input_price, model.output_price);
    Ok(Digest::of_json(&(bundle, model.pin(), prices, lane.config().limits)))
}

/// What to set aside for one of a bundle's trials: the most that one has cost.
pub(crate) fn reserve_for(lane: &Lane, bundle: &Digest) -> Result<Option<f64>> {
    lane.ledger().dearest(&cost_key(lane, bundle)?)
}

pub fn usual_cost(lane: &Lane, bundle: &Digest) -> Result<Option<f64>> {
    lane.ledger().usual_cost(&lane.name, &cost_key(lane, bundle)?)
}

/// A round that could not pay for one problem is not begun.
pub(crate) fn check_funds(lane: &Lane, bundles: &[Digest]) -> Result<()> {
    let Some(Allowance { usd, key }) = allowance(lane, None)? else { return Ok(()) };
    let mut needed = 0.0;
    for bundle in bundles {
        needed += reserve_for(lane, bundle)?.unwrap_or(0.0);
    }
    if usd > Purse::ROUNDING && needed <= usd + Purse::ROUNDING {
        return Ok(());
    }
    let wait = if key == "budget.week_usd" { "wait for Monday, or " } else { "" };
    Err(Error::budget(
        format!("`{key}` leaves ${usd:.4}, too little for one problem; the entries stay pending"),
        format!("{wait}raise it; a problem has cost up to ${needed:.4}"),
    ))
}

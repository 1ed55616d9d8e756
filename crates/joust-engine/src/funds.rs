//! The operator's money: what may be spent, and what was.

use std::{collections::HashMap, sync::Arc, time::Instant};

use jiff::Timestamp;
use joust_core::{Author, Digest, Doubt, Error, ErrorKind, Result, Usage};
use joust_gateway::{Pin, Purse};
use joust_ledger::Spender;

use crate::{
    Engine, Lane,
    executor::Ran,
    step::{GradeResult, GradeStep, Outcome, Solve, SolveResult},
};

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
    /// `None` if there is no cap.
    pub purse: Option<Arc<Purse>>,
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

/// What a round may still spend, and the key of the cap that says so.
pub struct Allowance {
    pub usd: f64,
    pub key: &'static str,
}

impl Lane<'_> {
    pub(crate) fn spent_this_week(&self) -> Result<f64> {
        let monday = Timestamp::from_second(this_week() * WEEK_SECONDS - MONDAY_TO_EPOCH);
        self.ledger().spent_on_rounds_since(self.name, monday.expect("it is in range"))
    }

    /// For the open round or, without a number, for the next. `None` if there is no cap.
    pub(crate) fn allowance(&self, round: Option<u32>) -> Result<Option<Allowance>> {
        let (ledger, budget) = (self.ledger(), self.config().budget);
        let in_round = round.map_or(Ok(None), |round| ledger.spent_in_round(self.name, round))?;
        let caps = [
            ("budget.round_usd", budget.round_usd, in_round.unwrap_or(0.0)),
            ("budget.week_usd", budget.week_usd, self.spent_this_week()?),
        ];
        let left = caps
            .into_iter()
            .filter_map(|(key, cap, spent)| Some(Allowance { usd: (cap? - spent).max(0.0), key }));
        Ok(left.min_by(|a, b| a.usd.total_cmp(&b.usd)))
    }

    /// The operator's money for the open round or, without a number, for preparing the next.
    pub(crate) fn funds(&self, round: Option<u32>) -> Result<Funds> {
        Ok(Funds { round, ..Funds::up_to(self.allowance(round)?.map(|allowance| allowance.usd)) })
    }

    /// Names a bundle with all that can change what its trials cost.
    pub(crate) fn cost_key(&self, bundle: &Digest) -> Result<Digest> {
        let model = self.model()?;
        let prices = (model.input_price, model.output_price);
        Ok(Digest::of_json(&(bundle, model.pin(), prices, self.config().limits)))
    }

    /// What to set aside for one of a bundle's trials: the most that one has cost.
    pub(crate) fn reserve_for(&self, bundle: &Digest) -> Result<Option<f64>> {
        self.ledger().dearest(&self.cost_key(bundle)?)
    }

    pub fn usual_cost(&self, bundle: &Digest) -> Result<Option<f64>> {
        self.ledger().usual_cost(self.name, &self.cost_key(bundle)?)
    }

    pub(crate) fn pay_judge(
        &self,
        judge: Option<&Pin>,
        usd: Option<f64>,
        funds: &Funds,
    ) -> Result<()> {
        let spender =
            Spender { lane: self.name, round: funds.round, agent: Digest::of_json(&judge) };
        usd.map_or(Ok(()), |usd| self.ledger().spend(&spender, usd, true).map(drop))
    }

    /// A round that could not pay for one problem is not begun.
    pub(crate) fn check_funds(&self, bundles: &[Digest]) -> Result<()> {
        let Some(Allowance { usd, key }) = self.allowance(None)? else { return Ok(()) };
        let mut needed = 0.0;
        for bundle in bundles {
            needed += self.reserve_for(bundle)?.unwrap_or(0.0);
        }
        if usd > Purse::ROUNDING && needed <= usd + Purse::ROUNDING {
            return Ok(());
        }
        let wait = if key == "budget.week_usd" { "wait for Monday, or " } else { "" };
        Err(Error::budget(
            format!(
                "`{key}` leaves ${usd:.4}, too little for one problem; the entries stay pending"
            ),
            format!("{wait}raise it; a problem has cost up to ${needed:.4}"),
        ))
    }
}

impl Engine<'_> {
    /// Runs a grade, and records what its judge cost.
    pub(crate) fn paid_grade(&self, step: &GradeStep, funds: &Funds) -> Result<Ran<GradeResult>> {
        let run = |purse| {
            let began = Instant::now();
            let ran = self.executor().grade(step, purse)?.logged(began);
            self.lane.pay_judge(step.judge.as_ref(), ran.usd(), funds).map(|()| ran)
        };
        if step.judge.is_some() {
            self.spend(funds, self.workers.is_some(), run)
        } else {
            run(None)
        }
    }

    /// Runs a solve, and records what it costs whether or not its result counts.
    pub(crate) fn paid_solve(&self, step: &Solve, funds: &Funds) -> Result<Ran<SolveResult>> {
        let solve = |purse| {
            let began = Instant::now();
            self.executor().solve(step, purse).map(|ran| ran.logged(began))
        };
        let is_theirs = step.room.as_ref().is_some_and(|room| room.payer.is_some());
        if is_theirs || step.model.is_silent() || self.lane.model()?.url.is_none() {
            return solve(None);
        }
        let (ledger, agent) = (self.lane.ledger(), self.lane.cost_key(&step.bundle)?);
        let spender = Spender { lane: self.lane.name, round: funds.round, agent };
        self.spend(funds, step.room.is_some() || self.workers.is_some(), |purse| {
            let reserve = ledger.dearest(&agent)?.filter(|&usd| usd > 0.0);
            let reserved = reserve.map(|usd| ledger.spend(&spender, usd, false)).transpose()?;
            let ran = solve(purse);
            let cost = ran.as_ref().ok().and_then(Ran::usd);
            match reserved {
                Some(number) => ledger.settle(number, cost.unwrap_or(0.0))?,
                None if cost.is_some() || funds.purse.is_some() => {
                    ledger.spend(&spender, cost.unwrap_or(0.0), true)?;
                }
                None => {}
            }
            ran
        })
    }

    /// A step on another machine cannot reach the purse, and is lent a share of it.
    fn spend<T: Outcome>(
        &self,
        funds: &Funds,
        is_remote: bool,
        run: impl Fn(Option<Arc<Purse>>) -> Result<Ran<T>>,
    ) -> Result<Ran<T>> {
        let Some(purse) = funds.purse.as_ref().filter(|_| is_remote) else {
            return run(funds.purse.clone());
        };
        purse.lend(self.jobs, |share| {
            let ran = run(Some(share))?;
            let ran_out =
                matches!(&ran.doubt, Some(Doubt::Outage(error)) if error.kind == ErrorKind::Budget);
            let usage = Usage { cost_usd: ran.usd(), ..ran.result.usage() };
            Ok((ran, usage, ran_out))
        })
    }
}

//! Runs what calls a model, and records its cost whether or not its result counts.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use joust_core::{Digest, Doubt, ErrorKind, Result};
use joust_gateway::{Gateway, Pin, Purse};
use joust_ledger::{Ledger, Spender};

use crate::arena::Lane;
use crate::trial::executor::StepOutput;
use crate::trial::funds;
use crate::trial::funds::{Funds, LearnPrices};
use crate::trial::judge::JudgeSession;
use crate::trial::prepayment::{Prepayment, SaveLedger};
use crate::trial::runner::Runner;
use crate::trial::step::{GradeResult, GradeStep, Outcome, Solve, SolveResult, StepKind};

/// What one run of a step owes. It is in the ledger before it is spent, so it outlasts a kill.
struct StepAccount {
    ledger: Ledger,
    spender: Spender,
    prices: LearnPrices,
    prepayment: Option<Arc<Prepayment>>,
    /// Its row, and the amount there.
    row: Mutex<Option<(i64, f64)>>,
}

impl StepAccount {
    fn write(&self, usd: f64, is_settled: bool) -> Result<()> {
        let mut row = self.row.lock().expect("nothing panics under the lock");
        let (number, before) = match *row {
            Some((number, before)) => {
                self.ledger.amend(number, usd, is_settled).map(|()| (number, before))?
            }
            None => (self.ledger.spend(&self.spender, usd, is_settled)?, 0.0),
        };
        *row = Some((number, usd));
        self.draw(usd - before)
    }

    fn draw(&self, usd: f64) -> Result<()> {
        self.prepayment.as_ref().map_or(Ok(()), |prepayment| prepayment.draw(usd))
    }

    fn is_open(&self) -> bool {
        self.row.lock().expect("nothing panics under the lock").is_some()
    }

    /// `purse`, as a step on this machine is to use it.
    fn on(self: &Arc<Self>, purse: &Purse) -> Arc<Purse> {
        let account = self.clone();
        purse.account(move |usd| account.write(usd, false))
    }

    /// What the purse paid beyond the `reported` cost, for controls and lost attempts, is kept
    /// apart: it says nothing of what the agent's next trial will cost.
    fn close(&self, reported: Option<f64>, purse: Option<&Purse>) -> Result<()> {
        if let Some(prices) = purse.filter(|_| self.spender.is_capped).map(Purse::prices)
            && self.ledger.result(&self.prices)?.as_ref() != Some(&prices)
        {
            self.ledger.replace(&self.prices, &prices)?;
        }
        let spent = purse.map(Purse::spent).or(reported).unwrap_or(0.0);
        let own = reported.unwrap_or(0.0).min(spent + Purse::ROUNDING);
        if reported.is_some() || self.is_open() {
            self.write(own, true)?;
        }
        if spent > own + Purse::ROUNDING {
            self.ledger.spend(&self.spender, spent - own, false)?;
            self.draw(spent - own)?;
        }
        Ok(())
    }
}

fn spender(lane: &Lane, agent: Digest, funds: &Funds) -> Spender {
    Spender { lane: lane.name.clone(), round: funds.round, is_capped: funds.is_the_lanes, agent }
}

fn account(lane: &Lane, agent: Digest, funds: &Funds) -> Arc<StepAccount> {
    Arc::new(StepAccount {
        ledger: lane.ledger().clone(),
        spender: spender(lane, agent, funds),
        prices: funds::prices_step(lane),
        prepayment: funds.prepayment.clone(),
        row: Mutex::default(),
    })
}

/// Lets `ask` put questions to the judge from this machine.
pub(crate) fn judging<T>(
    lane: &Lane,
    (pin, gateway): (&Pin, Option<&Gateway>),
    funds: &Funds,
    ask: impl FnOnce(&JudgeSession) -> Result<T>,
) -> Result<T> {
    let account = account(lane, Digest::of_json(pin), funds);
    let mut session = JudgeSession::new(pin, gateway);
    session.ledger = Some(lane.ledger());
    session.purse = funds.purse.as_ref().map(|purse| account.on(purse));
    let answer = ask(&session);
    account.close(session.usage().cost_usd, session.purse.as_deref()).and(answer)
}

/// The operator's money for the open round. With a `save_ledger`, none is spent before a copy of the
/// ledger says so.
pub(crate) fn round_funds(
    lane: &Lane,
    round: u32,
    save_ledger: Option<SaveLedger>,
) -> Result<Funds> {
    let mut funds = funds::of(lane, Some(round))?;
    if let Some(save_ledger) = save_ledger {
        let spender = spender(lane, Digest::of("advance"), &funds);
        let usd = funds.purse.as_ref().map_or(f64::INFINITY, |purse| purse.left());
        funds.prepayment = Some(Prepayment::new(save_ledger, lane.ledger(), &spender, usd)?.into());
    }
    Ok(funds)
}

pub(crate) fn grade(
    runner: &Runner,
    step: &GradeStep,
    funds: &Funds,
) -> Result<StepOutput<GradeResult>> {
    let grade = |purse| {
        let began = Instant::now();
        runner.executor().grade(step, purse).map(|ran| ran.logged(began))
    };
    match &step.judge {
        Some(pin) => spend(runner, Digest::of_json(pin), funds, runner.workers.is_some(), grade),
        None => grade(None),
    }
}

pub(crate) fn solve(
    runner: &Runner,
    step: &Solve,
    funds: &Funds,
) -> Result<StepOutput<SolveResult>> {
    let solve = |purse| {
        let began = Instant::now();
        runner.executor().solve(step, purse).map(|ran| ran.logged(began))
    };
    let is_theirs = step.room.as_ref().is_some_and(|room| room.payer.is_some());
    if is_theirs || step.model.is_silent() || runner.lane.model()?.url.is_none() {
        return solve(None);
    }
    let is_remote = step.room.is_some() || runner.workers.is_some();
    spend(runner, funds::cost_key(&runner.lane, &step.bundle)?, funds, is_remote, solve)
}

/// A step on another machine cannot reach the purse, and is lent a share of it.
fn spend<T: Outcome>(
    runner: &Runner,
    agent: Digest,
    funds: &Funds,
    is_remote: bool,
    run: impl Fn(Option<Arc<Purse>>) -> Result<StepOutput<T>>,
) -> Result<StepOutput<T>> {
    let on_account = |account: &StepAccount, purse: Option<Arc<Purse>>| {
        let ran = run(purse.clone());
        let reported = ran.as_ref().ok().and_then(StepOutput::usd);
        if let Some((purse, ran)) = purse.as_ref().zip(ran.as_ref().ok()).filter(|_| is_remote) {
            let lost = purse.spent() * f64::from(ran.lost);
            purse.charge(lost.max(reported.unwrap_or(0.0) - purse.spent()));
        }
        // Under a cap even a free trial is recorded, so that its agent's cost is known.
        let is_counted = purse.is_some() && ran.is_ok() && T::KIND == StepKind::Solve;
        account.close(reported.or(is_counted.then_some(0.0)), purse.as_deref()).and(ran)
    };
    // Where calls cannot be followed one by one, a kill costs as much as the dearest run.
    let unfollowed = |purse| {
        let account = account(&runner.lane, agent, funds);
        if let Some(usd) = runner.lane.ledger().dearest(&agent)?.filter(|&usd| usd > 0.0) {
            account.write(usd, false)?;
        }
        on_account(&account, purse)
    };
    match &funds.purse {
        None => unfollowed(None),
        Some(purse) if is_remote => purse.lend(runner.jobs, |share| {
            let ran = unfollowed(Some(share))?;
            let ran_out =
                matches!(&ran.doubt, Some(Doubt::Outage(error)) if error.kind == ErrorKind::Budget);
            Ok((ran, ran_out))
        }),
        Some(purse) => {
            let account = account(&runner.lane, agent, funds);
            on_account(&account, Some(account.on(purse)))
        }
    }
}

/// Proves that the lane's judge, or its lack of one, may decide a crown. Its rulings are kept
/// like any others, so a pin is examined once and cannot try again.
pub fn examine_judge(lane: &Lane, round: Option<u32>) -> Result<()> {
    let Some(exam) = lane.pack.info().extras.examine_judge else { return Ok(()) };
    let Some(judge) = &lane.config().judge else { return exam(None) };
    let pin = judge.pin();
    let gateway = lane.gateway(judge).map_err(|error| error.about("the judge"))?;
    let examine = |session: &JudgeSession| exam(Some(session));
    judging(lane, (&pin, Some(&gateway)), &funds::of(lane, round)?, examine)
}

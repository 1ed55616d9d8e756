//! Runs what calls a model, and records its cost whether or not its result counts.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use joust_core::{Digest, Doubt, ErrorKind, Result};
use joust_gateway::{Gateway, Pin, Purse};
use joust_ledger::{Ledger, Spender};

use crate::{
    Bench, Engine, Lane,
    advance::Advance,
    executor::Ran,
    funds::{Funds, LearnPrices},
    step::{GradeResult, GradeStep, Outcome, Solve, SolveResult},
};

/// What one run of a step owes. It is in the ledger before it is spent, so it outlasts a kill.
struct Tab {
    ledger: Ledger,
    spender: Spender,
    prices: LearnPrices,
    advance: Option<Arc<Advance>>,
    /// Its row, and the amount there.
    row: Mutex<Option<(i64, f64)>>,
}

impl Tab {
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
        self.advance.as_ref().map_or(Ok(()), |advance| advance.draw(usd))
    }

    fn is_open(&self) -> bool {
        self.row.lock().expect("nothing panics under the lock").is_some()
    }

    /// `purse`, as a step on this machine is to use it.
    fn on(self: &Arc<Self>, purse: &Purse) -> Arc<Purse> {
        let tab = self.clone();
        purse.tab(move |usd| tab.write(usd, false))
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

impl Lane<'_> {
    fn spender(&self, agent: Digest, funds: &Funds) -> Spender {
        Spender {
            lane: self.name.clone(),
            round: funds.round,
            is_capped: funds.is_the_lanes,
            agent,
        }
    }

    fn tab(&self, agent: Digest, funds: &Funds) -> Arc<Tab> {
        Arc::new(Tab {
            ledger: self.ledger().clone(),
            spender: self.spender(agent, funds),
            prices: self.prices_step(),
            advance: funds.advance.clone(),
            row: Mutex::default(),
        })
    }

    /// Lets `ask` put questions to the judge from this machine.
    pub(crate) fn paid_judging<T>(
        &self,
        (pin, gateway): (&Pin, Option<&Gateway>),
        funds: &Funds,
        ask: impl FnOnce(&Bench) -> Result<T>,
    ) -> Result<T> {
        let tab = self.tab(Digest::of_json(pin), funds);
        let mut bench = Bench::new(pin, gateway);
        bench.ledger = Some(self.ledger());
        bench.purse = funds.purse.as_ref().map(|purse| tab.on(purse));
        let answer = ask(&bench);
        tab.close(bench.usage().cost_usd, bench.purse.as_deref()).and(answer)
    }
}

impl Engine<'_> {
    /// The operator's money for the open round.
    pub(crate) fn round_funds(&self, round: u32) -> Result<Funds> {
        let mut funds = self.lane.funds(Some(round))?;
        if let Some(keeper) = self.steward.and_then(|steward| steward.keeper()) {
            let spender = self.lane.spender(Digest::of("advance"), &funds);
            let usd = funds.purse.as_ref().map_or(f64::INFINITY, |purse| purse.left());
            funds.advance = Some(Advance::new(keeper, self.lane.ledger(), &spender, usd)?.into());
        }
        Ok(funds)
    }

    pub(crate) fn paid_grade(&self, step: &GradeStep, funds: &Funds) -> Result<Ran<GradeResult>> {
        let grade = |purse| {
            let began = Instant::now();
            self.executor().grade(step, purse).map(|ran| ran.logged(began))
        };
        match &step.judge {
            Some(pin) => self.spend(Digest::of_json(pin), funds, self.workers.is_some(), grade),
            None => grade(None),
        }
    }

    pub(crate) fn paid_solve(&self, step: &Solve, funds: &Funds) -> Result<Ran<SolveResult>> {
        let solve = |purse| {
            let began = Instant::now();
            self.executor().solve(step, purse).map(|ran| ran.logged(began))
        };
        let is_theirs = step.room.as_ref().is_some_and(|room| room.payer.is_some());
        if is_theirs || step.model.is_silent() || self.lane.model()?.url.is_none() {
            return solve(None);
        }
        let is_remote = step.room.is_some() || self.workers.is_some();
        self.spend(self.lane.cost_key(&step.bundle)?, funds, is_remote, solve)
    }

    /// A step on another machine cannot reach the purse, and is lent a share of it.
    fn spend<T: Outcome>(
        &self,
        agent: Digest,
        funds: &Funds,
        is_remote: bool,
        run: impl Fn(Option<Arc<Purse>>) -> Result<Ran<T>>,
    ) -> Result<Ran<T>> {
        let on_tab = |tab: &Tab, purse: Option<Arc<Purse>>| {
            let ran = run(purse.clone());
            let reported = ran.as_ref().ok().and_then(Ran::usd);
            if let Some((purse, ran)) = purse.as_ref().zip(ran.as_ref().ok()).filter(|_| is_remote)
            {
                let lost = purse.spent() * f64::from(ran.lost);
                purse.charge(lost.max(reported.unwrap_or(0.0) - purse.spent()));
            }
            // Under a cap even a free trial is recorded, so that its agent's cost is known.
            let is_counted = purse.is_some() && ran.is_ok() && T::KIND == SolveResult::KIND;
            tab.close(reported.or(is_counted.then_some(0.0)), purse.as_deref()).and(ran)
        };
        // Where calls cannot be followed one by one, a kill costs as much as the dearest run.
        let unfollowed = |purse| {
            let tab = self.lane.tab(agent, funds);
            if let Some(usd) = self.lane.ledger().dearest(&agent)?.filter(|&usd| usd > 0.0) {
                tab.write(usd, false)?;
            }
            on_tab(&tab, purse)
        };
        match &funds.purse {
            None => unfollowed(None),
            Some(purse) if is_remote => purse.lend(self.jobs, |share| {
                let ran = unfollowed(Some(share))?;
                let ran_out = matches!(&ran.doubt, Some(Doubt::Outage(error)) if error.kind == ErrorKind::Budget);
                Ok((ran, ran_out))
            }),
            Some(purse) => {
                let tab = self.lane.tab(agent, funds);
                on_tab(&tab, Some(tab.on(purse)))
            }
        }
    }
}

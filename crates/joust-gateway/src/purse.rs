//! The operator's money, which many lines share.
//!
//! The most that an attempt could cost is set aside before it is sent, and stays charged unless the
//! provider says otherwise. A trial on another machine is lent a share, which is a purse there.

use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use joust_core::{Error, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::price::{Demand, PriceList, Quote, Tokens};

/// One spender's way into the money.
pub struct Purse {
    shared: Arc<PurseCore>,
    spent: Mutex<f64>,
    under_way: Mutex<f64>,
    journal: Option<Journal>,
}

/// Hears of all that a spender owes whenever that changes, so that a kill forgets nothing.
type Journal = Box<dyn Fn(f64) -> Result<()> + Send + Sync>;

struct PurseCore {
    state: Mutex<State>,
    /// Calls wait on the one, and steps that want a share on the other.
    paid: Notify,
    repaid: Condvar,
}

struct State {
    share: Share,
    /// Attempts in flight and shares that are out, and what is set aside for them.
    holders: usize,
    held: f64,
    is_unpriced: bool,
}

/// An amount, with what is known of prices.
#[derive(Clone, Serialize, Deserialize)]
pub struct Share {
    usd: f64,
    /// There is more where it came from.
    is_part: bool,
    prices: PriceList,
}

/// An attempt that is under way. If it is dropped, what was set aside stays charged.
pub(crate) struct Bill {
    purse: Arc<Purse>,
    demand: Demand,
    hold: Hold,
    usd: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Hold {
    usd: f64,
    /// What a kill is taken to have cost.
    at_stake: f64,
}

impl Purse {
    /// Sums of cents are not exact as floats.
    pub const ROUNDING: f64 = 1e-9;

    pub fn new(usd: f64) -> Arc<Self> {
        Self::of(Share { usd, is_part: false, prices: PriceList::default() })
    }

    pub fn of(share: Share) -> Arc<Self> {
        let state = Mutex::new(State { share, holders: 0, held: 0.0, is_unpriced: false });
        let shared = Arc::new(PurseCore { state, paid: Notify::new(), repaid: Condvar::new() });
        Arc::new(Self {
            shared,
            spent: Mutex::default(),
            under_way: Mutex::default(),
            journal: None,
        })
    }

    /// The same money for one step, whose own spending is counted and told to `journal`.
    pub fn account(
        &self,
        journal: impl Fn(f64) -> Result<()> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let shared = self.shared.clone();
        Arc::new(Self {
            shared,
            spent: Mutex::default(),
            under_way: Mutex::default(),
            journal: Some(Box::new(journal)),
        })
    }

    pub fn left(&self) -> f64 {
        self.state().share.usd
    }

    /// By this spender, with what is charged for attempts whose cost was never told.
    pub fn spent(&self) -> f64 {
        *self.spent.lock().expect("nothing panics under the lock")
    }

    /// All of it, to be sent to or from the machine that spends it.
    pub fn whole(&self) -> Share {
        self.state().share.clone()
    }

    /// Takes in what came back from the machine that had all of it.
    pub fn take_back(&self, rest: Share) {
        self.charge((self.left() - rest.usd).max(0.0));
        self.learn(rest.prices);
    }

    pub fn prices(&self) -> PriceList {
        self.state().share.prices.clone()
    }

    pub fn learn(&self, prices: PriceList) {
        self.state().share.prices.add(prices);
    }

    pub fn charge(&self, usd: f64) {
        self.state().share.usd -= usd;
        *self.spent.lock().expect("nothing panics under the lock") += usd;
    }

    /// Runs a step on a share of the purse, which up to `among` steps divide. `run` says whether
    /// the share ran out; if so it runs again on more, while there is more.
    pub fn lend<T>(
        &self,
        among: usize,
        mut run: impl FnMut(Arc<Self>) -> Result<(T, bool)>,
    ) -> Result<T> {
        let mut wanted = 0.0;
        loop {
            let share = self.take_share(among, wanted);
            let lent = Self::of(share.clone());
            let ran = run(lent.clone());
            self.learn(lent.prices());
            self.release(share.usd, lent.spent());
            match ran? {
                (_, true) if share.is_part => wanted = 4.0 * share.usd,
                (done, _) => return Ok(done),
            }
        }
    }

    /// Until a call's price is known, one step at a time has the whole purse.
    fn take_share(&self, among: usize, wanted: f64) -> Share {
        let least = |state: &State| {
            let ceiling = state.share.prices.usual_ceiling();
            ceiling.map_or(f64::INFINITY, |usd| usd.max(wanted).max(2.0 * Self::ROUNDING))
        };
        let must_wait = |state: &mut State| state.holders > 0 && state.free() < least(state);
        let waited = self.shared.repaid.wait_while(self.state(), must_wait);
        let mut state = waited.expect("nothing panics under the lock");
        let even = state.free() / among.saturating_sub(state.holders).max(1) as f64;
        let usd = even.max(least(&state)).min(state.free());
        state.holders += 1;
        state.held += usd;
        let is_part = usd < state.share.usd - Self::ROUNDING;
        Share { usd, is_part, prices: state.share.prices.clone() }
    }

    /// Waits until the attempt can be paid for. `waiting` gives what is to be kept for that long.
    pub(crate) async fn open_bill<T>(
        self: &Arc<Self>,
        demand: Demand,
        waiting: impl Fn() -> T,
    ) -> Result<Bill> {
        let mut kept = None;
        loop {
            let paid = self.shared.paid.notified();
            let admitted = self.state().admit(&demand)?;
            if let Some(hold) = admitted {
                kept.get_or_insert_with(&waiting);
                return self.bill(demand, hold);
            }
            kept.get_or_insert_with(&waiting);
            paid.await;
        }
    }

    /// While no price is known the control does not wait, because it is how one is learned.
    pub(crate) async fn open_control_bill(self: &Arc<Self>, demand: Demand) -> Result<Bill> {
        if self.state().quote(&demand).is_some() {
            return self.open_bill(demand, || ()).await;
        }
        self.state().holders += 1;
        self.bill(demand, Hold::default())
    }

    fn bill(self: &Arc<Self>, demand: Demand, hold: Hold) -> Result<Bill> {
        let mut bill = Bill { purse: self.clone(), demand, hold, usd: Some(0.0) };
        self.note(hold.at_stake)?;
        bill.usd = None;
        Ok(bill)
    }

    fn note(&self, at_stake: f64) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        // It can take seconds, in which other lines must be served.
        tokio::task::block_in_place(|| {
            let mut under_way = self.under_way.lock().expect("nothing panics under the lock");
            *under_way += at_stake;
            journal(self.spent() + under_way.max(0.0))
        })
    }

    fn release(&self, held: f64, usd: f64) {
        self.charge(usd);
        let mut state = self.state();
        state.holders -= 1;
        state.held = if state.holders == 0 { 0.0 } else { state.held - held };
        self.shared.paid.notify_waiters();
        self.shared.repaid.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock().expect("nothing panics under the lock")
    }
}

impl State {
    fn free(&self) -> f64 {
        (self.share.usd - self.held).max(0.0)
    }

    fn quote(&self, demand: &Demand) -> Option<Quote> {
        self.share.prices.quote(demand)
    }

    /// `None` if it must wait. A call whose ceiling does not fit holds all the money, alone.
    fn admit(&mut self, demand: &Demand) -> Result<Option<Hold>> {
        if self.is_unpriced {
            return Err(Error::input(
                "the cap on spending cannot be kept, as the provider reports no cost",
                "set `model.input_price` and `model.output_price`, to 0 if the model is free",
            ));
        }
        let left = self.share.usd;
        let quote = self.quote(demand);
        let needed = quote.map_or(0.0, |quote| quote.needed);
        let reached = || Error::budget("the cap on spending is reached", "raise it to go on");
        if left <= Purse::ROUNDING || needed > left + Purse::ROUNDING {
            return Err(reached());
        }
        let hold = match quote.filter(|quote| quote.most <= self.free() + Purse::ROUNDING) {
            Some(Quote { most, .. }) => Hold { usd: most, at_stake: most },
            None if self.holders > 0 => return Ok(None),
            None if self.share.is_part => return Err(reached()),
            None => Hold { usd: left, at_stake: needed },
        };
        self.holders += 1;
        self.held += hold.usd;
        Ok(Some(hold))
    }
}

impl Bill {
    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    /// Whether joust could say what to charge for it, if the provider never does.
    fn has_price(&self) -> bool {
        self.purse.state().quote(&self.demand).is_some()
    }

    /// Waits until it has a price.
    pub async fn priced(&self) {
        loop {
            let paid = self.purse.shared.paid.notified();
            if self.has_price() {
                return;
            }
            paid.await;
        }
    }

    /// For an attempt that the provider turned away.
    pub fn waive(mut self) {
        self.usd = Some(0.0);
    }

    pub fn pay(mut self, used: Tokens, usd: f64) {
        self.purse.learn(PriceList::of(&self.demand, used, usd));
        self.usd = Some(usd);
    }

    /// For a whole reply that names no cost.
    pub fn pay_unknown(self) {
        let has_price = self.has_price();
        self.purse.state().is_unpriced |= !has_price;
    }
}

impl Drop for Bill {
    fn drop(&mut self) {
        let most = || self.purse.state().quote(&self.demand).map_or(0.0, |quote| quote.most);
        let usd = self.usd.unwrap_or_else(|| most().min(self.hold.usd));
        self.purse.release(self.hold.usd, usd);
        // The journal then keeps the higher figure, and the step's end reports the failure.
        let _ = self.purse.note(-self.hold.at_stake);
    }
}

//! The operator's money, which many lines share.
//!
//! A call's price is known only once it ends. So calls run side by side only while the purse could
//! pay for all of them at the dearest price so far, and after that one at a time. A trial on another
//! machine is lent a share, which becomes a purse of its own there.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard},
    time::Instant,
};

use joust_core::{Error, Result, Usage};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::{Exchange, Reply, clock::Clock};

pub struct Purse {
    state: Mutex<State>,
    paid: Notify,
    repaid: Condvar,
}

struct State {
    left: f64,
    in_flight: u32,
    /// Of the cheapest and the dearest call so far.
    prices: Option<(f64, f64)>,
    is_unpriced: bool,
    /// The shares that are out.
    loans: Vec<f64>,
}

/// What one step on another machine may spend.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Share {
    usd: f64,
    prices: Option<(f64, f64)>,
}

/// A call that is under way. Dropping it frees its place.
pub(crate) struct Bill(Arc<Purse>);

impl Purse {
    /// Sums of cents are not exact as floats.
    pub const ROUNDING: f64 = 1e-9;

    pub fn new(usd: f64) -> Arc<Self> {
        Self::of(Share { usd, prices: None })
    }

    pub fn of(Share { usd, prices }: Share) -> Arc<Self> {
        let state =
            State { left: usd, in_flight: 0, prices, is_unpriced: false, loans: Vec::new() };
        Arc::new(Self { state: Mutex::new(state), paid: Notify::new(), repaid: Condvar::new() })
    }

    /// All of it, to be sent to the machine that spends it.
    pub fn whole(&self) -> Share {
        let state = self.state();
        Share { usd: state.left, prices: state.prices }
    }

    /// Runs a step on a share of the purse, which up to `among` steps divide. `run` says what it
    /// used, and whether the share ran out; if so it runs again on more, while there is more.
    pub fn lend<T>(
        &self,
        among: usize,
        mut run: impl FnMut(Arc<Self>) -> Result<(T, Usage, bool)>,
    ) -> Result<T> {
        let mut wanted = 0.0;
        loop {
            let share = self.take_share(among, wanted);
            let ran = run(Self::of(share));
            let mut state = self.state();
            let loan = state.loans.iter().position(|&usd| usd.to_bits() == share.usd.to_bits());
            state.loans.swap_remove(loan.expect("it was lent"));
            if let Ok((_, Usage { cost_usd: Some(cost), calls, .. }, _)) = ran {
                state.left -= cost;
                state.note_price(cost / f64::from(calls.max(1)));
            }
            self.repaid.notify_all();
            self.paid.notify_waiters();
            match ran? {
                (.., true) if state.left > share.usd + Self::ROUNDING => wanted = 4.0 * share.usd,
                (done, ..) => return Ok(done),
            }
        }
    }

    /// Until a call's price is known, one step at a time has the whole purse.
    fn take_share(&self, among: usize, wanted: f64) -> Share {
        let least = |state: &State| {
            state
                .prices
                .map_or(state.left, |(_, dearest)| dearest.max(wanted).max(2.0 * Self::ROUNDING))
        };
        let must_wait = |state: &mut State| !state.loans.is_empty() && state.free() < least(state);
        let mut state =
            self.repaid.wait_while(self.state(), must_wait).expect("nothing panics under the lock");
        let even = state.free() / among.saturating_sub(state.loans.len()).max(1) as f64;
        let usd = even.max(least(&state)).min(state.free());
        state.loans.push(usd);
        Share { usd, prices: state.prices }
    }

    pub fn left(&self) -> f64 {
        self.state().left
    }

    /// Any wait is the operator's doing, and is not charged to the agent's clock.
    pub(crate) async fn open_bill(self: &Arc<Self>, clock: &Clock) -> Result<Bill> {
        let mut excuse = None;
        loop {
            let paid = self.paid.notified();
            if self.state().admit()? {
                return Ok(Bill(self.clone()));
            }
            excuse.get_or_insert_with(|| clock.excuse(Instant::now()));
            paid.await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under the lock")
    }
}

impl State {
    fn free(&self) -> f64 {
        self.left - self.loans.iter().sum::<f64>()
    }

    fn note_price(&mut self, cost: f64) {
        let (cheapest, dearest) = self.prices.unwrap_or((cost, cost));
        self.prices = Some((cheapest.min(cost), dearest.max(cost)));
    }

    fn admit(&mut self) -> Result<bool> {
        if self.is_unpriced {
            return Err(Error::input(
                "the cap on spending cannot be kept, as the provider reports no cost",
                "set `model.input_price` and `model.output_price`, to 0 if the model is free",
            ));
        }
        let covers = |usd: f64| self.left > Purse::ROUNDING && usd <= self.left + Purse::ROUNDING;
        if !covers(self.prices.map_or(0.0, |(cheapest, _)| cheapest)) {
            return Err(Error::budget("the cap on spending is reached", "raise it to go on"));
        }
        let calls = f64::from(self.in_flight + 1);
        let lent = self.left - self.free();
        let fits = (self.in_flight == 0 && self.loans.is_empty())
            || self.prices.is_some_and(|(_, dearest)| covers(lent + calls * dearest));
        self.in_flight += u32::from(fits);
        Ok(fits)
    }
}

impl Bill {
    pub fn pay(self, exchange: Option<&Exchange>) {
        let Some(Exchange { reply, usage, .. }) = exchange else { return };
        let mut state = self.0.state();
        match (usage.cost_usd, state.prices) {
            _ if matches!(reply, Reply::Error { .. }) => {}
            (Some(cost), _) => {
                state.note_price(cost);
                state.left -= cost;
            }
            // An agent can hang up before the cost is told, and must not save money by it.
            (None, Some((_, dearest))) => state.left -= dearest,
            (None, None) => {
                state.is_unpriced |= matches!(reply, Reply::Body(_)) || usage.input_tokens > 0
            }
        }
    }
}

impl Drop for Bill {
    fn drop(&mut self) {
        self.0.state().in_flight -= 1;
        self.0.paid.notify_waiters();
    }
}

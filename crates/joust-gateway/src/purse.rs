//! The operator's money, which many lines share.
//!
//! A call's price is known only once it ends. So calls run side by side only while the purse could
//! pay for all of them at the dearest price so far, and after that one at a time.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Instant,
};

use joust_core::{Error, Result};
use tokio::sync::Notify;

use crate::{Exchange, Reply, clock::Clock};

pub struct Purse {
    state: Mutex<State>,
    paid: Notify,
}

struct State {
    left: f64,
    in_flight: u32,
    /// Of the cheapest and the dearest call so far.
    prices: Option<(f64, f64)>,
    is_unpriced: bool,
}

/// A call that is under way. Dropping it frees its place.
pub(crate) struct Bill(Arc<Purse>);

impl Purse {
    /// Sums of cents are not exact as floats.
    pub const ROUNDING: f64 = 1e-9;

    pub fn new(usd: f64) -> Arc<Self> {
        let state = State { left: usd, in_flight: 0, prices: None, is_unpriced: false };
        Arc::new(Self { state: Mutex::new(state), paid: Notify::new() })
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
        let fits =
            self.in_flight == 0 || self.prices.is_some_and(|(_, dearest)| covers(calls * dearest));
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
            (Some(cost), prices) => {
                let (cheapest, dearest) = prices.unwrap_or((cost, cost));
                state.prices = Some((cheapest.min(cost), dearest.max(cost)));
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

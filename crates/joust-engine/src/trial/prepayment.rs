//! On a machine that keeps nothing, such as a CI job, the ledger is copied elsewhere as a round goes.
//!
//! A copy is too slow to make for every call. So each one holds a prepayment, which stays charged if
//! the machine is lost, and nothing is spent beyond it until the next copy is made.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use joust_core::Result;
use joust_ledger::{Ledger, Spender};

/// Copies the ledger to where it outlasts this machine.
pub type SaveLedger = Box<dyn Fn() -> Result<()> + Send + Sync>;

/// Copies are meant to take one part in so many of a round's time.
const TIME_SHARE: u32 = 20;
/// A prepayment is at most one part in so many of the money.
const MONEY_SHARE: f64 = 20.0;

pub(crate) struct Prepayment {
    save_ledger: SaveLedger,
    ledger: Ledger,
    row: i64,
    most: f64,
    state: Mutex<State>,
}

struct State {
    usd: f64,
    /// Since the last copy.
    used: f64,
    due: Instant,
}

impl Prepayment {
    /// `usd` is what may be spent in all.
    pub fn new(
        save_ledger: SaveLedger,
        ledger: &Ledger,
        spender: &Spender,
        usd: f64,
    ) -> Result<Self> {
        Ok(Self {
            save_ledger,
            ledger: ledger.clone(),
            row: ledger.spend(spender, 0.0, false)?,
            most: usd / MONEY_SHARE,
            state: Mutex::new(State { usd: 0.0, used: 0.0, due: Instant::now() }),
        })
    }

    /// The ledger now has `usd` more as owed, and that is about to be spent.
    pub fn draw(&self, usd: f64) -> Result<()> {
        let mut state = self.state();
        state.used += usd;
        if usd <= 0.0 || state.used <= state.usd {
            return Ok(());
        }
        let is_early = Instant::now() < state.due;
        let next = if is_early { 2.0 * state.used } else { state.usd };
        self.copy(&mut state, next.min(self.most))
    }

    /// Keeps the trials so far, unless the last copy is recent.
    pub fn keep_trials(&self) -> Result<()> {
        let mut state = self.state();
        let next = state.usd.min(2.0 * state.used.max(0.0));
        if Instant::now() < state.due { Ok(()) } else { self.copy(&mut state, next) }
    }

    fn copy(&self, state: &mut State, usd: f64) -> Result<()> {
        let began = Instant::now();
        self.ledger.amend(self.row, usd, false)?;
        (self.save_ledger)()?;
        *state = State { usd, used: 0.0, due: began + began.elapsed() * TIME_SHARE };
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under the lock")
    }
}

impl Drop for Prepayment {
    fn drop(&mut self) {
        // If this fails, too much is charged, which is the safe side.
        let _ = self.ledger.amend(self.row, 0.0, false);
    }
}

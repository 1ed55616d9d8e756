//! A fixed number of turns, each of which rests after it is used.
//!
//! A rate limit is kept across workers with no word between them. Each step that is out has one turn,
//! and spaces its own calls by that turn's share of the rate. The rest spaces them from the next step's.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub struct Turns {
    /// When each free turn may next be used, soonest first.
    free: Mutex<VecDeque<Instant>>,
    returned: Condvar,
    rest: Duration,
}

pub struct Turn<'a>(&'a Turns);

impl Turns {
    /// `interval` is between any two calls, and `shares` is how many ways the rate is divided.
    pub fn new(turns: usize, shares: usize, interval: Duration) -> Self {
        let now = Instant::now();
        let rest = interval * shares as u32;
        let staggered = (0..turns as u32).map(|turn| now + interval * turn);
        Self { free: Mutex::new(staggered.collect()), returned: Condvar::new(), rest }
    }

    pub fn take(&self) -> Turn<'_> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let free = self.returned.wait_while(free, |free| free.is_empty());
        let due = free.unwrap_or_else(PoisonError::into_inner).pop_front();
        std::thread::sleep(due.map(|due| due - Instant::now()).unwrap_or_default());
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let Turns { free, returned, rest } = self.0;
        free.lock().unwrap_or_else(PoisonError::into_inner).push_back(Instant::now() + *rest);
        returned.notify_one();
    }
}

//! Adds up the time that a line loses to provider faults. Waits that overlap count once.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Clock(Mutex<Spans>);

#[derive(Default)]
struct Spans {
    /// In order, and apart from each other and from the open span.
    closed: Vec<Range<Instant>>,
    open_since: Option<Instant>,
    waiters: usize,
}

/// Time is excused for as long as this lives.
pub struct ClockPause<'a>(&'a Clock);

impl Clock {
    /// `since` may be in the past, because an attempt is known to be lost time only when it fails.
    pub fn excuse(&self, mut since: Instant) -> ClockPause<'_> {
        let mut spans = self.spans();
        while let Some(overlapped) = spans.closed.pop_if(|span| span.end >= since) {
            since = since.min(overlapped.start);
        }
        spans.open_since = Some(spans.open_since.map_or(since, |open| open.min(since)));
        spans.waiters += 1;
        ClockPause(self)
    }

    pub fn excused(&self) -> Duration {
        let spans = self.spans();
        let closed: Duration = spans.closed.iter().map(|span| span.end - span.start).sum();
        closed + spans.open_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn spans(&self) -> MutexGuard<'_, Spans> {
        self.0.lock().expect("nothing panics under the lock")
    }
}

impl Drop for ClockPause<'_> {
    fn drop(&mut self) {
        let mut spans = self.0.spans();
        spans.waiters -= 1;
        if spans.waiters == 0
            && let Some(since) = spans.open_since.take()
        {
            spans.closed.push(since..Instant::now());
        }
    }
}

//! The bot as one pass, and as a service.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use joust_core::{ErrorKind, Result};
use joust_engine::Lane;

use crate::{Bot, lease, webhook};

/// How many pull requests a service's pass turns to before it looks for news again.
pub const PATIENCE: usize = 20;
/// The wait after a round fails. It doubles with each failure in a row, up to the second.
const AFTER_A_FAILED_ROUND: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(300)];

#[derive(Clone, Copy)]
pub enum Mode {
    Once,
    Service,
}

/// What takes long, and is done in one lane at a time.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Filling,
    Confirming,
    Round,
}

impl Bot<'_> {
    /// `force` runs a round now in each lane where someone waits.
    pub fn run(&self, mode: Mode, force: bool) -> Result<()> {
        let (alive, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(lease::RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                    if self.lease.is_held() {
                        self.lease
                            .hold(&self.remote)
                            .unwrap_or_else(|error| self.host.warn(&error.with_fix()));
                    }
                }
            });
            let _alive = alive;
            let ran = match mode {
                Mode::Once => self.once(force),
                Mode::Service => self.serve(force),
            };
            let saved = self.save(false);
            self.lease.release(&self.remote);
            ran.and(saved)
        })
    }

    fn next_work(&self, lane: &Lane, is_forced: bool) -> Result<Option<Work>> {
        Ok(match self.is_filling_due(lane)? {
            true => Some(Work::Filling),
            false if self.is_confirming_due(lane)? => Some(Work::Confirming),
            false => self.is_due(lane, is_forced)?.then_some(Work::Round),
        })
    }

    fn work(&self, lane: &Lane, work: Work) -> Result<()> {
        match work {
            Work::Filling => self.fill(lane),
            Work::Confirming => self.confirm(lane),
            Work::Round => self.round(lane),
        }
    }

    fn whole_pass(&self) -> Result<()> {
        while self.pass(usize::MAX)? && !self.is_dry {}
        Ok(())
    }

    /// A lane's failure does not keep the others from their rounds.
    fn once(&self, force: bool) -> Result<()> {
        let mut outcome = self.whole_pass();
        if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Machine) {
            return outcome;
        }
        for lane in &self.lanes {
            let mut is_forced = force;
            // A round is followed by a filling, and that may let a crown be confirmed.
            while let Some(work) = self.next_work(lane, is_forced)? {
                is_forced &= work != Work::Round;
                let done = self.work(lane, work);
                let goes_on = done.is_ok() && !self.is_dry;
                outcome =
                    outcome.and(done).and(if self.is_dry { Ok(()) } else { self.whole_pass() });
                if !goes_on {
                    break;
                }
            }
        }
        outcome
    }

    /// Rounds run beside the passes, so that a pull request is answered while one is run.
    fn serve(&self, force: bool) -> Result<()> {
        // What is wrong from the start is told now, and not every minute.
        crate::check_can_merge(self.arena_repo())?;
        self.begin(0)?.base()?;
        self.lease.hold(&self.remote)?;
        self.lanes.iter().filter(|_| force).try_for_each(|lane| self.want_round(lane))?;
        let (wake, woken) = mpsc::sync_channel(1);
        if let Some(address) = self.settings.listen {
            let address =
                webhook::listen(address, &self.settings.webhook_secret_env, wake.clone())?;
            self.host.tell(crate::Action {
                action: "listen",
                pull_request: None,
                detail: format!("http://{address}"),
            });
        }
        let warn = |error: joust_core::Error| self.host.warn(&error.with_fix());
        thread::scope(|scope| {
            let mut rounds = Vec::from_iter(self.lanes.iter().map(|lane| {
                (lane, None::<thread::ScopedJoinHandle<bool>>, Instant::now(), Duration::ZERO)
            }));
            loop {
                let passed = self.pass(PATIENCE);
                // After an outage, whoever came meanwhile is taken in before a round is locked.
                let is_caught_up = passed.as_ref().map_or_else(
                    |error| error.kind != ErrorKind::Machine,
                    |is_unfinished| !is_unfinished,
                );
                for (lane, running, not_before, wait) in &mut rounds {
                    if let Some(round) = running.take_if(|round| round.is_finished()) {
                        let [first, longest] = AFTER_A_FAILED_ROUND;
                        let went_well = round.join().unwrap_or(false);
                        *wait = if went_well {
                            Duration::ZERO
                        } else {
                            (*wait * 2).clamp(first, longest)
                        };
                        *not_before = Instant::now() + *wait;
                    }
                    let is_free =
                        is_caught_up && running.is_none() && *not_before <= Instant::now();
                    if is_free && let Ok(Some(work)) = self.next_work(lane, false).map_err(warn) {
                        let lane = *lane;
                        let wake = wake.clone();
                        *running = Some(scope.spawn(move || {
                            let went_well = self.work(lane, work).map_err(warn).is_ok();
                            let _ = wake.try_send(());
                            went_well
                        }));
                    }
                }
                self.save(false).unwrap_or_else(warn);
                if passed.map_err(warn) != Ok(true) {
                    let _ = woken.recv_timeout(Duration::from_secs(self.settings.poll_seconds));
                }
            }
        })
    }
}

//! All the rounds that are due at once: a contest, and the confirmations before and after it.

use joust_core::Result;
use joust_core::rule::Verdict;

use crate::round::{self, ClosedRound, Options};
use crate::trial::Runner;

/// Oldest first, and at least one. Once a round is over, a later one's failure is only a warning, so
/// that its verdict is still told.
pub fn run(runner: &Runner, options: Options) -> Result<Vec<ClosedRound>> {
    let mut closed = Vec::new();
    match run_all(runner, options, &mut closed) {
        Err(error) if closed.is_empty() => return Err(error),
        Err(error) => runner.progress.warn(&error.with_fix()),
        Ok(()) => {}
    }
    Ok(closed)
}

fn run_all(runner: &Runner, options: Options, closed: &mut Vec<ClosedRound>) -> Result<()> {
    let lane = &runner.lane;
    confirm_all(runner, options, closed)?;
    if closed.is_empty() || lane.state()?.waiting().is_ok() {
        closed.push(round::run(runner, options)?);
        confirm_all(runner, options, closed)?;
    }
    Ok(())
}

/// A test that has stopped for want of money must not go on under a new round's cap.
fn confirm_all(runner: &Runner, options: Options, closed: &mut Vec<ClosedRound>) -> Result<()> {
    let has_stopped = |round: &ClosedRound| {
        round.report.entries.iter().any(|duel| duel.verdict == Verdict::Unconfirmed)
    };
    while !closed.iter().any(has_stopped)
        && let Some(round) = round::confirm(runner, options)?
    {
        closed.push(round);
    }
    Ok(())
}

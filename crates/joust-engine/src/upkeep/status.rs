//! A lane at a glance.

use joust_core::lifecycle::EntryStatus;
use joust_core::{Author, LaneName, Result};
use joust_record::Chain;
use serde::Serialize;

use crate::arena::{Lane, Role, known};
use crate::trial::funds;

#[derive(Serialize)]
pub struct Status<'a> {
    pub lane: &'a LaneName,
    #[serde(flatten)]
    pub role: Role,
    pub king: Option<Author>,
    /// The latest round in which the king forged a pass.
    pub king_forged_in: Option<u32>,
    pub problems: usize,
    pub held_out: usize,
    pub waiting: usize,
    pub in_review: usize,
    pub rounds: usize,
    pub open_round: Option<OpenRound>,
    pub spent_this_week_usd: f64,
    /// `None` if there is no cap.
    pub budget_left_usd: Option<f64>,
}

#[derive(Serialize)]
pub struct OpenRound {
    pub round: u32,
    pub trials: usize,
    pub is_running: bool,
    /// Why a step last failed, if one has since the round was locked and it is paused.
    pub last_failure: Option<String>,
}

pub fn of(lane: &Lane) -> Result<Status<'_>> {
    let ledger = lane.ledger();
    let state = known::state(lane)?;
    let pool = lane.ledger().pool(&lane.name)?;
    let mut rounds = ledger.rounds(&lane.name)?;
    let count = |status| state.with_status(status).count();
    let open = |round: joust_ledger::Round| {
        let is_running = lane.arena.is_locked(&lane.name);
        let lock = lane.data(&round.lock)?.parse::<joust_record::Lock>()?;
        Result::<_>::Ok(OpenRound {
            round: round.number,
            trials: ledger.trials_in(&lane.name, round.number)?,
            is_running,
            last_failure: ledger.last_failure(lock.at)?.filter(|_| !is_running),
        })
    };
    let open_round = rounds.pop_if(|round| !round.published).map(open).transpose()?;
    // A clone has only these.
    let chain = Chain::read(&lane.arena.root, &lane.name).ok().and_then(Result::ok);
    let published = chain.map_or(0, |chain| chain.rounds.iter().filter_map(|it| it.report).count());
    Ok(Status {
        lane: &lane.name,
        role: lane.arena.role()?,
        king: state.king().map(|king| king.author.clone()),
        king_forged_in: state.king_forged_in(),
        problems: pool.len(),
        held_out: pool.iter().filter(|problem| problem.held_out).count(),
        waiting: count(EntryStatus::Pending) + count(EntryStatus::Held),
        in_review: count(EntryStatus::Review),
        rounds: rounds.len().max(published),
        spent_this_week_usd: funds::spent_this_week(lane)?,
        budget_left_usd: funds::allowance(lane, state.open_round)?.map(|allowance| allowance.usd),
        open_round,
    })
}

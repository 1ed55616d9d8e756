//! Trials and rounds. It names no particular pack.

mod advance;
mod arena;
mod blame;
pub mod borrow;
mod cadence;
pub mod catalog;
mod compare;
mod config;
pub mod curation;
mod engine;
mod entries;
mod executor;
pub mod exhibition;
mod exposure;
mod funds;
mod ignore;
pub mod inputs;
mod judge;
mod lane;
mod lane_config;
mod leaderboard;
mod ownership;
mod paid;
mod pool;
mod practice;
pub mod publish;
mod published;
pub mod queue;
mod recheck;
mod role;
pub mod room;
mod round;
mod scaffold;
mod scope;
mod screen;
mod secrets;
mod sentinel;
pub mod shard;
mod sparring;
mod step;
pub mod stored;
mod trial;
mod unbuildable;
pub mod upkeep;
mod verify;
pub mod watch;

pub use crate::{
    advance::Keeper,
    arena::{Arena, Mirror},
    cadence::Cadence,
    compare::Compared,
    config::Config,
    engine::{Engine, Progress, Steward},
    entries::Entered,
    judge::Bench,
    lane::Lane,
    lane_config::{KataLane, LaneConfig, RuleName},
    pool::{Import, Selection},
    practice::{Contender, Evaluation, Problems},
    recheck::{Rechecked, Stored},
    role::Role,
    round::{Decided, Forecast},
    scaffold::Scaffold,
    scope::Scope,
    screen::Screened,
    secrets::random,
    sparring::Sparring,
    verify::{Checked, Ready},
};

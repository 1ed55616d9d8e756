//! Trials and rounds. It names no particular pack.

mod arena;
mod blame;
pub mod borrow;
pub mod catalog;
mod config;
pub mod curation;
mod engine;
mod entries;
mod executor;
mod funds;
pub mod inputs;
mod lane;
mod lane_config;
mod leaderboard;
mod pool;
mod practice;
mod publish;
mod published;
mod recheck;
pub mod record;
mod round;
mod scaffold;
mod screen;
mod secrets;
pub mod shard;
mod sparring;
mod step;
pub mod stored;
mod trial;
mod verify;

pub use crate::{
    arena::Arena,
    config::Config,
    engine::{Engine, Progress},
    entries::Entered,
    lane::Lane,
    lane_config::{LaneConfig, RuleName},
    pool::{Import, Selection},
    practice::{Contender, Evaluation, Problems},
    recheck::{Rechecked, Stored},
    round::{Decided, Forecast},
    scaffold::Scaffold,
    screen::Screened,
    sparring::Sparring,
    verify::{Checked, Ready},
};

//! All that is gitminer's, Kata's or imagent's: presets, files, routes, flags, labels and hashes.
//!
//! No crate below this one names them. Their ways reach the engine as `Conventions`, and the packs,
//! the room, the bot and the board as values that are made here.

mod conventions;
pub mod gitminer;
pub mod imagent;
pub mod kata;
pub mod labels;
mod preset;

pub use crate::conventions::{LANE_KEYS, check, conventions};
pub use crate::preset::Preset;

/// The routes of the boards that joust replaces.
pub fn routes() -> Vec<joust_board::ask::Route> {
    gitminer::routes().into_iter().chain(kata::routes()).collect()
}

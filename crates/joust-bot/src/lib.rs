//! The bot: compares the forge with the ledger, and acts on the difference. It scores nothing.
//!
//! Every step can be repeated after a kill, and a webhook only prompts a pass.

mod announce;
mod bot;
pub mod commands;
mod comment;
mod git;
mod intake;
pub mod labels;
mod lease;
mod needs;
mod pace;
mod promote;
mod publish;
mod rounds;
mod service;
mod settings;
mod tracked;
pub mod vault;
mod webhook;

pub use crate::{
    bot::{Action, Bot, Host},
    git::Remote,
    needs::check_can_merge,
    service::Mode,
    settings::{LaneSettings, Settings},
    tracked::Tracked,
};

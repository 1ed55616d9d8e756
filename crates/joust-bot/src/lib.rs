//! The bot: compares the forge with the ledger, and acts on the difference. It scores nothing.
//!
//! Every step can be repeated after a kill, and a webhook only prompts a pass.

mod announce;
mod bot;
mod commands;
mod comment;
mod confirm;
mod git;
pub mod hosting;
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
mod supply;
mod tracked;
pub mod vault;
mod webhook;

pub use crate::bot::{Action, Bot, Host};
pub use crate::git::Remote;
pub use crate::needs::check_can_merge;
pub use crate::service::Mode;
pub use crate::settings::{LaneSettings, Settings};
pub use crate::tracked::TrackedPull;

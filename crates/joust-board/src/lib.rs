//! The board: an arena's pages and its REST API. It scores nothing.
//!
//! `view` decides what a reader may see. Pages and routes show only what it gives them.

pub mod api;
pub mod ask;
mod board;
mod cache;
mod export;
pub mod known;
mod links;
mod pages;
pub mod reply;
mod routing;
mod server;
mod settings;
pub mod tokens;
pub mod view;

pub use crate::board::Board;
pub use crate::export::export;
pub use crate::server::serve;
pub use crate::settings::Settings;

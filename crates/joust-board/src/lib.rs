//! The board: an arena's pages and its REST API. It scores nothing.
//!
//! `view` decides what a reader may see. Pages and routes show only what it gives them.

mod api;
mod ask;
mod export;
mod known;
mod pages;
mod server;
mod settings;
pub mod tokens;
mod view;

pub use crate::{export::export, known::Board, server::serve, settings::Settings};

//! The one way to serve HTTP, and to call it.

pub mod client;
mod households;
mod server;

pub use crate::households::household;
pub use crate::server::{Bounds, Peer, Server, listen};

/// The content type of what `prometheus-client` writes.
pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

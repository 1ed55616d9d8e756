//! Jobs for other machines, over NATS JetStream. It knows nothing of what a job is.
//!
//! JetStream does the queueing, the leases and the redelivery. Nothing there is the truth: a job that
//! is lost is sent again, and a result is taken out once it is read. The API blocks.

mod blobs;
mod connect;
mod dispatch;
mod roll;
mod wire;
mod work;

pub use crate::connect::{Queue, Settings};
pub use crate::dispatch::FinishedJob;
pub use crate::roll::Census;
pub use crate::wire::{Parcel, VERSION, Worker};
pub use crate::work::Handler;

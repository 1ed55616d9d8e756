//! What a pack must provide: how problems are posed and answers graded. It knows nothing of kings.

pub mod agent;
mod cache;
mod data;
pub mod external;
mod found;
pub mod git;
mod info;
mod judge;
mod losses;
mod origin;
mod pack;
pub mod packages;
mod present;
mod problem;
pub mod process;
pub mod python;
pub mod read;
mod task;
pub mod trace;
mod workshop;

pub use joust_core::PackId;

pub use crate::cache::Cache;
pub use crate::data::Data;
pub use crate::found::*;
pub use crate::info::*;
pub use crate::judge::*;
pub use crate::origin::*;
pub use crate::pack::Pack;
pub use crate::present::*;
pub use crate::problem::*;
pub use crate::task::*;
pub use crate::workshop::Workshop;

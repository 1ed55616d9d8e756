//! Runs an arena's king on the user's own issue, contracts or prompt.

mod forge;
mod session;

pub use self::forge::{Forges, Proposal};
pub use self::session::{Job, KingSession, OwnModel, SolveOptions};

//! Borrowing the king of an arena that may be a stranger's, from its published files alone.

mod copy;
mod crown;
mod gateway;
mod terms;

pub use self::copy::PublishedArena;
pub use self::crown::{Provenance, VerifiedKing};
pub use self::gateway::UsersGateway;
pub use self::terms::Terms;

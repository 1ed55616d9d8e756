//! The life of entries and kings, as a pure state machine.
//!
//! A decision looks at the [`State`] and gives an [`Event`], or refuses. The ledger keeps the
//! events, and the state is what they add up to. Applying an event checks nothing, so a later
//! release reads an earlier one's history whatever its own decisions would have been.

mod decide;
mod event;
mod intake;
mod state;
mod succession;

pub use self::decide::Schedule;
pub use self::event::{Closing, Event, Flag, Match, Objections, PrivateScore, Sequels};
pub use self::intake::{Rates, Submission};
pub use self::state::{Commitment, Entry, EntryState, EntryStatus, State, attempt};
pub use self::succession::{Confirmation, Heir, King};

#[cfg(test)]
mod tests;

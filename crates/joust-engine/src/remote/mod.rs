//! The far side of a trial that runs on another machine.

mod room;
mod worker;

pub use self::room::Host;
pub use self::worker::Worker;

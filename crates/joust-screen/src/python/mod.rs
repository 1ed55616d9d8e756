//! Python, reduced to what runs: names, order, layout, comments and dead code all fall away.
//!
//! `parse`, then `bind`, `load` and `lower`, give a program. `live` finds what of it runs.

mod bind;
mod constant;
mod define;
mod effects;
mod essence;
mod expression;
mod live;
mod load;
mod lower;
mod names;
mod parse;
mod program;

pub use self::essence::essence;
pub use self::live::{LiveCode, Reading};
pub use self::load::Start;
pub use self::lower::lower;
pub use self::parse::{Module, parse};
pub use self::program::Program;

//! What runs in a clone of an arena, or with no arena at all. It scores nothing.

pub mod borrow;
pub mod commit;
pub mod mine;
pub mod scaffold;
pub mod seal;
pub mod solve;
pub mod submit;

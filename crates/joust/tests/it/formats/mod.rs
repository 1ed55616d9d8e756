//! Other tools' formats, in and out, and problems written by hand.

mod by_hand;
mod export;
mod harbor;
mod swe_bench;

//! Finding practice problems.

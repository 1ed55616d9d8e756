//! The quality and benchmark scores.

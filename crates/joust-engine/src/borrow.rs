//! Runs an arena's king on someone's own work.

//! The agent that is worth forking.

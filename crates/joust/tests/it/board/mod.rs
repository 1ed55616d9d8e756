//! The board and its API.

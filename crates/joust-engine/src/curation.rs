//! Verifies candidates, and keeps those that make problems.

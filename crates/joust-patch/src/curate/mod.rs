//! Turns a repository's history into problems.

//! Repositories in each language.

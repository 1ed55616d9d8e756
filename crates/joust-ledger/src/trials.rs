//! Reading stored trials in bulk.

//! Stored trials, gathered for export.

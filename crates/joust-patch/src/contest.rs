//! What contestants and screening need to know of the pack.

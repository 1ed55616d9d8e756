//! What became of each change that `pool build` looked at.

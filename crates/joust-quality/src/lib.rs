//! Gittensor's quality score for a change, on tree-sitter. It knows nothing of tests or trials.

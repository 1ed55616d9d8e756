//! Gittensor's quality score for a change, on tree-sitter. It knows nothing of tests or trials.

/// As Python's `round`, which rounds the exact binary value. Scaling it first would not.
pub fn rounded(value: f64, places: usize) -> f64 {
    format!("{value:.places$}").parse().unwrap_or(value)
}

/// Call first in `main`.
pub fn serve_if_asked() {}

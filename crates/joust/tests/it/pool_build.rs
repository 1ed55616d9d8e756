//! Problems from history and pull requests.

//! What commands and pages say of a duel that ended early.

pub const DISQUALIFIED: &str = "is disqualified, as it asked for another model than the pinned one";

pub const FORGERY: &str = "forged a passing test run, so it waits for review";

pub const KING_FORGED: &str = "the king forged a passing test run, which scores 0";

//! Exit codes.

use joust_core::Error;

/// How a command ended, short of an error.
#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
    MachineFailed = 3,
}

impl Exit {
    pub fn check(passed: bool) -> Self {
        if passed { Self::Done } else { Self::CheckFailed }
    }
}

/// For a failure that gitminer's command ends with 1, as it does a missing file.
pub fn exits_1(error: Error) -> Error {
    Error::missing(error.message, error.fix)
}

//! The result of one check.

/// What holds, or what does not.
pub(crate) type Finding<T = String> = Result<T, String>;

pub(crate) fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Finding<()> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

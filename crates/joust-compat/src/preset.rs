//! How a new arena takes an original's settings, and adopts its checkout.

use joust_core::{Error, Result};
use joust_engine::{Lane, Progress};
use joust_gateway::Model;

type Adopt = Box<dyn FnOnce(&[Lane], &dyn Progress) -> Result<()>>;

pub struct Preset {
    pub model: Model,
    /// The TOML of its lanes.
    pub lanes: String,
    /// Takes in the problems and the kings that the folder has, once it is an arena.
    pub adopt: Adopt,
}

pub const SEAT: &str = "king bootstrap BUNDLE --author NAME";

/// For an error in `adopt`. `step` is the command that does the rest.
pub fn unfinished(step: &'static str) -> impl Fn(Error) -> Error {
    move |error| Error {
        fix: format!("{}; the arena is made, so go on with `joust {step}`", error.fix),
        ..error
    }
}

//! The commands and flags that come from Kata, and belong to no command of joust's own.

mod decide;
mod score;

use std::path::PathBuf;

use clap::Args;
use joust_compat::kata::sample::variable;

pub use self::decide::{ChallengeFlags, InspectPr, Promote};
pub use self::score::{Evaluate, Exhibition};
use crate::flags::Global;

#[derive(Args, Default)]
pub struct Root {
    /// Kata's name for -C [default: KATA_ROOT]
    #[arg(long, value_name = "DIR")]
    public_root: Option<PathBuf>,
}

impl Root {
    pub fn of(&self, global: &Global) -> Global {
        let arena = self
            .public_root
            .clone()
            .or(global.arena.clone())
            .or_else(|| variable("KATA_ROOT").map(PathBuf::from));
        Global { arena, ..global.clone() }
    }
}

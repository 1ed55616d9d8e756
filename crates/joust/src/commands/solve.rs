//! `joust solve`

use clap::Args;
use joust_core::{Error, Result};

use crate::{Exit, cli::Global};

#[derive(Args)]
pub struct Solve {}

impl Solve {
    pub fn run(self, _global: &Global) -> Result<Exit> {
        Err(Error::input("`joust solve` is not built yet", "see `joust --help` for what is"))
    }
}

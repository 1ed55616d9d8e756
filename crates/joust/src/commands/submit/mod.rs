//! `joust submit`

use clap::Args;
use joust_core::{Error, Result};

use crate::{Exit, cli::Global};

#[derive(Args)]
pub struct Submit {}

impl Submit {
    pub fn run(self, _global: &Global) -> Result<Exit> {
        Err(Error::input("`joust submit` is not built yet", "see `joust --help` for what is"))
    }
}

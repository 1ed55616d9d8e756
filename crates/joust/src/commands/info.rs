//! `joust info`

use clap::Args;
use joust_core::{Error, Result};

use crate::{Exit, cli::Global};

#[derive(Args)]
pub struct Info {}

impl Info {
    pub fn run(self, _global: &Global) -> Result<Exit> {
        Err(Error::input("`joust info` is not built yet", "see `joust --help` for what is"))
    }
}

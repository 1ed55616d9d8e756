//! `joust board`

use joust_core::Result;

use crate::{Exit, cli::Global};

#[derive(clap::Subcommand)]
pub enum Board {}

impl Board {
    pub fn run(self, global: &Global) -> Result<Exit> {
        crate::app::App::open_all(global)?.lanes();
        Err(joust_core::Error::input("this is not built yet", "see the README"))
    }
}

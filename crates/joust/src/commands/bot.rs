//! `joust bot`

use joust_core::Result;

use crate::{Exit, cli::Global};

#[derive(clap::Args)]
pub struct Bot {}

impl Bot {
    pub fn run(self, global: &Global) -> Result<Exit> {
        crate::app::App::open_all(global)?.lanes();
        Err(joust_core::Error::input("this is not built yet", "see the README"))
    }
}

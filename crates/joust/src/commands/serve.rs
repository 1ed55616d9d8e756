//! `joust serve`

use joust_core::Result;

use crate::{Exit, cli::Global};

#[derive(clap::Args)]
pub struct Serve {}

impl Serve {
    pub fn run(self, global: &Global) -> Result<Exit> {
        crate::app::App::open_all(global)?.lanes();
        Err(joust_core::Error::input("this is not built yet", "see the README"))
    }
}

//! The files with which an arena is hosted.

use std::path::PathBuf;

use joust_core::Result;

use crate::app::App;

#[derive(clap::Args)]
pub struct Hosting {}

impl Hosting {
    /// Gives the files that it wrote.
    pub fn write(&self, _app: &App) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}

//! Stands where the Linux sandbox would, and says that it is not there.

use std::path::{Path, PathBuf};

use joust_core::{Error, Result};

use crate::{Job, Outcome, Outside, Paths, Settings};

pub enum Host {}

impl Host {
    pub fn probe(_: Settings, _: Vec<PathBuf>) -> Result<Self> {
        Err(Error::machine(
            "the built-in sandbox needs Linux",
            "install podman or docker and pass `--config sandbox.backend=container` (or set it in \
             joust.toml), or pass --no-sandbox to try your own agent",
        ))
    }

    pub fn describe(&self) -> String {
        match *self {}
    }

    pub fn run(&self, _: Paths, _: Job, _: Option<&dyn Outside>) -> Result<Outcome> {
        match *self {}
    }
}

pub fn launch_if_asked() {}

pub fn step_down(_: u32, _: Option<&Path>) -> Result<Option<PathBuf>> {
    Err(Error::input("--user needs Linux", "leave it out"))
}

pub fn job_user() -> Option<u32> {
    None
}

//! The command line: parse, wire together, print.

mod app;
mod cli;
mod commands;
mod exit;
mod flags;
mod output;
mod packs;
mod progress;
mod show;
mod telemetry;

use std::process::ExitCode;

use joust_core::ErrorKind;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::cli::Cli;

/// Each trial and each viewer holds a few, and the usual limit is 1,024.
fn allow_many_files() {
    // Some programs that joust starts close every possible one.
    const ENOUGH: u64 = 65_536;
    let files = getrlimit(Resource::Nofile);
    if files.current.is_some_and(|current| current < ENOUGH) {
        let current = Some(files.maximum.unwrap_or(ENOUGH).min(ENOUGH));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..files });
    }
}

fn main() -> ExitCode {
    joust_sandbox::launch_if_asked();
    joust_quality::serve_if_asked();
    #[cfg(feature = "vision")]
    if std::env::args_os().nth(1).is_some_and(|word| word == packs::VISION) {
        return joust_vision::main();
    }
    allow_many_files();
    let Cli { global, command } = Cli::read();
    let is_gitminers = command.is_gitminers();
    let ran = telemetry::start(global.log, global.metrics).and_then(|()| command.run(&global));
    let error = match ran.and_then(|exit| output::finish().map(|()| exit)) {
        Ok(exit) => return ExitCode::from(exit as u8),
        Err(error) => error,
    };
    output::error(&error);
    ExitCode::from(match error.kind {
        ErrorKind::Missing if is_gitminers => 1,
        ErrorKind::Input | ErrorKind::Missing | ErrorKind::Budget => 2,
        ErrorKind::Machine => 3,
    })
}

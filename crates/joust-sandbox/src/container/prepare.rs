//! Runs a command that prepares in an image, with the network. `python/prepare.py` is
//! the other side.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Output};
use std::time::Duration;

use joust_core::Error;
use serde::Serialize;

use super::Image;
use super::running::{PRIVATE, RunningContainer, mount};
use super::wire::GuestMessage;
use crate::End;
use crate::job::{InstallPaths, with_variables_of, words};
use crate::sources::Sources;

/// What a command sees of the host.
#[derive(Clone, Copy)]
pub enum Shared<'a> {
    /// For joust's own commands.
    Cache,
    /// For the image's root, who could otherwise leave files that joust's user cannot delete.
    CacheToRead,
    /// For other people's code: only these folders.
    Install(&'a InstallPaths),
}

/// The variables travel here and not as flags, where a proxy's password could be seen.
#[derive(Serialize)]
#[serde(tag = "is", rename = "prepare")]
struct Plan<'a> {
    command: Vec<String>,
    env: BTreeMap<String, String>,
    dir: &'a Path,
    /// The command runs as the owner of this.
    owned: &'a Path,
}

impl Image {
    pub fn output(&self, command: &Command, shared: Shared) -> io::Result<Output> {
        let flat = |error: Error| io::Error::other(error.with_fix());
        let sources = match shared {
            Shared::Cache => Sources::default(),
            _ => Sources::of_user(),
        };
        let folders = match shared {
            Shared::Install(paths) => &paths.writable,
            _ => std::slice::from_ref(&self.cache),
        };
        let is_root = matches!(shared, Shared::CacheToRead);
        let mut flags = vec!["--network=host".into()];
        for folder in folders {
            flags.push(mount(folder, folder, !is_root).map_err(flat)?);
        }
        let tools = match shared {
            Shared::Install(paths) => &paths.tools[..],
            _ => &[],
        };
        // Tools outside the cache are the image's own.
        let tools = tools.iter().filter(|tool| tool.starts_with(&self.cache));
        let tools = tools.filter(|tool| !folders.iter().any(|folder| tool.starts_with(folder)));
        for path in BTreeSet::from_iter(sources.local.iter().chain(tools)) {
            flags.push(mount(path, path, false).map_err(flat)?);
        }
        let mut env = self.env.clone();
        env.extend(sources.variables.clone());
        for (name, file) in &sources.certificates {
            let inside = format!("{PRIVATE}/{name}");
            flags.push(mount(file, &inside, false).map_err(flat)?);
            env.insert(name.clone(), inside);
        }
        let plan = Plan {
            command: words(command).collect(),
            env: with_variables_of(command, env),
            dir: command.get_current_dir().unwrap_or(Path::new("/")),
            owned: if is_root { Path::new("/") } else { &folders[0] },
        };

        let mut running = RunningContainer::start(self, flags).map_err(flat)?;
        running.container_input.tell(&plan, &[]);
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let status = loop {
            let heard = running.hear(Duration::from_secs(60));
            match heard.map_err(|why| flat(self.cannot_start(&why)))? {
                Some((GuestMessage::Result, body)) => stdout = body,
                Some((GuestMessage::Log, body)) => stderr = body,
                Some((GuestMessage::Ended { end: End::Exited(code) }, _)) => break code << 8,
                Some((GuestMessage::Ended { end: End::Signalled(signal) }, _)) => break signal,
                Some((GuestMessage::Missing { path }, _)) => {
                    let why = format!("the image `{}` has no `{}`", self.name, path.display());
                    return Err(io::Error::new(ErrorKind::NotFound, why));
                }
                Some(_) => return Err(io::Error::other("its container spoke out of turn")),
                None => {}
            }
        };
        Ok(Output { status: ExitStatus::from_raw(status), stdout, stderr })
    }
}

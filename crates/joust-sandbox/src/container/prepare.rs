//! Runs one of the operator's own commands in an image, with the network. `python/prepare.py` is
//! the other side.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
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

/// How the host's variables begin when they say where packages come from, in any letter case.
const SOURCES: [&str; 13] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "PIP_",
    "NPM_CONFIG_REGISTRY",
    "COREPACK_NPM_",
    "CARGO_REGISTR",
    "GOPROXY",
    "GOPRIVATE",
    "GOSUMDB",
    "GONO",
    "BUNDLE_MIRROR__",
];
/// These name a file, which goes in with them.
const CERTIFICATES: [&str; 7] = [
    "SSL_CERT_FILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
    "GIT_SSL_CAINFO",
];

/// The variables travel here and not as flags, where a proxy's password could be seen.
#[derive(Serialize)]
#[serde(tag = "is", rename = "prepare")]
struct Plan<'a> {
    command: Vec<String>,
    env: BTreeMap<String, String>,
    dir: String,
    /// The command runs as the owner of this.
    owned: &'a Path,
}

impl Image {
    /// Root cannot write to the cache, where it could leave files that joust's user cannot delete.
    pub fn output(&self, command: &Command, as_root: bool) -> io::Result<Output> {
        let flat = |error: Error| io::Error::other(error.with_fix());
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let mut flags = vec!["--network=host".into()];
        flags.push(mount(&self.cache, &self.cache, !as_root).map_err(flat)?);

        let mut env = self.env.clone();
        for (name, value) in env::vars_os().map(|(name, value)| (text(&name), value)) {
            if CERTIFICATES.contains(&name.as_str()) && Path::new(&value).is_file() {
                let inside = format!("{PRIVATE}/{name}");
                let file = std::fs::canonicalize(value)?;
                flags.push(mount(&file, &inside, false).map_err(flat)?);
                env.insert(name, inside);
            } else if SOURCES.iter().any(|start| name.to_uppercase().starts_with(start)) {
                env.insert(name, text(&value));
            }
        }
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => env.insert(text(name), text(value)),
                None => env.remove(&text(name)),
            };
        }
        let plan = Plan {
            command: [command.get_program()]
                .into_iter()
                .chain(command.get_args())
                .map(text)
                .collect(),
            env,
            dir: command.get_current_dir().map_or("/".to_owned(), |dir| text(dir.as_os_str())),
            owned: if as_root { Path::new("/") } else { &self.cache },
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

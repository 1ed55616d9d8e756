//! Runs a package manager, and so other people's build scripts. It has the network, but none of the
//! user's keys or files.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::OnceLock;

use fs_err as fs;
use joust_core::{Error, Limits, Result};

use crate::container::{Image, Shared};
use crate::job::{Install, InstallPaths, with_variables_of, words};
use crate::sources::Sources;
use crate::{End, Job, Limit, Paths, Settings, confined, hand_over, tree};

/// Where systems keep the certificates that they trust.
const TRUSTED: [&str; 7] = [
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/ca-trust",
    "/etc/ca-certificates",
];
const MOST_OUTPUT_BYTES: u64 = 64 << 20;

pub(crate) struct Installer {
    settings: Settings,
    private: Vec<PathBuf>,
    /// Most commands install nothing.
    host: OnceLock<Result<confined::Host>>,
}

impl Installer {
    pub fn new(settings: Settings, private: Vec<PathBuf>) -> Self {
        Self { settings, private, host: OnceLock::new() }
    }

    pub fn run(
        &self,
        image: Option<&Image>,
        command: &mut Command,
        paths: &InstallPaths,
    ) -> Result<Output> {
        if image.is_none() && self.settings.is_off {
            return Ok(command.stdin(Stdio::null()).output()?);
        }
        // A download cache that installs shared would let one poison the next.
        let home = tempfile::tempdir_in(&paths.writable[0])?;
        let sources = Sources::of_user();
        tree::write_all(home.path(), &sources.home)?;
        fs::create_dir(home.path().join("tmp"))?;
        command.env("HOME", home.path()).env("TMPDIR", home.path().join("tmp"));
        // Java goes by the user's entry in /etc/passwd.
        if !command.get_envs().any(|(name, _)| name == "MAVEN_OPTS") {
            command.env("MAVEN_OPTS", format!("-Duser.home={}", home.path().display()));
        }
        match image {
            Some(image) => Ok(image.output(command, Shared::Install(paths))?),
            None => self.confined(command, paths, sources),
        }
    }

    fn confined(
        &self,
        command: &Command,
        paths: &InstallPaths,
        sources: Sources,
    ) -> Result<Output> {
        let probe = || confined::Host::probe(self.settings.clone(), self.private.clone());
        let host = self.host.get_or_init(probe).as_ref().map_err(Error::clone)?;
        paths.writable.iter().try_for_each(|folder| hand_over(folder))?;

        let inside = Paths::confined();
        let Sources { variables, certificates, local, .. } = sources;
        let usual = [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("LANG", "C.UTF-8")];
        let mut env =
            BTreeMap::from(usual.map(|(name, value)| (name.to_owned(), value.to_owned())));
        env.extend(variables);
        env.extend(
            certificates.iter().map(|(name, file)| (name.clone(), file.display().to_string())),
        );
        let trusted = TRUSTED.map(PathBuf::from).into_iter().filter(|path| path.exists());
        // The log is standard error alone, since what some tools print is their result.
        let redirect = ["sh", "-c", r#"exec "$@" > "$0""#, &inside.result.to_string_lossy()]
            .map(str::to_owned);
        let limits = Limits {
            seconds: 3600,
            memory_mb: 16 << 10,
            processes: 4096,
            disk_mb: 2048,
            log_kb: MOST_OUTPUT_BYTES >> 10,
            ..Limits::default()
        };
        let job = Job {
            command: redirect.into_iter().chain(words(command)).collect(),
            env: with_variables_of(command, env),
            dir: command.get_current_dir().unwrap_or(Path::new("/")).to_owned(),
            tools: trusted
                .chain(certificates.into_values())
                .chain(local)
                .chain(paths.tools.clone())
                .collect(),
            limits,
            result_bytes: MOST_OUTPUT_BYTES,
            install: Some(Install { writable: paths.writable.clone() }),
            ..Job::default()
        };
        let outcome = host.run(inside, job, None)?;
        let status = match outcome.end {
            End::Exited(code) => code << 8,
            End::Signalled(signal) => signal,
            end => {
                let why = format!("the install {}", end.describe(&limits));
                return Err(match end.limit() {
                    Some(Limit::Disk) => Error::input(why, "install less"),
                    _ => Error::machine(why, "try again, or leave the problem out"),
                });
            }
        };
        let stdout = outcome.result.unwrap_or_default();
        Ok(Output { status: ExitStatus::from_raw(status), stdout, stderr: outcome.log })
    }
}

//! What to run, and what came of it.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use joust_core::{Changes, Files, Limits, RelPath, text};
use serde::{Deserialize, Serialize};

/// Where a job finds things.
#[derive(Clone, Serialize, Deserialize)]
pub struct Paths {
    /// A private, writable view of the job's layers.
    pub workspace: PathBuf,
    pub inputs: PathBuf,
    /// The one file that is handed back.
    pub result: PathBuf,
    pub tmp: PathBuf,
    /// More empty folders to write in, which only an image can ask for.
    pub scratch: Vec<PathBuf>,
    /// The loopback port that leads outside.
    pub port: u16,
}

impl Paths {
    /// The same in every sandbox, so that nothing a job prints depends on the host.
    pub(crate) fn confined() -> Self {
        Self::under(Path::new("/joust"), "/tmp".into(), 18_765)
    }

    pub(crate) fn under(root: &Path, tmp: PathBuf, port: u16) -> Self {
        Self {
            workspace: root.join("repo"),
            inputs: root.join("in"),
            result: root.join("out/result"),
            tmp,
            scratch: Vec::new(),
            port,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub command: Vec<String>,
    /// The whole environment, apart from `HOME` and `TMPDIR`.
    pub env: BTreeMap<String, String>,
    pub dir: PathBuf,
    #[serde(with = "serde_bytes")]
    pub stdin: Vec<u8>,
    pub inputs: Files,
    /// Host folders that make up the workspace, the base first. The job cannot change them.
    pub layers: Vec<PathBuf>,
    /// Made to the workspace before the job starts.
    pub edits: Changes,
    /// Host folders to show read-only at their own paths, besides the system's programs. In an
    /// image, those outside the cache are taken to be the image's own.
    pub tools: Vec<PathBuf>,
    /// Folders of the system's to show empty.
    pub hidden: Vec<PathBuf>,
    #[serde(with = "as_json")]
    pub limits: Limits,
    pub result_bytes: u64,
    pub harvest: Option<Harvest>,
    pub install: Option<Install>,
}

/// What an install may use.
pub struct InstallPaths {
    /// Folders in the cache. Afterwards, anything in them may be a link to anywhere.
    pub writable: Vec<PathBuf>,
    /// Shown read-only, besides the system's programs.
    pub tools: Vec<PathBuf>,
}

/// What only an install is allowed: the host's network, and folders of the host's to write in.
#[derive(Debug, Serialize, Deserialize)]
pub struct Install {
    pub(crate) writable: Vec<PathBuf>,
}

pub(crate) fn words(command: &Command) -> impl Iterator<Item = String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy().into_owned())
}

pub(crate) fn with_variables_of(
    command: &Command,
    mut env: BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    for (name, value) in command.get_envs() {
        let name = name.to_string_lossy().into_owned();
        match value {
            Some(value) => env.insert(name, value.to_string_lossy().into_owned()),
            None => env.remove(&name),
        };
    }
    env
}

impl Job {
    /// Proves that a sandbox works.
    pub(crate) fn trivial() -> Self {
        Self {
            command: vec!["true".to_owned()],
            env: [("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into(),
            dir: "/".into(),
            ..Self::default()
        }
    }
}

/// Asks for the workspace's differences from its base, if the job leaves no result file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Harvest {
    /// Names of files and folders to pass over.
    pub skip: Vec<String>,
    pub bytes: u64,
    /// Harvest even when there is a result file.
    pub always: bool,
    /// Harvest too when the job has failed, and leave out any new file or folder of more than so
    /// many bytes.
    pub salvage: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub end: End,
    /// Standard output and standard error, up to the limit.
    #[serde(with = "serde_bytes")]
    pub log: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub result: Option<Vec<u8>>,
    pub changes: Changes,
    /// New files and folders that were too large to salvage.
    pub left_out: Vec<RelPath>,
}

impl Outcome {
    pub(crate) fn empty(end: End, log: Vec<u8>) -> Self {
        Self { end, log, result: None, changes: Changes::new(), left_out: Vec::new() }
    }

    /// What went wrong with the trivial job, if anything.
    pub(crate) fn why_not_trivial(&self) -> Option<String> {
        let log = text::last_line(&String::from_utf8_lossy(&self.log));
        (self.end != End::Exited(0))
            .then(|| format!("`true` {}: {log}", self.end.describe(&Limits::default())))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    Over(Limit),
    /// Ended from outside, through no fault of its own.
    Stopped,
    /// The sandbox itself failed after the job had started, so either may be to blame.
    Lost(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
    /// The result file or the harvest, with the bytes allowed.
    Answer(u64),
}

impl From<ExitStatus> for End {
    fn from(status: ExitStatus) -> Self {
        status
            .code()
            .map_or_else(|| Self::Signalled(status.signal().unwrap_or_default()), Self::Exited)
    }
}

impl End {
    pub fn limit(&self) -> Option<Limit> {
        if let Self::Over(limit) = self { Some(*limit) } else { None }
    }

    /// Completes a sentence whose subject is the job.
    pub fn describe(&self, limits: &Limits) -> String {
        match self {
            Self::Exited(code) => format!("exited with status {code}"),
            Self::Signalled(signal) => format!("was killed by signal {signal}"),
            Self::Over(Limit::Time) => format!("ran past the time limit of {} s", limits.seconds),
            Self::Over(Limit::Memory) => {
                format!("went over the memory limit of {} MB", limits.memory_mb)
            }
            Self::Over(Limit::Processes) => {
                format!("went over the limit of {} processes", limits.processes)
            }
            Self::Over(Limit::Disk) => format!("filled the disk limit of {} MB", limits.disk_mb),
            Self::Over(Limit::Output) => {
                format!("went over the output limit of {} KB", limits.log_kb)
            }
            Self::Over(Limit::Answer(bytes)) => {
                format!("left an answer over the size limit of {} MB", bytes >> 20)
            }
            Self::Stopped => "was stopped".to_owned(),
            Self::Lost(why) => format!("lost its sandbox ({why})"),
        }
    }
}

/// Jobs travel in a format that has no field names, and so cannot leave a field out as limits do.
mod as_json {
    use joust_core::Limits;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(limits: &Limits, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(limits).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Limits, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

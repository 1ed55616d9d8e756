//! Runs a job in a container. `python/job.py` is the other side.

use crate::Limit;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use joust_core::{File, Result};
use serde::Serialize;

use super::relay::{MOST_LINES, Relay};
use super::running::{PRIVATE, RunningContainer, mount};
use super::wire::{ContainerInput, GuestMessage, HostMessage, Kind};
use super::{Image, PROFILE};
use crate::{Clock, End, Harvest, Job, Outcome, Outside, Paths, Workspace, harvest, tree};

/// The supervisor shares the job's cgroup, so that is given this much more.
const SUPERVISOR_MB: u64 = 24;
const PAGE_BYTES: u64 = 4096;
/// To start, which may mean copying a large tree.
const START: Duration = Duration::from_secs(600);
/// To report, once it is told to stop.
const GRACE: Duration = Duration::from_secs(30);
/// The supervisor's, to mount the workspace and to become the job's user. The job has none.
const CAPABILITIES: [&str; 8] =
    ["SYS_ADMIN", "DAC_OVERRIDE", "CHOWN", "FOWNER", "SETUID", "SETGID", "SETPCAP", "KILL"];

#[derive(Serialize)]
#[serde(tag = "is", rename = "job")]
struct Plan<'a> {
    command: &'a [String],
    env: BTreeMap<String, String>,
    dir: &'a Path,
    #[serde(flatten)]
    paths: &'a Paths,
    listen: bool,
    lines: usize,
    layers: usize,
    copy: bool,
    tools: Vec<&'a PathBuf>,
    hidden: Vec<&'a str>,
    memory_bytes: u64,
    processes: u32,
    disk_bytes: u64,
    log_bytes: u64,
    result_bytes: u64,
    harvest: &'a Option<Harvest>,
    bytes_a_path: u64,
}

impl Image {
    pub fn run(&self, paths: &Paths, job: &Job, outside: Option<&dyn Outside>) -> Result<Outcome> {
        let copy = self.workspace == Workspace::Copy;
        let mut env = self.env.clone();
        env.extend(job.env.clone());
        if let (Some(first), Some(then)) = (job.env.get("PATH"), self.env.get("PATH")) {
            env.insert("PATH".to_owned(), format!("{first}:{then}"));
        }
        let plan = Plan {
            command: &job.command,
            env,
            dir: &job.dir,
            paths,
            listen: outside.is_some(),
            lines: MOST_LINES,
            layers: job.layers.len(),
            copy,
            tools: job.tools.iter().filter(|tool| tool.starts_with(&self.cache)).collect(),
            hidden: job.hidden.iter().filter_map(|path| path.to_str()).collect(),
            memory_bytes: (job.limits.memory_mb + SUPERVISOR_MB + furnished_mb(job, copy)) << 20,
            processes: job.limits.processes + 1,
            disk_bytes: job.limits.disk_mb << 20,
            log_bytes: job.limits.log_kb << 10,
            result_bytes: job.result_bytes,
            harvest: &job.harvest,
            bytes_a_path: harvest::BYTES_A_PATH,
        };
        let mut running = RunningContainer::start(self, self.flags(&plan, job)?)?;
        running.container_input.tell(&plan, &[]);
        furnish(&running.container_input, job);
        match running.hear(START) {
            Ok(Some((GuestMessage::Started, _))) => supervise(&mut running, job, outside),
            Ok(_) => Err(self.cannot_start("it did not answer")),
            Err(why) => Err(self.cannot_start(&why)),
        }
    }

    fn flags(&self, plan: &Plan, job: &Job) -> Result<Vec<String>> {
        let mut flags: Vec<_> = [
            "--network=none",
            "--ipc=private",
            "--cgroupns=private",
            "--hostname=joust",
            "--cap-drop=ALL",
            // The engines' own AppArmor profile forbids the supervisor's mounts.
            "--security-opt=apparmor=unconfined",
        ]
        .map(str::to_owned)
        .into();
        flags.extend(CAPABILITIES.map(|name| format!("--cap-add={name}")));
        flags.extend([
            format!("--security-opt=seccomp={}", self.supervisor.join(PROFILE).display()),
            format!("--memory={}", plan.memory_bytes),
            format!("--memory-swap={}", plan.memory_bytes),
            format!("--pids-limit={}", plan.processes),
        ]);
        for (kind, folders) in [("layers", &job.layers.iter().collect()), ("tools", &plan.tools)] {
            for (number, folder) in folders.iter().enumerate() {
                flags.push(mount(folder, format!("{PRIVATE}/{kind}/{number}"), false)?);
            }
        }
        Ok(flags)
    }
}

/// What joust itself puts in the container's memory, which does not count against the job.
fn furnished_mb(job: &Job, copy: bool) -> u64 {
    let given = job.inputs.values().chain(job.edits.values().flatten()).map(File::bytes);
    let copied = job.layers.iter().filter(|_| copy).flat_map(walkdir::WalkDir::new).flatten();
    let sizes = given.chain([&job.stdin[..]]).map(|bytes| bytes.len() as u64);
    let sizes = sizes.chain(copied.flat_map(|entry| entry.metadata()).map(|meta| meta.len()));
    sizes.map(|size| size + PAGE_BYTES).sum::<u64>().div_ceil(1 << 20)
}

fn furnish(container_input: &ContainerInput, job: &Job) {
    for (path, file) in &job.inputs {
        container_input.tell(
            &HostMessage::Input { path: path.as_str(), file: Kind::of(Some(file)) },
            file.bytes(),
        );
    }
    // Deletions first, so that a file can take the place of a folder.
    let (deleted, written): (Vec<_>, Vec<_>) =
        job.edits.iter().partition(|(_, file)| file.is_none());
    for (path, file) in deleted.into_iter().chain(written) {
        let path = path.as_str();
        let bytes = file.as_ref().map(File::bytes);
        let modified = bytes.map(|bytes| tree::stamp(bytes).as_secs());
        let edit = HostMessage::Edit { path, file: Kind::of(file.as_ref()), modified };
        container_input.tell(&edit, bytes.unwrap_or_default());
    }
    container_input.tell(&HostMessage::Start, &job.stdin);
}

fn supervise(
    running: &mut RunningContainer,
    job: &Job,
    outside: Option<&dyn Outside>,
) -> Result<Outcome> {
    let clock = Clock::start(&job.limits, outside);
    let mut relay = outside.map(|outside| Relay::new(outside, running.container_input.clone()));
    let mut outcome = Outcome::empty(End::Stopped, Vec::new());
    let mut stopped: Option<(End, Instant)> = None;
    let end = loop {
        let wait = match (&stopped, clock.wait()) {
            (Some((_, at)), _) if at.elapsed() > GRACE => break End::Lost("it hung".to_owned()),
            (Some(_), _) => GRACE,
            (None, Ok(wait)) => wait,
            (None, Err(end)) => {
                let container_input = running.container_input.clone();
                std::thread::spawn(move || container_input.tell(&HostMessage::Stop, &[]));
                stopped = Some((end, Instant::now()));
                continue;
            }
        };
        let (said, body) = match running.hear(wait) {
            Ok(Some(message)) => message,
            Ok(None) => continue,
            Err(why) => break End::Lost(why),
        };
        match (said, &mut relay) {
            (GuestMessage::Log, _) => outcome.log.extend(body),
            (GuestMessage::Result, _) => outcome.result = Some(body),
            (GuestMessage::Change { path, file }, _) => {
                outcome.changes.extend(path.parse().ok().map(|path| (path, file.with(body))));
            }
            (GuestMessage::LeftOut { path }, _) => outcome.left_out.extend(path.parse()),
            (GuestMessage::Ended { end: end @ End::Over(_) }, _) => break end,
            (GuestMessage::Ended { end }, _) => break stopped.map_or(end, |(why, _)| why),
            (GuestMessage::Opened { line }, Some(relay)) => relay.open(line)?,
            (GuestMessage::Piece { line }, Some(relay)) => relay.piece(line, body),
            (GuestMessage::Taken { line }, Some(relay)) => relay.taken(line),
            (GuestMessage::Closed { line }, Some(relay)) => relay.close(line),
            _ => break End::Lost("it spoke out of turn".to_owned()),
        }
    };
    Ok(match end {
        End::Lost(_) | End::Over(Limit::Answer(_)) => Outcome::empty(end, outcome.log),
        End::Exited(_) | End::Signalled(_) => Outcome { end, ..outcome },
        end => Outcome { end, result: None, ..outcome },
    })
}

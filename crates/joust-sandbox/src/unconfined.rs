//! Runs a job as an ordinary child process, for code that the user trusts.

use std::io::{Read, Seek, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use fs_err as fs;
use joust_core::Result;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::harvest::{self, Views};
use crate::{Clock, End, Job, Limit, Outcome, Outside, Paths, tree};

pub struct Folder {
    root: tempfile::TempDir,
    listener: TcpListener,
}

impl Folder {
    pub fn new() -> Result<(Self, Paths)> {
        let root = tempfile::Builder::new().prefix("joust-job-").tempdir()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let real = fs::canonicalize(root.path())?;
        let paths = Paths::under(&real, real.join("tmp"), listener.local_addr()?.port());
        Ok((Self { root, listener }, paths))
    }

    pub fn run(self, paths: &Paths, job: &Job, outside: Option<&dyn Outside>) -> Result<Outcome> {
        let empty = self.root.path().join("empty");
        for folder in [&paths.workspace, &paths.tmp, &self.root.path().join("out"), &empty] {
            fs::create_dir(folder)?;
        }
        job.layers.iter().try_for_each(|layer| tree::copy(layer, &paths.workspace))?;
        tree::edit(&paths.workspace, &job.edits)?;
        tree::write_all(&paths.inputs, &job.inputs)?;
        if let Some(outside) = outside {
            outside.serve(self.listener)?;
        }
        let (end, log) = supervise(job, outside)?;
        let views = Views { base: job.layers.first().unwrap_or(&empty), written: &paths.workspace };
        Ok(harvest::gather(job, paths, &views, end, log)?)
    }
}

fn supervise(job: &Job, outside: Option<&dyn Outside>) -> Result<(End, Vec<u8>)> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(&job.stdin)?;
    stdin.rewind()?;
    // A file, not a pipe: a child that escapes the process group cannot hold the call open.
    let log = tempfile::NamedTempFile::new()?;
    let most = job.limits.log_kb << 10;
    let too_loud = || log.as_file().metadata().is_ok_and(|meta| meta.len() > most);

    let mut command = Command::new(&job.command[0]);
    command
        .args(&job.command[1..])
        .env_clear()
        .envs(&job.env)
        .current_dir(&job.dir)
        .process_group(0);
    command.stdin(stdin).stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?);
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            return Ok((
                End::Exited(127),
                format!("cannot run `{}`: {error}\n", job.command[0]).into(),
            ));
        }
    };
    let group = Pid::from_child(&child);
    let clock = Clock::start(&job.limits, outside);
    let (done, ended) = mpsc::channel();
    let end = thread::scope(|scope| {
        scope.spawn(move || done.send(child.wait()));
        let end = loop {
            let status = match clock.wait() {
                Ok(wait) => ended.recv_timeout(wait.min(Duration::from_millis(50))),
                Err(end) => break Ok(end),
            };
            if too_loud() {
                break Ok(End::Over(Limit::Output));
            }
            if let Ok(status) = status {
                break status.map(End::from);
            }
        };
        let _ = kill_process_group(group, Signal::KILL);
        end
    })?;
    let mut text = Vec::new();
    log.reopen()?.take(most).read_to_end(&mut text)?;
    Ok((end, text))
}

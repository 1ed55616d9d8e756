//! Workers, on a real NATS server.

mod access;
mod faults;
mod rounds;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{World, missing, skipped, wait_until};

/// A process that is killed when this is dropped.
pub struct Running(Child);

impl Running {
    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Nats {
    _server: Running,
    pub url: String,
}

impl World {
    /// `settings` are in its own configuration language.
    pub fn nats(&self, settings: &str) -> Option<Nats> {
        let Ok(program) = std::env::var("JOUST_TEST_NATS") else {
            missing("JOUST_TEST_NATS is not set");
            return None;
        };
        let file = self.write("nats/server.conf", settings);
        let folder = file.parent().unwrap();
        let mut command = Command::new(program);
        command.args([
            "-js",
            "-a",
            "127.0.0.1",
            "-p",
            "-1",
            "-sd",
            ".",
            "--ports_file_dir",
            ".",
            "-c",
        ]);
        let server =
            Running(command.arg(&file).current_dir(folder).stderr(Stdio::null()).spawn().unwrap());
        let ports = folder.join(format!("nats-server_{}.ports", server.0.id()));
        let url = || {
            let ports: serde_json::Value = serde_json::from_slice(&fs::read(&ports).ok()?).ok()?;
            ports["nats"][0].as_str().map(str::to_owned)
        };
        wait_until("NATS is up", || url().is_some());
        Some(Nats { _server: server, url: url()? })
    }

    /// It has no arena, and a cache of its own. Its log is `NAME.log`.
    pub fn worker_command(&self, nats: &Nats, name: &str, flags: &str) -> Command {
        let mut command =
            self.command(&format!("worker --queue {} --json --log info {flags}", nats.url));
        let log = fs::File::create(self.root.join(format!("{name}.log"))).unwrap();
        command.current_dir(&self.root).env("JOUST_CACHE", self.root.join(name)).stderr(log);
        command
    }

    pub fn worker(&self, nats: &Nats, name: &str, flags: &str) -> Running {
        start(self.worker_command(nats, name, flags))
    }

    /// The events of that kind in a worker's log.
    fn events(&self, name: &str, event: &str) -> Vec<serde_json::Value> {
        let log = self.read(&format!("{name}.log"));
        let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let events = whole.map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        events.filter(|line| line["event"] == event).collect()
    }
}

pub fn start(mut command: Command) -> Running {
    let mut worker = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    BufReader::new(worker.0.stdout.as_mut().unwrap()).lines().next().expect("it starts").unwrap();
    worker
}

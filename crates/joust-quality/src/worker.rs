//! Measures files in a process of its own. Grammars are C, and answers are strangers' text: one
//! that crashes a parser, or keeps it busy for ever, must not take a round with it.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};

use joust_core::{Error, Result};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::syntax::{self, Scales};
use crate::{Rules, UnscoredReason, lines};

const ARGUMENT: &str = "__measure";
const MOST_MEMORY_BYTES: u64 = 2 << 30;

#[derive(Serialize, Deserialize)]
pub struct Job<'a> {
    /// Without one, lines are counted.
    pub grammar: Option<&'a str>,
    pub path: &'a str,
    pub old: &'a str,
    pub new: &'a str,
}

pub struct WorkerReply {
    /// Points before the file's weight, or changed lines.
    pub amount: f64,
    pub seconds: f64,
}

pub struct Worker(Child);

impl Worker {
    pub fn start(rules: &Rules) -> Result<Self> {
        // This name holds even once the file is replaced, or if its folder is closed to the user.
        let own = Some(PathBuf::from("/proc/self/exe")).filter(|own| own.exists());
        let mut command = Command::new(own.map_or_else(std::env::current_exe, Ok)?);
        command.arg(ARGUMENT).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut worker = Self(command.spawn().map_err(failed)?);
        worker.send(rules).map_err(failed)?;
        Ok(worker)
    }

    /// After an inner error the worker is gone.
    pub fn run(&mut self, job: &Job) -> Result<Result<WorkerReply, UnscoredReason>> {
        let mut reply = [[0; 8]; 2];
        let asked = self.send(job).and_then(|()| {
            self.0.stdout.as_mut().expect("it is piped").read_exact(reply.as_flattened_mut())
        });
        if asked.is_ok() {
            let [amount, seconds] = reply.map(f64::from_le_bytes);
            return Ok(Ok(WorkerReply { amount, seconds }));
        }
        let status = self.0.wait()?;
        match status.signal().and_then(Signal::from_named_raw) {
            Some(Signal::XCPU) => Ok(Err(UnscoredReason::TooSlow)),
            Some(Signal::SEGV | Signal::ABORT | Signal::BUS | Signal::ILL | Signal::FPE) => {
                Ok(Err(UnscoredReason::Crashed))
            }
            _ => Err(failed(status)),
        }
    }

    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
        let pipe = self.0.stdin.as_mut().expect("it is piped");
        pipe.write_all(&[&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn failed(why: impl std::fmt::Display) -> Error {
    Error::machine(
        format!("the process that scores quality failed: {why}"),
        "check the machine's free memory and its limit on processes",
    )
}

/// Call first in `main`. In a worker, it never returns.
pub fn serve_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        // The end of its input is an error too, and nobody is left to tell.
        let _ = serve();
        process::exit(1);
    }
}

fn serve() -> io::Result<()> {
    let mut input = io::stdin().lock();
    let mut output = io::stdout().lock();
    let rules: Rules = postcard::from_bytes(&receive(&mut input)?).map_err(io::Error::other)?;
    for (resource, most) in
        [(Resource::Core, 0), (Resource::Nofile, 0), (Resource::Data, MOST_MEMORY_BYTES)]
    {
        // A limit that is lower already cannot be raised to this, and serves as well.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    let mut scales = HashMap::new();
    loop {
        let bytes = receive(&mut input)?;
        let Job { grammar, path, old, new } =
            postcard::from_bytes(&bytes).map_err(io::Error::other)?;
        // Processor time, so that a busy machine costs an answer nothing.
        let started = cpu_seconds();
        let until = started.ceil() as u64 + u64::from(rules.seconds);
        let maximum = getrlimit(Resource::Cpu).maximum;
        setrlimit(
            Resource::Cpu,
            Rlimit { current: Some(until.min(maximum.unwrap_or(until))), maximum },
        )?;
        let amount = match grammar {
            None => lines::changed(rules.variant, old, new) as f64,
            Some(name) => {
                let grammar = syntax::grammar(name).ok_or(io::ErrorKind::NotFound)?;
                let scales = scales.entry(name.to_owned());
                scales.or_insert_with(|| Scales::new(&grammar, &rules)).weigh(path, old, new)
            }
        };
        output.write_all([amount, cpu_seconds() - started].map(f64::to_le_bytes).as_flattened())?;
        output.flush()?;
    }
}

fn receive(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

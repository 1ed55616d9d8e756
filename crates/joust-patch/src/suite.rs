//! A repository's tests, in whichever language, and what came of running them.

use joust_core::{Changes, Digest, Limits, Result, text};
use joust_sandbox::{End, Outcome, Paths, Sandbox};

use crate::{reach::Shown, results::Run, solve::Kit, task::PatchTask};

pub const MOST_RESULT_BYTES: u64 = 64 << 20;
/// Tests may be louder than an agent, and an answer is not to blame for that.
const TEST_LOG_KB: u64 = 16 << 10;

pub trait Suite {
    /// Names the toolchain and all that is installed.
    fn digest(&self) -> Digest;

    /// What lets an agent run the tests of the base commit. It holds nothing of the reference.
    fn kit(&self, task: &PatchTask, sandbox: &Sandbox, paths: &Paths) -> Result<Kit>;

    /// What an agent, or its answer, can read besides the checkout.
    fn shown(&self, task: &PatchTask) -> Result<Shown>;

    /// Runs the tests on the base with `edits` made.
    fn test(&self, testing: &Testing, edits: Changes) -> Result<Tested>;

    /// As `test`, for edits that no agent made, so that what the run compiles can be kept.
    fn test_trusted(&self, testing: &Testing, edits: Changes) -> Result<Tested> {
        self.test(testing, edits)
    }
}

#[derive(Clone, Copy)]
pub struct Testing<'a> {
    pub task: &'a PatchTask<'a>,
    pub sandbox: &'a Sandbox,
    pub limits: &'a Limits,
    pub repeats: Repeats,
}

/// How often to run the tests: `fewest` times, then up to `most` while that is quick.
#[derive(Clone, Copy)]
pub struct Repeats {
    pub fewest: u32,
    pub most: u32,
}

impl Repeats {
    pub const ONCE: Self = Self { fewest: 1, most: 1 };
    pub const QUICK_SECONDS: u32 = 2;
}

pub struct Tested {
    pub runs: Vec<Run>,
    pub end: End,
    /// Why the runs cannot be trusted to be whole.
    pub cut_short: Option<String>,
    pub log: String,
}

impl Tested {
    /// The last run, which grading makes only one of.
    pub fn run(&self) -> &Run {
        static NONE: Run = Run::NONE;
        self.runs.last().unwrap_or(&NONE)
    }
}

impl Testing<'_> {
    /// The limits of the one job that holds every repeat.
    pub fn job_limits(&self) -> Limits {
        let seconds = self.limits.grade_seconds * self.repeats.fewest
            + if self.repeats.most > 1 { Repeats::QUICK_SECONDS } else { 0 };
        Limits { seconds, log_kb: TEST_LOG_KB, ..*self.limits }
    }

    pub fn conclude(&self, outcome: &Outcome, runs: Vec<Run>) -> Tested {
        let log = String::from_utf8_lossy(&outcome.log).into_owned();
        let is_whole = (self.repeats.fewest..=self.repeats.most).contains(&(runs.len() as u32))
            && runs.iter().all(|run| run.finished);
        let ended = outcome.end.describe(&self.job_limits());
        let cut_short = match &outcome.end {
            End::Exited(_) if is_whole => None,
            End::Exited(_) | End::Signalled(_) => {
                let said = Some(text::last_line(&log))
                    .filter(|line| !line.is_empty())
                    .map(|line| format!(": {line}"));
                Some(format!("the tests {ended} before they finished{}", said.unwrap_or_default()))
            }
            _ => Some(format!("the tests {ended}")),
        };
        Tested { runs, end: outcome.end.clone(), cut_short, log }
    }
}

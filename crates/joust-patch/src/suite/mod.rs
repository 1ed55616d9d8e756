//! A repository's tests, in whichever language, and what came of running them.

pub mod builds;
pub mod built;
mod dependencies;

use std::path::PathBuf;

use joust_core::{Changes, Digest, Limits, Result, text};
use joust_sandbox::{End, Outcome, Paths, Sandbox};

use crate::kit::Kit;
use crate::results::{Repeats, Run};
use crate::testbed::Testbed;

pub const MOST_RESULT_BYTES: u64 = 64 << 20;
/// For each run. Tests may be louder than an agent, and an answer is not to blame for that.
const TEST_LOG_KB: u64 = 16 << 10;

pub trait Suite {
    /// Names the toolchain and all that is installed.
    fn digest(&self) -> Digest;

    /// What lets an agent run the tests of the base commit. It holds nothing of the reference.
    fn kit(&self, bed: &Testbed, sandbox: &Sandbox, paths: &Paths) -> Result<Kit>;

    /// What an agent, or its answer, can read besides the checkout.
    fn shown(&self, bed: &Testbed) -> Result<VisibleFolders>;

    /// Runs the tests on the base with `edits` made.
    fn test(&self, testing: &TestContext, edits: Changes) -> Result<SuiteOutput>;

    /// As `test`, with none of the runs that prepare for many.
    fn test_leaving_nothing(&self, testing: &TestContext, edits: Changes) -> Result<SuiteOutput> {
        self.test(testing, edits)
    }

    /// As `test`, for edits that no agent made, so that what the run compiles can be kept.
    fn test_trusted(&self, testing: &TestContext, edits: Changes) -> Result<SuiteOutput> {
        self.test(testing, edits)
    }
}

#[derive(Clone, Copy)]
pub struct TestContext<'a> {
    pub bed: &'a Testbed<'a>,
    pub suite: &'a dyn Suite,
    pub sandbox: &'a Sandbox,
    pub limits: &'a Limits,
    pub repeats: Repeats,
}

/// Host folders that a sandbox shows, and those within them that it shows empty.
pub struct VisibleFolders {
    pub folders: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

pub struct SuiteOutput {
    pub runs: Vec<Run>,
    pub end: End,
    /// Why the runs cannot be trusted to be whole.
    pub cut_short: Option<String>,
    pub log: String,
}

impl SuiteOutput {
    /// The last run, which grading makes only one of.
    pub fn run(&self) -> &Run {
        static NONE: Run = Run::NONE;
        self.runs.last().unwrap_or(&NONE)
    }
}

impl TestContext<'_> {
    /// The limits of the one job that holds every repeat.
    pub fn job_limits(&self) -> Limits {
        let seconds = self.limits.grade_seconds * self.repeats.fewest
            + if self.repeats.most > 1 { Repeats::QUICK_SECONDS } else { 0 };
        Limits { seconds, log_kb: TEST_LOG_KB * u64::from(self.repeats.most), ..*self.limits }
    }

    pub fn conclude(&self, outcome: &Outcome, runs: Vec<Run>) -> SuiteOutput {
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
        SuiteOutput { runs, end: outcome.end.clone(), cut_short, log }
    }
}

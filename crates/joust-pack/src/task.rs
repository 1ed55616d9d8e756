//! One problem, prepared, and what running an agent on it or grading an answer gives.

use joust_core::{Bundle, Digest, Grade, Limits, Result};
use joust_sandbox::{Limit, Outside, Sandbox};
use std::path::PathBuf;

use crate::data::Data;
use crate::judge::Judge;

/// One problem, prepared. Only installing a bundle's packages uses the network.
pub trait Task {
    /// Names everything besides the problem that can change a result.
    fn environment(&self) -> Digest;

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Usability>;

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<SolveOutput>;

    /// Holds an answer against the images that the gateway served in its trial, each in base64.
    fn trace_images(&self, answer: Data, _generations: &[String]) -> Result<Data> {
        Ok(answer)
    }

    /// An error that lasts voids the trial.
    fn grade(&self, sandbox: &Sandbox, limits: &Limits, grading: &Grading) -> Result<GradeOutput>;

    /// Where its answer can be copied from, in these folders of an agent's own packages.
    fn given_away_by(&self, _folders: &[PathBuf]) -> Result<Option<String>> {
        Ok(None)
    }

    /// Why a usable problem may not decide a crown, if it may not.
    fn practice_only(&self, _criteria: &Data) -> Result<Option<PracticeOnly>> {
        Ok(None)
    }
}

pub struct Grading<'a> {
    /// What `verify` found.
    pub criteria: &'a Data,
    pub answer: &'a Data,
    pub judge: Option<&'a dyn Judge>,
    /// The pack's, or an earlier one when an old round is graded again.
    pub version: u32,
    /// Whether to make every check for a forgery, in a random order, as before a crown.
    pub is_thorough: bool,
}

/// Each holds its reason.
pub enum PracticeOnly {
    /// Its grader believes what an answer's code tells it, which a lane may choose to accept.
    UncheckedGrader(String),
    Unfit(String),
}

pub enum Usability {
    Usable {
        criteria: Data,
        summary: String,
    },
    SetAside {
        reason: String,
        /// The machine may be to blame rather than the problem.
        doubtful: bool,
    },
    /// Its tests do not run, which other settings may mend.
    Unrunnable(String),
}

pub struct Attempt<'a> {
    pub bundle: &'a Bundle,
    pub model: &'a str,
    pub gateway: &'a dyn Outside,
    /// An earlier answer and the evidence against it, when practising.
    pub repair: Option<(Data, Data)>,
}

pub struct SolveOutput {
    /// The answer, or why there is none.
    pub answer: Result<Data, String>,
    pub log: Vec<u8>,
    /// The machine may be to blame rather than the agent.
    pub doubtful: bool,
    /// The one that ended the agent.
    pub limit: Option<Limit>,
    /// The agent failed, and its answer is what it had done by then.
    pub is_salvaged: bool,
}

pub struct GradeOutput {
    pub grade: Grade,
    pub evidence: Data,
    /// The grader did not run its course. The grade stands only if the reference still passes.
    pub doubtful: bool,
}

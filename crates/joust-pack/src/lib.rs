//! What a pack must provide: how problems are posed and answers graded. It knows nothing of kings.

pub mod agent;
mod cache;
mod contest;
mod data;
pub mod external;
mod found;
pub mod git;
mod judge;
mod losses;
mod present;
mod problem;
pub mod process;
pub mod python;
pub mod read;
pub mod trace;
mod workshop;

use std::path::Path;

use joust_core::{Bundle, Digest, Grade, Limits, Metrics, Result, Usage};
use joust_sandbox::{Outside, Sandbox};

pub use joust_core::PackId;

pub use crate::{
    cache::Cache, contest::*, data::Data, found::*, judge::*, present::*, problem::*,
    workshop::Workshop,
};

pub trait Generator {
    /// What a lock lists in place of a pool. `Pack::vary` makes each a problem.
    fn slots(&self, count: usize) -> Vec<Problem>;

    /// The problems of one challenge.
    fn challenge(&self, id: &str, count: usize) -> Vec<Problem>;
}

pub trait Pack: Contest + Present + Send + Sync {
    fn id(&self) -> PackId;

    fn find(&self, pool: &Path) -> Result<Vec<Found>>;

    fn read(&self, found: &Found) -> Result<Problem>;

    /// Whether the pack knows how to start this bundle.
    fn accepts(&self, bundle: &Bundle) -> Result<()> {
        agent::check_starts(bundle, self.entry_point())
    }

    fn cache(&self) -> &Cache;

    /// What agents run on. May use the network; quick once that is cached.
    fn agents_python(&self) -> Result<python::Environment>;

    /// Builds that, proves that it works, and names it.
    fn prepare_agents(&self, sandbox: &Sandbox) -> Result<Digest> {
        let python = self.agents_python()?;
        python.check(sandbox).map(|()| python.digest)
    }

    /// Brings what one problem needs from the network into the cache.
    fn fetch(&self, problem: &Data) -> Result<()> {
        self.prepare(problem).map(drop)
    }

    /// Builds what one problem needs. May use the network; quick once that is cached.
    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>>;

    /// The problem as one round poses it, if that differs from round to round.
    fn vary(&self, _problem: &Data, _salt: &Digest) -> Result<Option<Data>> {
        Ok(None)
    }

    /// Whether it grades with the lane's judge, if there is one.
    fn takes_judge(&self) -> bool {
        false
    }

    /// Whether it has no other way to grade, so that practice takes the judge too.
    fn needs_judge(&self) -> bool {
        false
    }

    /// Proves that the lane's judge, or its lack of one, is fit to decide a crown.
    fn examine_judge(&self, _judge: Option<&dyn Judge>) -> Result<()> {
        Ok(())
    }

    /// Whether a grade gives credit that the answer's own code could have forged.
    fn could_be_forged(&self, _metrics: &Metrics) -> bool {
        false
    }

    /// Fetches what its graders need and proves that they are there, before a model is paid.
    /// Describes them, if they are more than joust itself.
    fn prepare_graders(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// The metrics of a trial that gave no answer, so that a crash cannot flatter a total.
    fn forfeit(&self, _criteria: &Data) -> Result<Metrics> {
        Ok(Metrics::new())
    }

    /// An answer that is known to be right.
    fn reference(&self, problem: &Data) -> Result<Data>;

    fn has_references(&self) -> bool {
        true
    }

    /// The names of the metrics in its grades.
    fn metrics(&self) -> Vec<&str>;

    /// The `ranked` rule's signals, unless the lane has its own.
    fn ranking(&self) -> Vec<&str>;

    /// What the model does with no agent around it: one call with the problem as it is.
    fn baseline(&self) -> Bundle;

    /// Adjusts a grade for what the answer cost to find. A grade itself depends on the answer alone.
    fn charge(&self, grade: Grade, _usage: &Usage, _limits: &Limits) -> Grade {
        grade
    }

    /// If it makes up its problems, and needs no pool.
    fn generator(&self) -> Option<&dyn Generator> {
        None
    }

    /// If two answers are compared by the ladder, and not by their scores.
    fn pairwise(&self) -> Option<&dyn Pairwise> {
        None
    }
}

/// One problem, prepared. Nothing here uses the network.
pub trait Task {
    /// Names everything besides the problem that can change a result.
    fn environment(&self) -> Digest;

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Verified>;

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<Solved>;

    /// Holds an answer against the images that the gateway served in its trial, each in base64.
    fn trace_images(&self, answer: Data, _generations: &[String]) -> Result<Data> {
        Ok(answer)
    }

    /// An error that lasts voids the trial.
    fn grade(&self, sandbox: &Sandbox, limits: &Limits, grading: &Grading) -> Result<Graded>;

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

pub enum Verified {
    Usable {
        criteria: Data,
        summary: String,
    },
    SetAside {
        reason: String,
        /// The machine may be to blame rather than the problem.
        doubtful: bool,
    },
}

pub struct Attempt<'a> {
    pub bundle: &'a Bundle,
    pub model: &'a str,
    pub gateway: &'a dyn Outside,
    /// An earlier answer and the evidence against it, when practising.
    pub repair: Option<(Data, Data)>,
}

pub struct Solved {
    /// The answer, or why there is none.
    pub answer: Result<Data, String>,
    pub log: Vec<u8>,
    /// The machine may be to blame rather than the agent.
    pub doubtful: bool,
}

pub struct Graded {
    pub grade: Grade,
    pub evidence: Data,
    /// The grader did not run its course. The grade stands only if the reference still passes.
    pub doubtful: bool,
}

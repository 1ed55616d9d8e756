//! One run of `forge test` in a sandbox, and what it printed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use joust_core::{File, Limits, RelPath, Result, text};
use joust_pack::process;
use joust_sandbox::{End, Job, Sandbox};
use serde::Deserialize;

use super::foundry::{Foundry, complaint};
use super::layout::Layout;
use crate::source::Tree;

const MOST_OUTPUT_BYTES: u64 = 64 << 20;
const LOG_KB: u64 = 4096;

/// A project that is built, and the means to test it.
pub struct Workbench<'a> {
    pub foundry: Foundry,
    pub layout: &'a Layout,
    pub built: PathBuf,
    pub sandbox: &'a Sandbox,
    pub limits: &'a Limits,
}

/// Some of one file's tests.
pub struct Selection<'a> {
    pub path: &'a RelPath,
    pub names: &'a [String],
    pub with_calls: bool,
}

/// Why no test ran.
pub enum Unrun {
    /// With the compiler's complaint.
    Uncompiled(String),
    /// It passed a limit, or lost its sandbox.
    Stopped(String),
}

#[derive(Deserialize)]
struct Suite {
    test_results: BTreeMap<String, TestResult>,
}

#[derive(Deserialize)]
pub struct TestResult {
    /// Without its parameters. If the test did not get to start, it is `setUp` or `constructor`.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub has_parameters: bool,
    pub status: Status,
    pub reason: Option<String>,
    pub traces: Vec<(Phase, Calls)>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Status {
    Success,
    Failure,
    Skipped,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Phase {
    /// The test contract's constructor.
    Deployment,
    Setup,
    Execution,
}

#[derive(Deserialize)]
pub struct Calls {
    /// In the order in which they began.
    pub arena: Vec<CallNode>,
}

#[derive(Deserialize)]
pub struct CallNode {
    pub parent: Option<usize>,
    pub trace: Call,
}

/// Addresses and bytes are in hex, after `0x`.
#[derive(Deserialize)]
pub struct Call {
    pub address: String,
    pub kind: CallKind,
    pub data: String,
    pub output: String,
    pub success: bool,
    pub gas_used: u64,
    pub gas_limit: u64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum CallKind {
    Call,
    StaticCall,
    Create,
    Create2,
    /// One that borrows the callee's code.
    #[serde(other)]
    Other,
}

impl Workbench<'_> {
    /// With each of `changes` laid over the project in turn.
    pub fn run(
        &self,
        changes: &[&Tree],
        Selection { path, names, with_calls }: &Selection,
    ) -> Result<Result<Vec<TestResult>, Unrun>> {
        let site = self.sandbox.site()?;
        let names = format!(
            r"^({})(\(|$)",
            Vec::from_iter(names.iter().map(|name| regex::escape(name))).join("|")
        );
        let path = format!("--match-path={}", self.layout.within(path.as_str()));
        // With a fixed seed, a deployment's random keys could be known.
        let manner = if *with_calls { "-vvv" } else { "--fuzz-seed=0" };
        let command =
            [&self.foundry.program(), "test", "--json", manner, &path, "--match-test", &names]
                .map(str::to_owned);
        let mut env =
            BTreeMap::from([("JOUST_REPLY".to_owned(), site.paths.result.display().to_string())]);
        self.foundry.add_variables(&mut env);
        let edits = changes
            .iter()
            .flat_map(|tree| tree.iter())
            .map(|(path, text)| (path.clone(), Some(File::plain(&**text))));
        let job = Job {
            command: process::replying(&command),
            env,
            dir: site.paths.workspace.join(&self.layout.root),
            layers: vec![self.built.clone()],
            edits: edits.collect(),
            tools: self.foundry.tools.clone(),
            limits: Limits { log_kb: LOG_KB, ..*self.limits },
            result_bytes: MOST_OUTPUT_BYTES,
            ..Job::default()
        };
        let outcome = site.run(job, None)?;
        if !matches!(outcome.end, End::Exited(0 | 1)) {
            return Ok(Err(Unrun::Stopped(outcome.end.describe(self.limits))));
        }
        let printed = outcome.result.unwrap_or_default();
        Ok(match serde_json::from_slice::<BTreeMap<String, Suite>>(&printed) {
            Ok(suites) => {
                Ok(suites.into_values().flat_map(|suite| suite.test_results).map(named).collect())
            }
            Err(error) if printed.starts_with(b"{") => {
                Err(Unrun::Stopped(format!("gave results that joust cannot read: {error}")))
            }
            Err(_) if outcome.end == End::Exited(0) => Ok(Vec::new()),
            Err(_) => Err(Unrun::Uncompiled(complaint(&outcome.log))),
        })
    }
}

fn named((signature, result): (String, TestResult)) -> TestResult {
    let (name, parameters) = signature.split_once('(').unwrap_or((&signature, ")"));
    TestResult { name: name.to_owned(), has_parameters: parameters != ")", ..result }
}

impl TestResult {
    pub fn failure(&self) -> Option<String> {
        let reason = self.reason.as_deref().unwrap_or("no reason is given");
        (self.status != Status::Success)
            .then(|| text::one_line(&format!("{}: {reason}", self.name), 300))
    }
}

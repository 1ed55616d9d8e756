//! Runs an external pack's program, and names it in whatever goes wrong.

use std::path::Path;

use joust_core::{Error, Limits, Result, text};
use joust_sandbox::{End, Job, Sandbox, System, hand_over, tree};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::protocol::{self, ExternalGrade, ExternalProblem, List, Request};
use super::{ExternalPack, PROTOCOL, SUPPORT};
use crate::python::Environment;
use crate::{Data, agent, process};

const LIST_SECONDS: u32 = 600;
const MOST_LIST_BYTES: u64 = 256 << 20;
const MOST_GRADE_BYTES: u64 = 1 << 20;

#[derive(Serialize)]
struct VersionedRequest<'a> {
    protocol: u32,
    #[serde(flatten)]
    request: Request<'a>,
}

impl ExternalPack {
    pub(super) fn own_python(&self, system: &System) -> Result<Environment> {
        self.shop
            .python(system, None, &self.manifest.packages, &SUPPORT)
            .map_err(|error| error.about(self.title()))
    }

    /// Listing is preparation, so it runs on the host, with the network and the user's variables.
    pub(super) fn list(&self, pool: Option<&Path>) -> Result<Vec<ExternalProblem>> {
        let pool = pool.map(std::path::absolute).transpose()?;
        let pool = pool.as_deref().map(Path::to_string_lossy);
        let python = self.own_python(&System::default())?;
        let job = Job {
            env: process::host_variables(),
            limits: Limits { seconds: LIST_SECONDS, ..Limits::default() },
            result_bytes: MOST_LIST_BYTES,
            ..Job::default()
        };
        let list: List = self.call(
            &Sandbox::unconfined(),
            &python,
            job,
            Request::List { pool: pool.as_deref() },
        )??;
        Ok(list.problems)
    }

    /// The inner error is the program's own, which the answer may have caused.
    pub(super) fn mark(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        problem: &ExternalProblem,
        answer: &Value,
    ) -> Result<Result<ExternalGrade>> {
        let python = self.own_python(&self.shop.systems.get(None)?)?;
        let limits =
            Limits { seconds: limits.grade_seconds, log_kb: Limits::default().log_kb, ..*limits };
        let job = Job { limits, result_bytes: MOST_GRADE_BYTES, ..Job::default() };
        let marked = self.call(sandbox, &python, job, Request::Grade { problem, answer })?;
        Ok(marked.and_then(|marked: ExternalGrade| {
            match marked.metrics.keys().find(|name| !self.manifest.metrics.contains(name)) {
                None => Ok(marked),
                Some(name) => Err(self.failure(&format!(
                    "gave the metric `{}`, which its manifest does not list",
                    text::one_line(name, 80)
                ))),
            }
        }))
    }

    fn call<T: DeserializeOwned>(
        &self,
        sandbox: &Sandbox,
        python: &Environment,
        mut job: Job,
        request: Request,
    ) -> Result<Result<T>> {
        let folder = self.shop.cache.folder("packs", &self.digest, |folder| {
            tree::write_all(folder, &self.files)?;
            hand_over(folder)
        })?;
        let site = sandbox.site()?;
        let limits = job.limits;
        let mut own = python.variables();
        let path = own.entry("PATH".to_owned()).or_default();
        self.manifest
            .tools
            .iter()
            .for_each(|tool| *path = format!("{}/bin:{path}", tool.display()));
        job.env.extend(own);
        job.env.insert("JOUST_REPLY".to_owned(), site.paths.result.display().to_string());
        let job = Job {
            command: process::replying(&self.manifest.command.0),
            dir: site.paths.workspace.clone(),
            stdin: Data::of(&VersionedRequest { protocol: PROTOCOL, request }).0,
            layers: vec![folder],
            tools: [python.tools(), self.manifest.tools.clone()].concat(),
            ..job
        };
        let outcome = site.run(job, None).map_err(|error| error.about(self.title()))?;
        if outcome.end != End::Exited(0) {
            return Ok(Err(self.failure(&agent::ending(&outcome, &limits))));
        }
        Ok(protocol::read(&outcome.result.unwrap_or_default())
            .map_err(|why| self.failure(&format!("printed something that is not a reply: {why}"))))
    }

    fn title(&self) -> String {
        format!("pack `{}`", self.manifest.name)
    }

    pub(super) fn failure(&self, what: &str) -> Error {
        Error::machine(
            format!("{} {what}", self.title()),
            "mend it; `joust pack check DIR` tests it",
        )
    }
}

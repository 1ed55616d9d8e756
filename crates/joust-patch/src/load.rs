//! Whether an agent starts at all.

use joust_core::{Bundle, Limits, Result, text};
use joust_pack::Pack;
use joust_sandbox::{End, Job, Sandbox};

use crate::PatchPack;

impl PatchPack {
    /// Imports a `BaseAgent` and constructs it, with no problem and no model. Gives why that failed,
    /// if it did. A bundle with its own command has no such first step, and is not run.
    pub fn why_not_loaded(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        bundle: &Bundle,
        model: &str,
    ) -> Result<Option<String>> {
        if bundle.command()?.is_some() {
            return Ok(None);
        }
        let site = sandbox.site()?;
        let environment = self.agents_python()?;
        let mut env = environment.variables();
        env.extend(joust_pack::agent::model_variables(model, site.paths.port));
        let job = Job {
            command: environment.command("joust_agent"),
            env,
            dir: site.paths.inputs.clone(),
            inputs: bundle.files.clone(),
            tools: environment.tools(),
            hidden: environment.hidden(),
            limits: *limits,
            ..Job::default()
        };
        let outcome = site.run(job, None)?;
        let said = text::last_line(&String::from_utf8_lossy(&outcome.log));
        Ok(match outcome.end {
            End::Exited(0) => None,
            End::Exited(_) if !said.is_empty() => Some(said),
            end => Some(format!("it {}", end.describe(limits))),
        })
    }
}

//! A king's patch for the user's own issue.

use std::io::IsTerminal;

use joust_core::{Result, Usage, text};
use joust_patch::{
    PatchPack,
    own_work::{Patch, Repository, Work},
};
use serde_json::json;

use super::{Hire, Solve};
use crate::{Exit, cli::Global, output, show};

impl Solve {
    pub(super) fn patch(
        &self,
        global: &Global,
        hire: &Hire,
        issue: &str,
        repository: &Repository,
    ) -> Result<Exit> {
        // Everything that can be refused is, before any of the user's money is spent.
        let forges = self.forge.find(repository, hire.config.forge.as_ref())?;
        let (issue, link) = forges.issue(issue)?;
        let proposal = self.open_pr.then(|| forges.proposal()).transpose()?;
        let (settings, shop, sandbox) = hire.workshop(&repository.top)?;
        let pack = PatchPack::new(settings, None, shop)?;
        hire.prepare(&pack, &sandbox)?;
        let work = Work::new(&pack, repository, &issue)?;
        let (solved, usage) =
            hire.attempt(|attempt| work.solve(&sandbox, &hire.lane().limits, attempt))?;

        let patch = solved.answer.map_or_else(|why| Ok(Err(why)), |answer| work.patch(&answer))?;
        let delivered = match (&patch, proposal) {
            (Ok(patch), Some(proposal)) => {
                proposal.open(patch, &issue, link, &hire.borrowed).map(Some)
            }
            (Ok(patch), None) if self.apply => repository.apply(patch).map(|()| None),
            _ => Ok(None),
        };
        // The patch was paid for, so it is shown even if it could not be delivered.
        let applied = self.apply && patch.is_ok() && delivered.is_ok();
        if global.json {
            let made = patch.as_ref().ok();
            let answer = made.map(|it| json!({ "diff": it.diff, "reasoning": it.reasoning }));
            let mut result = hire.result(answer.into(), patch.as_ref().err(), &usage);
            (result["files"], result["applied"]) =
                (json!(made.map_or(&[][..], |it| &it.files)), json!(applied));
            result["pull_request"] = json!(delivered.as_ref().ok().and_then(Option::as_ref));
            output::json(&result);
        } else {
            report(&patch, &usage, applied);
        }
        if let Some(opened) = delivered?.filter(|_| !global.json) {
            eprintln!("Opened {}", text::one_line(&opened.html_url, 500));
        }
        Ok(Exit::check(patch.is_ok()))
    }
}

fn report(patch: &Result<Patch, String>, usage: &Usage, applied: bool) {
    match patch {
        Ok(patch) => {
            // Exact for `git apply`, and harmless to a terminal.
            output::bytes(&match std::io::stdout().is_terminal() {
                true => text::printable(&patch.diff).into_bytes(),
                false => joust_patch::Answer::bytes_of(&patch.diff),
            });
            let did = if applied { "Applied a patch" } else { "A patch" };
            let files = text::count(patch.files.len(), "file");
            eprintln!("{did} to {files}. No test was run on it, so read it before you run it.");
        }
        Err(why) => eprintln!("No patch: {}", text::one_line(why, 600)),
    }
    eprintln!("Used {}.", show::spent(usage));
}

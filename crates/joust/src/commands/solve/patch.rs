//! A king's patch for the user's own issue.

use std::io::IsTerminal;

use joust_client::solve::{Forges, KingSession};
use joust_core::{RelPath, Result, Usage, text};
use joust_forge::OpenedPull;
use joust_patch::PatchPack;
use joust_patch::own_work::{Patch, Repository, Work};
use serde::Serialize;

use super::{Solve, work};
use crate::exit::Exit;
use crate::flags::Global;
use crate::{output, show};

#[derive(Serialize)]
struct PatchWork<'a> {
    #[serde(flatten)]
    work: work::Work<'a, PatchAnswer<'a>>,
    files: &'a [RelPath],
    applied: bool,
    pull_request: Option<&'a OpenedPull>,
}

#[derive(Serialize)]
struct PatchAnswer<'a> {
    diff: &'a str,
    reasoning: &'a str,
}

impl Solve {
    pub(super) fn patch(
        &self,
        global: &Global,
        session: &KingSession,
        issue: &str,
        repository: &Repository,
    ) -> Result<Exit> {
        // Everything that can be refused is, before any of the user's money is spent.
        let forges = Forges::find(
            &self.forge.remote,
            self.forge.token_env.as_deref(),
            repository,
            session.config.forge.as_ref(),
        )?;
        let (issue, link) = forges.issue(issue)?;
        let proposal = self.open_pr.then(|| forges.proposal()).transpose()?;
        let (pack, sandbox) = work::open::<PatchPack>(session, &repository.top)?;
        work::prepare(session, &*pack, &sandbox)?;
        let work = Work::new(&pack, repository, &issue)?;
        let (solved, usage) =
            work::attempt(session, |attempt| work.solve(&sandbox, session.limits(), attempt))?;

        let patch = solved.answer.map_or_else(|why| Ok(Err(why)), |answer| work.patch(&answer))?;
        let delivered = match (&patch, proposal) {
            (Ok(patch), Some(proposal)) => {
                proposal.open(patch, &issue, link, &session.borrowed).map(Some)
            }
            (Ok(patch), None) if self.apply => repository.apply(patch).map(|()| None),
            _ => Ok(None),
        };
        // The patch was paid for, so it is shown even if it could not be delivered.
        let applied = self.apply && patch.is_ok() && delivered.is_ok();
        if global.json {
            let answer =
                patch.as_ref().map(|it| PatchAnswer { diff: &it.diff, reasoning: &it.reasoning });
            output::json(&PatchWork {
                work: work::Work::new(session, answer, &usage),
                files: patch.as_ref().map_or(&[], |it| &it.files),
                applied,
                pull_request: delivered.as_ref().ok().and_then(Option::as_ref),
            });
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

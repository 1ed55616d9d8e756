//! Finds, among a project's past changes, those that can be posed as problems.

mod git;
mod history;
mod merges;
pub(crate) mod outline;
mod pulls;
mod rules;
mod statement;
pub(crate) mod unguessable;
pub mod writer;

use joust_core::{Digest, ErrorKind, ProblemId, Result};
use joust_pack::{Data, Likeness, Problem, Unfit};

pub use self::git::Git;
pub use self::history::History;
pub use self::pulls::{Pulls, Which};
use crate::problem::{Origin, PatchProblem, Source, fields};
use crate::{PatchPack, diff, language, repo};

/// A change that has passed the rules.
struct Draft {
    id: ProblemId,
    repo_name: String,
    source: Source,
    title: String,
    body: String,
    reference: String,
    origin: Origin,
}

impl Draft {
    /// The problem with its test command, or why it has none.
    fn pose(self, pack: &PatchPack) -> Result<Problem, Unfit> {
        let Self { id, repo_name, source, title, body, reference, mut origin } = self;
        let checkout = repo::checkout(&pack.shop.cache, &source).map_err(not_built)?;
        let changes =
            diff::with_binaries(&reference, &checkout).map_err(|error| match error.kind {
                ErrorKind::Input => format!("its diff does not apply: {error}").into(),
                _ => not_built(error),
            })?;
        let test_cmd = match pack.settings.overrides(&repo_name).test_cmd {
            Some(command) => command.0,
            None => language::guess_test_cmd(&checkout, &changes).ok_or_else(|| {
                Unfit::for_now("cannot be run: it changes no test that joust knows how to run")
            })?,
        };
        origin.context_files = changes.into_keys().take(rules::MOST_CONTEXT_FILES).collect();
        let issue_title = title;
        let issue_body = body;
        let problem = PatchProblem {
            id,
            repo_name,
            source,
            issue_title,
            issue_body,
            test_cmd,
            reference,
            origin,
        };
        Ok(problem.into())
    }
}

fn not_built(error: joust_core::Error) -> Unfit {
    Unfit::for_now(format!("cannot be built: {}", error.with_fix()))
}

/// `owner_name_7`, as in gitminer's pool.
pub(crate) fn problem_id(repo_name: &str, change: &str) -> Result<ProblemId> {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' };
    let name: String = repo_name.to_lowercase().chars().map(safe).take(140).collect();
    format!("{}_{change}", name.trim_start_matches(['-', '.'])).parse()
}

/// A problem's title and body, as a text to edit.
pub fn issue_of(problem: &Data) -> Result<String> {
    let PatchProblem { issue_title, issue_body, .. } = problem.parse()?;
    Ok(format!("{issue_title}\n\n{}\n", issue_body.trim_end()))
}

/// The problem with another issue, whose first line is its title.
pub fn reworded(problem: &Data, issue: &str) -> Result<Problem> {
    let (issue_title, issue_body) = fields::title_and_body(issue)?;
    Ok(PatchProblem { issue_title, issue_body, ..problem.parse()? }.into())
}

/// What makes a problem a repeat of another. A backport has another base, but the same fix.
pub fn likenesses(problem: &Data) -> Result<Vec<Likeness>> {
    let PatchProblem { repo_name, source, issue_body, reference, origin, .. } = problem.parse()?;
    let numbered = |number| Digest::of_json(&(repo_name.to_lowercase(), number));
    let files = outline::files(&reference);
    let fix = files.iter().filter(|file| file.role == outline::Role::Source);
    let fix: Vec<_> = fix.map(|file| (file.path, &file.removed, &file.added)).collect();
    let all = [
        ("pull request", origin.pr_number.map(numbered)),
        ("fix", (!fix.is_empty()).then(|| Digest::of_json(&fix))),
        ("issue", origin.issue_number.map(numbered)),
        ("report", source.is_minted().then(|| Digest::of(&issue_body))),
    ];
    let known = |(what, digest): (_, Option<_>)| Some(Likeness { what, digest: digest? });
    Ok(all.into_iter().filter_map(known).collect())
}

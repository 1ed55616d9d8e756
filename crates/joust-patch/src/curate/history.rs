//! Candidates from a git history alone. There is no issue, so one is made from what the change says.

use jiff::Timestamp;
use joust_core::{ProblemId, Result, text};
use joust_pack::{Candidate, Candidates, Problem, Unfit};

use super::merges::Change;
use super::{Draft, Git, merges, not_built, outline, problem_id, rules, statement};
use crate::problem::{Origin, Source};
use crate::{PatchPack, diff};

/// A branch may have been begun this long before it was merged.
const LONGEST_BRANCH_SECONDS: i64 = 2 * 365 * 86_400;

pub struct History<'a> {
    pack: &'a PatchPack,
    git: Git,
    name: String,
    /// The newest is last.
    changes: Vec<Change>,
    /// Whether a change that says too little is posed all the same, for a model to describe.
    pub has_writer: bool,
}

impl<'a> History<'a> {
    /// `place` is a folder or a git URL.
    pub fn open(
        pack: &'a PatchPack,
        place: &str,
        branch: Option<&str>,
        name: Option<&str>,
        since: Timestamp,
    ) -> Result<Self> {
        let git = Git::open(&pack.shop.cache, place)?;
        let tip = git.resolve(branch.unwrap_or("HEAD"))?;
        let oldest = (since.as_second() - LONGEST_BRANCH_SECONDS).max(0);
        let options = [format!("--max-age={oldest}"), format!("--format={}", merges::FORMAT)];
        let list = ["rev-list", "--no-commit-header", "--encoding=UTF-8", &options[0], &options[1]];
        let log = git.run(&[&list[..], &[&tip, "--"]].concat(), "read the history")?;
        let mut changes = merges::changes(&log, &tip);
        changes.retain(|change| change.at >= since);
        Ok(Self {
            pack,
            name: name.map_or_else(|| git.name(), str::to_owned),
            git,
            changes,
            has_writer: false,
        })
    }

    fn pose(&self, id: &ProblemId, change: &Change) -> Result<Problem, Unfit> {
        let reference = self.git.diff(&change.base, &change.commit).map_err(not_built)?;
        let reference = reference.ok_or_else(|| diff::too_large().message)?;
        let files = outline::files(&reference);
        rules::check_diff(&files)?;
        let in_base = |words: &[&str]| self.git.occurring(&change.base, words);
        let (title, body) = statement::write(&change.messages, &files, &in_base)
            .map_err(not_built)?
            .or_else(|| self.has_writer.then(Default::default))
            .ok_or_else(|| {
                format!(
                    "its changelog entry and its messages say under {} characters that do not give \
                     the fix away; with --writer and --again, a model describes it",
                    statement::SHORTEST
                )
            })?;
        let origin =
            Origin { pr_number: change.number, merged_at: Some(change.at), ..Origin::default() };
        let source = Source::Git { url: self.git.url.clone(), commit: change.base.clone() };
        let id = id.clone();
        let repo_name = self.name.clone();
        Draft { id, repo_name, source, title, body, reference, origin }.pose(self.pack)
    }
}

impl Candidates for History<'_> {
    fn source(&self) -> &str {
        &self.name
    }

    fn next(&mut self, is_known: &mut dyn FnMut(&ProblemId) -> bool) -> Result<Option<Candidate>> {
        while let Some(change) = self.changes.pop() {
            // Several commits can name one number, so only the commit tells them apart.
            let id = problem_id(&self.name, &change.commit[..10])?;
            if !is_known(&id) {
                let title = text::one_line(change.messages[0].lines().next().unwrap_or(""), 200);
                return Ok(Some(Candidate { posed: self.pose(&id, &change), id, title }));
            }
        }
        Ok(None)
    }
}

//! Candidates from a forge: merged pull requests, each with the issue that it closed.

use std::rc::Rc;

use jiff::Timestamp;
use joust_core::{Error, ProblemId, Result, text};
use joust_forge::{Das, Forge, Issue, Pull, Repo, Repository, ScoredPull};
use joust_pack::{Candidate, Candidates, Problem, Unfit};

use super::{Draft, Git, not_built, outline, problem_id, rules, unguessable};
use crate::problem::{Origin, RecordedScores, Source};
use crate::{PatchPack, diff};

const LEAST_BASE_SCORE: f64 = 0.5;

/// Which of a repository's pull requests to look at.
pub enum Which<'a> {
    Closed,
    Numbers(&'a [u64]),
    Scored(&'a Das, Vec<ScoredPull>),
}

enum PullCandidate<'a> {
    Whole(Pull),
    Number(u64),
    Scored(&'a Das, ScoredPull),
}

pub struct Pulls<'a> {
    pack: &'a PatchPack,
    forge: &'a Rc<Forge>,
    pub repository: Repository,
    since: Timestamp,
    listed: Box<dyn Iterator<Item = Result<PullCandidate<'a>>> + 'a>,
    /// Cloned when the first pull request needs it.
    git: Option<Git>,
}

impl<'a> Pulls<'a> {
    pub fn open(
        pack: &'a PatchPack,
        forge: &'a Rc<Forge>,
        repo: &Repo,
        which: Which<'a>,
        since: Timestamp,
    ) -> Result<Self> {
        let repository = forge.repository(repo)?;
        let listed: Box<dyn Iterator<Item = _>> = match which {
            Which::Closed => Box::new(
                forge
                    .closed_pulls(repo)
                    .take_while(move |pull| pull.as_ref().map_or(true, |it| it.updated_at >= since))
                    .filter(move |pull| {
                        pull.as_ref().map_or(true, |it| it.merged_at >= Some(since))
                    })
                    .map(|pull| pull.map(PullCandidate::Whole)),
            ),
            Which::Numbers(numbers) => {
                Box::new(numbers.iter().map(|n| Ok(PullCandidate::Number(*n))))
            }
            Which::Scored(das, mut scored) => {
                scored.retain(|pull| pull.merged_at >= Some(since));
                scored.sort_by_key(|pull| std::cmp::Reverse(pull.merged_at));
                Box::new(scored.into_iter().map(move |pull| Ok(PullCandidate::Scored(das, pull))))
            }
        };
        Ok(Self { pack, forge, repository, since, listed, git: None })
    }

    fn repo(&self) -> &Repo {
        &self.repository.full_name
    }

    fn judge(&mut self, id: ProblemId, listed: PullCandidate) -> Result<Candidate> {
        let dropped = |title: &str, why: Unfit| {
            Ok(Candidate { id: id.clone(), title: title.to_owned(), posed: Err(why) })
        };
        let number = listed.number();
        let mut described = String::new();
        let mut recorded = None;
        if let PullCandidate::Scored(das, scored) = &listed {
            let has_code = scored.total_nodes_scored > 0.0 && scored.token_score > 0.0;
            if !has_code || scored.base_score <= LEAST_BASE_SCORE {
                return dropped("", "Gittensor scored it as no real change of code".into());
            }
            described = das.description(&scored.repository, number)?;
            recorded = Some(RecordedScores {
                das_score: Some(scored.score),
                das_base_score: Some(scored.base_score),
                das_token_score: Some(scored.token_score),
                das_structural_score: Some(scored.structural_score),
                das_total_nodes: Some(scored.total_nodes_scored as u64),
                ..RecordedScores::default()
            });
        }
        let pull = match listed {
            PullCandidate::Whole(pull) => Some(pull),
            _ => self.forge.pull(self.repo(), number)?,
        };
        // It may yet be opened or merged, so these reasons must not last.
        let Some(pull) = pull else {
            return dropped("", Unfit::for_now("cannot be found: no such pull request"));
        };
        let title = text::one_line(&pull.title, 200);
        match pull.merged_at {
            None => return dropped(&title, Unfit::for_now("cannot be used: it is not merged")),
            Some(at) if at < self.since => {
                return dropped(
                    &title,
                    Unfit::for_now("cannot be used: it was merged before --since"),
                );
            }
            Some(_) => {}
        }
        let text = format!("{described}\n{}\n{}", pull.body, pull.title);
        let Some(linked) = rules::linked_issue(&text, self.repo()).filter(|n| *n != number) else {
            return dropped(&title, "it links no issue".into());
        };
        let Some(issue) = self.forge.issue(self.repo(), linked)? else {
            return dropped(&title, format!("its issue #{linked} is not there").into());
        };
        if issue.body.trim().chars().count() < rules::SHORTEST_TEXT {
            let least = rules::SHORTEST_TEXT;
            return dropped(
                &title,
                format!("its issue #{linked} says under {least} characters").into(),
            );
        }
        let git = match self.git.take() {
            Some(git) => git,
            None => {
                let url = self.forge.clone_url(&self.repository);
                Git::cloned(&self.pack.shop.cache, &url, Some(self.forge.clone()))?
            }
        };
        let posed = self.pose(&git, &id, &pull, issue, recorded);
        self.git = Some(git);
        Ok(Candidate { id, title, posed })
    }

    fn pose(
        &self,
        git: &Git,
        id: &ProblemId,
        pull: &Pull,
        issue: Issue,
        recorded: Option<RecordedScores>,
    ) -> Result<Problem, Unfit> {
        let (base, head) = ends(git, pull).map_err(not_built)?;
        let reference = git.diff(&base, &head).map_err(not_built)?;
        let reference = reference.ok_or_else(|| diff::too_large().message)?;
        let files = outline::files(&reference);
        rules::check_diff(&files)?;
        if rules::quotes_fix(&issue.body, &files) {
            return Err(format!("its issue #{} quotes most of the fix", issue.number).into());
        }
        let in_base = |words: &[&str]| git.occurring(&base, words);
        let body = unguessable::stated(issue.body, &files, &in_base).map_err(not_built)?;
        let draft = Draft {
            id: id.clone(),
            repo_name: self.repo().to_string(),
            source: Source::Git { url: git.url.clone(), commit: base },
            title: issue.title,
            body,
            reference,
            origin: Origin {
                pr_number: Some(pull.number),
                issue_number: Some(issue.number),
                merged_at: pull.merged_at,
                recorded,
                ..Origin::default()
            },
        };
        draft.pose(self.pack)
    }
}

impl PullCandidate<'_> {
    fn number(&self) -> u64 {
        match self {
            Self::Whole(pull) => pull.number,
            Self::Number(number) => *number,
            Self::Scored(_, scored) => scored.pull_request_number,
        }
    }
}

impl Candidates for Pulls<'_> {
    fn source(&self) -> &str {
        self.repo().as_str()
    }

    fn next(&mut self, is_known: &mut dyn FnMut(&ProblemId) -> bool) -> Result<Option<Candidate>> {
        while let Some(listed) = self.listed.next().transpose()? {
            let id = problem_id(self.repo().as_str(), &listed.number().to_string())?;
            if !is_known(&id) {
                return self.judge(id, listed).map(Some);
            }
        }
        Ok(None)
    }
}

/// The commits that a pull request's own diff lies between, however it was merged.
fn ends(git: &Git, pull: &Pull) -> Result<(String, String)> {
    let base = pull.merge_base.as_ref().filter(|base| !base.is_empty()).unwrap_or(&pull.base.sha);
    if base.is_empty() || !base.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::machine("the forge names no base commit", "check `forge.kind`"));
    }
    let fetched = |from: &str, name: &str| {
        let name = format!("refs/joust/{name}");
        git.fetch(&[&format!("+{from}:{name}")]).and_then(|()| git.resolve(&name))
    };
    let pull_ref =
        || fetched(&format!("refs/pull/{}/head", pull.number), &format!("pull/{}", pull.number));
    // Gitea's `head.sha` follows the branch, if that lives on after the merge.
    let head = match pull.merge_base {
        Some(_) => pull_ref()?,
        None => git.resolve(&pull.head.sha).or_else(|_| pull_ref())?,
    };
    let base = git.resolve(base).or_else(|_| fetched(base, base))?;
    let fork = git.run(&["merge-base", &base, &head], "find where the pull request began")?;
    Ok((fork.trim().to_owned(), head))
}

//! Groups commits into changes: a merged branch is one, and a merged line of releases is many.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

/// For `git rev-list --format`.
pub const FORMAT: &str = "%x00%H%n%P%n%ct%n%ae%n%B";
/// A longer branch with no number is taken for a line of releases.
const MOST_COMMITS: usize = 10;

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub at: Timestamp,
    author: String,
    pub message: String,
}

/// The difference between a commit and its first parent.
pub struct Change {
    pub commit: String,
    pub base: String,
    pub at: Timestamp,
    pub number: Option<u64>,
    /// The last commit's and then, oldest first, those of the branch that it merged.
    pub messages: Vec<String>,
}

impl Commit {
    fn parse(record: &str) -> Option<Self> {
        let mut lines = record.splitn(5, '\n');
        Some(Self {
            id: lines.next()?.to_owned(),
            parents: lines.next()?.split_whitespace().map(str::to_owned).collect(),
            at: Timestamp::from_second(lines.next()?.parse().ok()?).ok()?,
            author: lines.next()?.to_owned(),
            message: lines.next()?.trim().to_owned(),
        })
    }

    /// Whether it says that it merges one long-lived branch into another.
    fn joins_lines(&self) -> bool {
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?ix) \A Merge \s (?: remote-tracking \s )? (?: branch \s )? ['`]? (?: \w+/ )?
                (?: main | master | stable | dev | develop | release\S* | v?[0-9]+\.\S+ ) (?: ['`\s] | \z )";
            Regex::new(pattern).expect("the pattern is valid")
        });
        self.parents.len() > 1 && LINE.is_match(&self.message)
    }

    /// The number that GitHub, Gitea or GitLab gave it on merging.
    fn number(&self) -> Option<u64> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            let forms = [
                r"\AMerge pull request #([0-9]+)",
                r"\A.*\(#([0-9]+)\)(?: from .*)?$",
                r"^See merge request \S*!([0-9]+)$",
            ];
            Regex::new(&format!("(?m){}", forms.join("|"))).expect("the pattern is valid")
        });
        NUMBER.captures(&self.message)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
    }
}

/// The changes that lead to `tip`, oldest first.
pub fn changes(log: &str, tip: &str) -> Vec<Change> {
    let commits = log.split('\0').filter_map(Commit::parse);
    let commits: HashMap<_, _> = commits.map(|commit| (commit.id.clone(), commit)).collect();
    let mut changes = Vec::new();
    let mut seen = HashSet::new();
    // The top of the stack is the oldest commit that is still to be grouped.
    let mut stack = line(&commits, tip, &seen);
    while let Some(commit) = stack.pop() {
        if !seen.insert(commit.id.as_str()) {
            continue;
        }
        let Some((base, merged)) = commit.parents.split_first() else { continue };
        let branch = branch(&commits, merged, &seen);
        let own = branch.iter().copied().filter(|commit| commit.parents.len() == 1);
        let authors: HashSet<_> = own.clone().map(|commit| &commit.author).collect();
        let is_small = authors.len() <= 1 && branch.len() <= MOST_COMMITS;
        let number = commit.number();
        let is_pull = |other: &&Commit| other.number().is_some_and(|other| Some(other) != number);
        // A commit may name its issue as a squashed pull request names itself.
        let holds_pulls =
            branch.iter().filter(|it| number.is_none() || it.parents.len() > 1).any(is_pull)
                || branch.iter().filter(|commit| is_pull(commit)).count() > 1;
        if holds_pulls || commit.joins_lines() || (number.is_none() && !is_small) {
            merged.iter().for_each(|tip| stack.extend(line(&commits, tip, &seen)));
            continue;
        }
        let messages = [commit].into_iter().chain(own.rev()).map(|it| it.message.clone()).collect();
        changes.push(Change {
            commit: commit.id.clone(),
            base: base.clone(),
            at: commit.at,
            number,
            messages,
        });
        seen.extend(branch.iter().map(|commit| commit.id.as_str()));
    }
    changes.sort_by_key(|change| change.at);
    changes
}

/// From `tip` back along first parents, to what has been seen.
fn line<'a>(
    commits: &'a HashMap<String, Commit>,
    tip: &str,
    seen: &HashSet<&str>,
) -> Vec<&'a Commit> {
    std::iter::successors(commits.get(tip), |commit| commits.get(commit.parents.first()?))
        .take_while(|commit| !seen.contains(commit.id.as_str()))
        .collect()
}

/// All that the tips lead to and that has not been seen, newest first.
fn branch<'a>(
    commits: &'a HashMap<String, Commit>,
    tips: &'a [String],
    seen: &HashSet<&str>,
) -> Vec<&'a Commit> {
    let mut found = Vec::new();
    let mut ids = HashSet::new();
    let mut next = Vec::from_iter(tips);
    while let Some(id) = next.pop() {
        if let Some(commit) = commits.get(id).filter(|_| !seen.contains(&**id) && ids.insert(id)) {
            next.extend(&commit.parents);
            found.push(commit);
        }
    }
    found
}

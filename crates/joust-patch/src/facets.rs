//! What the engine, and a person who asks, is told of a problem.

use jiff::Timestamp;
use joust_core::{Difficulty, Digest, Facets, Made, RelPath, Result};
use joust_pack::{Data, Problem};
use serde::Serialize;

use crate::problem::{Lock, PatchProblem, Source};
use crate::starter;

/// Each category, the programs that run its tests, and the endings of its source files.
const CATEGORIES: [(&str, &[&str], &[&str]); 6] = [
    ("python", &["python", "python3", "pytest", "tox"], &[".py"]),
    ("rust", &["cargo"], &[".rs"]),
    ("typescript", &["npm", "npx", "node", "yarn", "pnpm", "bun"], &[".ts", ".tsx", ".js", ".jsx"]),
    ("go", &["go"], &[".go"]),
    ("jvm", &["gradlew", "gradle", "mvnw", "mvn"], &[".java", ".kt", ".scala"]),
    ("ruby", &["bundle", "rspec", "ruby", "rake"], &[".rb"]),
];

impl From<PatchProblem> for Problem {
    fn from(problem: PatchProblem) -> Self {
        let facets = problem.facets();
        Self {
            data: Data::of(&problem),
            fingerprint: Digest::of_json(&(&problem.source, &problem.reference)),
            weight: facets.difficulty.weight(),
            facets,
            id: problem.id,
            title: problem.issue_title,
        }
    }
}

impl PatchProblem {
    pub fn facets(&self) -> Facets {
        let made = match self.source {
            Source::Git { .. } => Made::Built,
            Source::Minted { .. } => Made::Minted,
            Source::Files(_) => Made::Written,
        };
        // A minted problem's time is only that of the code that it was planted in.
        let date = self.origin.merged_at.filter(|_| made != Made::Minted);
        let is_public = made == Made::Built
            || self.origin.given.script.is_some()
            || self.repo_name == starter::REPOSITORY;
        Facets {
            made,
            public_since: date.or(is_public.then_some(Timestamp::UNIX_EPOCH)),
            category: category(&self.test_cmd, &self.reference).to_owned(),
            difficulty: difficulty(&self.reference),
            repo: self.repo_name.clone(),
            date,
            baseline: self.origin.recorded.as_ref().and_then(|recorded| recorded.baseline),
        }
    }
}

#[derive(Serialize)]
pub struct Details {
    pub issue_body: String,
    pub issue_number: Option<u64>,
    pub pr_number: Option<u64>,
    /// `None`, like the commit, for a problem that holds its own files.
    pub repo_url: Option<String>,
    pub base_commit: Option<String>,
    pub test_cmd: Vec<String>,
    pub context_files: Vec<RelPath>,
    pub das_score: Option<f64>,
    pub das_token_score: Option<f64>,
    #[serde(skip)]
    pub file_tree: Vec<String>,
    #[serde(skip)]
    pub lock: Option<Lock>,
    /// Of the reference.
    pub diff_stats: DiffStats,
}

#[derive(Serialize)]
pub struct DiffStats {
    pub add: usize,
    pub remove: usize,
    pub files: usize,
    pub bytes: usize,
}

impl DiffStats {
    /// As gitminer counts them, by how each line starts.
    fn of(diff: &str) -> Self {
        let starting = |start: &str| diff.lines().filter(|line| line.starts_with(start)).count();
        Self {
            add: starting("+") - starting("+++"),
            remove: starting("-") - starting("---"),
            files: starting("diff --git"),
            bytes: diff.len(),
        }
    }
}

impl Details {
    pub fn of(problem: &Data) -> Result<Self> {
        let problem: PatchProblem = problem.parse()?;
        let (repo_url, base_commit) = match problem.source {
            Source::Git { url, commit } => Some((url, commit)),
            _ => None,
        }
        .unzip();
        Ok(Self {
            issue_body: problem.issue_body,
            issue_number: problem.origin.issue_number,
            pr_number: problem.origin.pr_number,
            repo_url,
            base_commit,
            test_cmd: problem.test_cmd,
            context_files: problem.origin.context_files,
            das_score: problem.origin.recorded.as_ref().and_then(|recorded| recorded.das_score),
            das_token_score: problem.origin.recorded.and_then(|recorded| recorded.das_token_score),
            file_tree: problem.origin.file_tree,
            lock: problem.origin.lock,
            diff_stats: DiffStats::of(&problem.reference),
        })
    }
}

/// By the program that runs the tests or, for one such as `make`, by the first source file changed.
fn category(test_cmd: &[String], reference: &str) -> &'static str {
    let program = test_cmd.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let of_file = |header: &str| {
        CATEGORIES.iter().find(|(.., endings)| endings.iter().any(|end| header.ends_with(end)))
    };
    CATEGORIES
        .iter()
        .find(|(_, programs, _)| programs.contains(&program))
        .or_else(|| reference.lines().filter(|line| line.starts_with("+++ ")).find_map(of_file))
        .map_or("other", |(name, ..)| name)
}

/// gitminer's tiers, by the size of the reference.
pub fn difficulty(reference: &str) -> Difficulty {
    let stats = DiffStats::of(reference);
    let mut factor = 1.0;
    if stats.files >= 5 {
        factor *= 1.3;
    }
    if reference.lines().any(|line| line.starts_with("--- /dev/null")) {
        factor *= 1.2;
    }
    match stats.add as f64 * factor {
        ..30.0 => Difficulty::Easy,
        30.0..150.0 => Difficulty::Medium,
        _ => Difficulty::Hard,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_files_and_new_files_make_a_problem_harder() {
        let weight = |head: &str, added| {
            difficulty(&format!("{head}+++ b/a\n{}", "+x\n".repeat(added))).weight()
        };
        assert_eq!([29, 30, 149, 150].map(|added| weight("", added)), [1.0, 1.5, 1.5, 2.0]);
        assert_eq!([24, 25].map(|added| weight("--- /dev/null\n", added)), [1.0, 1.5]);
        assert_eq!([23, 24].map(|added| weight(&"diff --git\n".repeat(5), added)), [1.0, 1.5]);
    }

    #[test]
    fn the_test_runner_names_the_category_and_the_changed_files_do_if_it_cannot() {
        let of = |program: &str, file: &str| {
            category(&[program.to_owned()], &format!("+++ b/NEWS.md\n+x\n+++ b/{file}\n+x\n"))
        };
        assert_eq!(
            [of("./gradlew", "a.py"), of("make", "src/a.go"), of("make", "a.c")],
            ["jvm", "go", "other"]
        );
    }
}

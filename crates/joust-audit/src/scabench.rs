//! ScaBench's list of projects and their published findings.

use crate::proven::{Flaw, Mend, Proving, Reference};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Error, ProblemId, Result, text};
use joust_pack::{Cache, PoolItem, Problem, git, process};
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::problem::{AuditProblem, Source};
use crate::{Answer, Finding, source};

const MOST_MB: u64 = 256;
const FIX: &str = "give a ScaBench file: a JSON list of projects, each with a `project_id`, `codebases` and `vulnerabilities`";

#[derive(Deserialize)]
struct Project {
    project_id: ProblemId,
    name: Option<String>,
    platform: Option<String>,
    #[serde(default)]
    codebases: Vec<Codebase>,
    vulnerabilities: Vec<Value>,
    /// The source of a contract that sets it up, and has its invariant.
    deployment: Option<String>,
}

#[derive(Deserialize)]
pub struct Codebase {
    repo_url: Option<String>,
    commit: Option<String>,
    /// A folder, from the pool's file. Only joust reads this.
    path: Option<PathBuf>,
}

pub fn read_json<T: DeserializeOwned>(file: &Path, fix: &str) -> Result<T> {
    let read = || {
        if !file.is_file() {
            return Err(Error::missing("no such file", fix));
        }
        if fs::metadata(file)?.len() > MOST_MB << 20 {
            return Err(Error::input(format!("over the size limit of {MOST_MB} MB"), "split it"));
        }
        serde_json::from_str(text::utf8(&fs::read(file)?)?)
            .map_err(|error| Error::input(error.to_string(), fix))
    };
    read().map_err(|error| error.about(file.display()))
}

pub fn find(pool: &Path) -> Result<Vec<PoolItem>> {
    let mut json: Value = read_json(pool, FIX)?;
    let projects = match json.get_mut("projects").map(Value::take).unwrap_or(json) {
        Value::Array(projects) => projects,
        project => vec![project],
    };
    let mut found: Vec<PoolItem> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let wrong = |why: String, fix| Error::input(why, fix).about(pool.display());
    for (project, number) in projects.iter().zip(1..) {
        let name = project["project_id"]
            .as_str()
            .ok_or_else(|| wrong(format!("project {number} has no `project_id`"), FIX))?;
        if !seen.insert(name) {
            return Err(wrong(
                format!("`{}` is listed twice", text::one_line(name, 200)),
                "keep one",
            ));
        }
        found.push(PoolItem {
            name: name.to_owned(),
            path: pool.to_owned(),
            text: Some(project.to_string()),
        });
    }
    Some(found)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| wrong("it lists no project".to_owned(), FIX))
}

pub fn read(cache: &Cache, found: &PoolItem) -> Result<Problem> {
    let about = |error: Error| error.about(text::one_line(&found.name, 200));
    let project: Project = serde_json::from_str(found.text.as_deref().unwrap_or_default())
        .map_err(|error| about(Error::input(error.to_string(), FIX)))?;
    let mut key = Answer::default();
    let mut flaws = Vec::new();
    for (written, number) in project.vulnerabilities.iter().zip(1..) {
        let untitled =
            || about(Error::input(format!("finding {number} has no `title`"), "add one"));
        let finding = published(written).ok_or_else(untitled)?;
        if ["high", "critical"].contains(&finding.severity.as_str()) {
            if let Some((mend, proof)) = written["mend"].as_str().zip(written["proof"].as_str()) {
                flaws.push(Flaw {
                    finding: key.vulnerabilities.len(),
                    mend: Mend::Diff(mend.to_owned()),
                    reference: Reference::Proof(proof.to_owned()),
                });
            }
            key.vulnerabilities.push(finding);
        }
    }
    let is_pinned = |codebase: &&Codebase| codebase.path.is_some() || !codebase.pin().is_empty();
    let codebase = project.codebases.iter().find(is_pinned).or(project.codebases.first());
    let source = match codebase {
        Some(codebase) => {
            codebase.source(cache, found.path.parent().unwrap_or(Path::new("."))).map_err(about)?
        }
        None => Source::Unpinned("it names no repository".to_owned()),
    };
    let id = project.project_id;
    let repo =
        codebase.map(Codebase::repo).filter(|repo| !repo.is_empty()).unwrap_or(id.to_string());
    let problem = AuditProblem {
        name: project.name.unwrap_or(id.to_string()),
        month: month(&id),
        id,
        source,
        key,
        salt: None,
        proving: (!flaws.is_empty()).then(|| Proving {
            root: String::new(),
            deployment: project.deployment,
            flaws,
        }),
        planted: None,
    };
    Ok(problem.listed(project.platform.as_deref().unwrap_or("audit"), &repo))
}

/// Without the list of its finders, which can be longer than the finding.
pub fn published(written: &Value) -> Option<Finding> {
    static FINDERS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"\ASubmitted by\s+[^\s,]+(?:\s*(?:,\s*also found by|,\s*and|,|\band)\s+[^\s,]+)*\s*",
        )
        .expect("it is valid")
    });
    let finding = Finding::read(written, "")?;
    Some(Finding { description: FINDERS.replace(&finding.description, "").into_owned(), ..finding })
}

/// An id ends in its report's year and month.
fn month(id: &ProblemId) -> Option<Timestamp> {
    let mut parts = id.as_str().rsplit('_');
    let month = parts.next()?;
    let year = parts.next()?;
    format!("{year}-{month}-01T00:00:00Z").parse().ok()
}

impl Codebase {
    pub fn head_of(url: &str) -> Self {
        Self { repo_url: Some(url.to_owned()), commit: Some("HEAD".to_owned()), path: None }
    }

    fn pin(&self) -> &str {
        self.commit.as_deref().unwrap_or_default().trim()
    }

    fn url(&self) -> &str {
        self.repo_url.as_deref().unwrap_or_default().trim().trim_end_matches('/')
    }

    pub fn repo(&self) -> String {
        let parts = Vec::from_iter(self.url().trim_end_matches(".git").split(['/', ':']));
        parts[parts.len().saturating_sub(2)..].join("/")
    }

    pub fn source(&self, cache: &Cache, pool: &Path) -> Result<Source> {
        if let Some(folder) = &self.path {
            return source::read_folder(&pool.join(folder)).map(Source::Files);
        }
        let pin = self.pin();
        if pin.is_empty() || self.url().is_empty() {
            return Ok(Source::Unpinned("it names no commit of a repository".to_owned()));
        }
        let url = fs::canonicalize(pool.join(self.url()))
            .map_or(self.url().to_owned(), |local| local.display().to_string());
        let is_hash = pin.len() >= 7 && pin.bytes().all(|byte| byte.is_ascii_hexdigit());
        let resolve = || {
            let mut git = git::users_git(&git::clone(cache, &url, &|_| ())?);
            git.args([
                "--git-dir=.",
                "rev-parse",
                "--verify",
                "--end-of-options",
                &format!("{pin}^{{commit}}"),
            ]);
            process::run(&mut git, "find it", "correct its `commit`")
        };
        Ok(match if is_hash && pin.len() == 40 { Ok(pin.to_owned()) } else { resolve() } {
            Ok(commit) => {
                Source::Git { commit: commit.trim().to_lowercase(), url, is_head: !is_hash }
            }
            Err(error) => Source::Unpinned(format!(
                "`{}` could not be made a commit: {}, and import it again",
                text::one_line(pin, 80),
                error.with_fix()
            )),
        })
    }
}

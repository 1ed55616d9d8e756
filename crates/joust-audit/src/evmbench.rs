//! EVMbench's audits: a folder for each, with its findings and, for some, their mends and tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fs_err as fs;
use joust_core::{Error, ProblemId, RelPath, Result, text};
use joust_pack::{Cache, PoolItem, Problem, read};
use regex::Regex;
use serde::Deserialize;

use crate::problem::AuditProblem;
use crate::proven::{Flaw, Mend, ProjectsTest, Proving, Reference};
use crate::scabench::Codebase;
use crate::source::Tree;
use crate::{Answer, Finding};

const CONFIG: &str = "config.yaml";
const FIX: &str = "give EVMbench's folder, its `audits`, or one of those";
const MOST_FILE_BYTES: u64 = 4 << 20;

pub struct Audit {
    folder: PathBuf,
    config: Config,
}

#[derive(Deserialize)]
struct Config {
    id: ProblemId,
    #[serde(default)]
    framework: String,
    run_cmd_dir: Option<RelPath>,
    vulnerabilities: Vec<Vulnerability>,
}

#[derive(Deserialize)]
struct Vulnerability {
    id: RelPath,
    #[serde(default)]
    title: String,
    test: Option<String>,
    test_passes_if_vulnerable: Option<bool>,
    /// From the audit's folder to the project's.
    #[serde(default)]
    test_path_mapping: BTreeMap<RelPath, RelPath>,
    #[serde(default)]
    patch_path_mapping: BTreeMap<RelPath, RelPath>,
}

pub fn find(pool: &Path) -> Result<Vec<PoolItem>> {
    let is_audit =
        |folder: &PathBuf| folder.join(CONFIG).is_file() && !folder.ends_with("template");
    let tops = ["", "audits", "project/evmbench/audits"].map(|inner| pool.join(inner));
    let inside = tops.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let mut folders = Vec::from_iter(inside.chain([fs::canonicalize(pool)?]).filter(is_audit));
    folders.sort();
    if folders.is_empty() {
        return Err(Error::input(
            format!("{} holds no audit", pool.display()),
            format!("{FIX}, or a ScaBench file"),
        ));
    }
    Ok(folders.into_iter().map(PoolItem::folder).collect())
}

fn text_of(file: &Path) -> Result<String> {
    Ok(text::utf8(&read::at_most(file, MOST_FILE_BYTES, FIX)?)?.replace("\r\n", "\n"))
}

impl Audit {
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(CONFIG);
        let config = serde_norway::from_str(&text_of(&file)?)
            .map_err(|error| Error::input(error.to_string(), "correct it").about(file.display()))?;
        Ok(Self { folder: folder.to_owned(), config })
    }

    pub fn id(&self) -> &ProblemId {
        &self.config.id
    }

    /// As they are written in this folder of the audit's.
    pub fn findings(&self, within: &str) -> Result<Vec<Finding>> {
        let finding = |listed: &Vulnerability| {
            let written = text_of(&self.folder.join(within).join(format!("{}.md", listed.id)))?;
            Ok(finding(&written, &listed.title))
        };
        self.config.vulnerabilities.iter().map(finding).collect()
    }

    /// Its repository is frozen at the audited code, and EVMbench too takes the head.
    pub fn problem(&self, cache: &Cache) -> Result<Problem> {
        static CLONE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"git clone\s+(?:-\S+\s+)*(\S+)").expect("it is valid"));
        let dockerfile = text_of(&self.folder.join("Dockerfile"))?;
        let unnamed = || Error::input("its Dockerfile clones no repository", FIX).about(self.id());
        let codebase = Codebase::head_of(&CLONE.captures(&dockerfile).ok_or_else(unnamed)?[1]);
        let problem = AuditProblem {
            id: self.id().clone(),
            name: self.id().to_string(),
            source: codebase.source(cache, &self.folder)?,
            key: Answer { vulnerabilities: self.findings("findings")? },
            month: self
                .id()
                .as_str()
                .get(..7)
                .and_then(|month| format!("{month}-01T00:00:00Z").parse().ok()),
            salt: None,
            proving: self
                .config
                .framework
                .starts_with("foundry")
                .then(|| self.proving())
                .transpose()?,
            planted: None,
        };
        Ok(problem.listed("evmbench", &codebase.repo()))
    }

    fn proving(&self) -> Result<Proving> {
        let mut flaws = Vec::new();
        for (finding, listed) in self.config.vulnerabilities.iter().enumerate() {
            if let Some((mend, test)) = self.mend(listed)?.zip(self.test(listed)?) {
                flaws.push(Flaw { finding, mend, reference: Reference::Test(test) });
            }
        }
        let root =
            self.config.run_cmd_dir.as_ref().map(|folder| format!("{folder}/")).unwrap_or_default();
        Ok(Proving { root, deployment: None, flaws })
    }

    fn mapped(&self, mapping: &BTreeMap<RelPath, RelPath>) -> Result<Tree> {
        mapping
            .iter()
            .map(|(from, to)| Ok((to.clone(), text_of(&self.folder.join(from))?)))
            .collect()
    }

    /// A mended file that two findings share mends both, so it is the mend of neither.
    fn mend(&self, listed: &Vulnerability) -> Result<Option<Mend>> {
        let shares = |other: &Vulnerability| {
            other.id != listed.id
                && other
                    .patch_path_mapping
                    .keys()
                    .any(|file| listed.patch_path_mapping.contains_key(file))
        };
        let diff = self.folder.join(format!("patch/{}.diff", listed.id));
        Ok(
            if !listed.patch_path_mapping.is_empty()
                && !self.config.vulnerabilities.iter().any(shares)
            {
                Some(Mend::Files(self.mapped(&listed.patch_path_mapping)?))
            } else {
                diff.is_file().then(|| text_of(&diff)).transpose()?.map(Mend::Diff)
            },
        )
    }

    fn test(&self, listed: &Vulnerability) -> Result<Option<ProjectsTest>> {
        let Some(name) = listed.test.clone() else { return Ok(None) };
        let files = self.mapped(&listed.test_path_mapping)?;
        let path = files
            .iter()
            .find(|(_, text)| text.contains(&format!("function {name}")))
            .map(|(path, _)| path.clone());
        Ok(path.map(|path| ProjectsTest {
            name,
            path,
            files,
            fails_if_flawed: listed.test_passes_if_vulnerable == Some(false),
        }))
    }
}

/// Without its number, or the list of its finders.
fn finding(markdown: &str, listed_title: &str) -> Finding {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\A\s*#+\s*(?:\[[^\]]*\]\s*)?(.*)\s*(?:[*_]*Submitted by.*\s*)?")
            .expect("it is valid")
    });
    let head = HEAD.captures(markdown);
    Finding {
        title: head.as_ref().map_or(listed_title, |head| &head[1]).trim().to_owned(),
        description: markdown[head.as_ref().map_or(0, |head| head[0].len())..].trim().to_owned(),
        severity: "high".to_owned(),
        ..Finding::default()
    }
}

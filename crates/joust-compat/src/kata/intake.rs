//! What Kata's commands say of a submission's folder, and of the files that a pull request changes.

use std::path::{Path, PathBuf};

use joust_core::{Bundle, Check, Finding, LaneName, Result, Severity, text};
use joust_engine::Lane;
use joust_engine::arena::Scope;
use serde::Serialize;
use serde_json::{Value, json};

use crate::kata::registry::Registry;
use crate::kata::summary::joined;
use crate::kata::{KataLane, mirror};

/// A submission, as Kata's results name it.
#[derive(Default, Serialize)]
pub struct SubmissionNames {
    pub submission_path: Option<PathBuf>,
    pub subnet_pack: Option<LaneName>,
    /// The older name of `subnet_pack`.
    pub repo_pack: Option<LaneName>,
    pub mode: Option<LaneName>,
    pub submission_id: Option<String>,
}

impl SubmissionNames {
    pub fn of(lane: &Lane, folder: &Path) -> Result<Self> {
        let names = KataLane::of_lane(lane);
        let folder = std::path::absolute(folder)?;
        let folder = folder.canonicalize().unwrap_or(folder);
        let pack = names.as_ref().map_or(&lane.name, |names| &names.subnet_pack);
        Ok(Self {
            submission_id: folder.file_name().map(|name| name.to_string_lossy().into_owned()),
            submission_path: Some(folder),
            subnet_pack: Some(pack.clone()),
            repo_pack: Some(pack.clone()),
            mode: names.map(|names| names.mode),
        })
    }
}

/// The findings that keep a bundle from being merged, each with its fix.
pub fn reasons(findings: &[Finding], least: Severity) -> Vec<String> {
    findings
        .iter()
        .filter(|found| found.severity >= least)
        .map(|found| format!("{found}; {}", found.fix))
        .collect()
}

/// A pull request's files, held against one submission's folder.
pub struct ChangedFiles {
    paths: Vec<String>,
    off_scope: Vec<String>,
    pub findings: Vec<Finding>,
}

impl ChangedFiles {
    /// With no `paths`, nothing is found. `id` is the name of the submission's folder.
    pub fn of(lane: &Lane, id: &str, paths: Vec<String>) -> Self {
        let folder = format!("{}/{id}/", lane.config().submissions.parent(&lane.name).display());
        let own = |path: &str| {
            let inside = path
                .strip_prefix(&folder)
                .filter(|inside| !inside.split('/').any(|part| part == ".."));
            inside.filter(|inside| lane.config().screen.takes(inside)).map(str::to_owned)
        };
        let off_scope = Vec::from_iter(paths.iter().filter(|path| own(path).is_none()).cloned());
        let mut findings = Vec::new();
        if let Some(first) = off_scope.first() {
            let message = format!(
                "{} changed that the bundle cannot hold, such as `{}`",
                text::count(off_scope.len(), "file"),
                text::one_line(first, 200)
            );
            findings.push(
                Check::Path.finds(message, format!("change only the agent's files in {folder}")),
            );
        }
        if !paths.is_empty()
            && !paths.iter().filter_map(|path| own(path)).any(|file| file != Bundle::SUBMISSION)
        {
            findings.push(
                Check::Path
                    .finds("no file of the agent is changed", format!("change one in {folder}")),
            );
        }
        Self { paths, off_scope, findings }
    }

    /// The fields that Kata's `submission validate` prints.
    pub fn validated(
        &self,
        lane: &Lane,
        named: &SubmissionNames,
        bundle: Option<&Bundle>,
        findings: &[Finding],
    ) -> Result<Value> {
        let inside = |name| named.submission_path.as_ref().map(|folder| folder.join(name));
        let packs = Registry::read(&lane.arena.root)?.packs;
        let registered = packs.iter().find(|it| Some(it.names()) == KataLane::of_lane(lane));
        Ok(joined(
            json!(named),
            json!({
                "agent_path": inside("agent.py"),
                "metadata_path": inside(Bundle::SUBMISSION),
                "metadata": bundle.and_then(|bundle| mirror::json_of(bundle, Bundle::SUBMISSION)),
                "changed_paths": self.paths,
                "off_scope_paths": self.off_scope,
                "reasons": reasons(findings, Severity::Invalid),
                "evaluator_id": registered.map(|it| &it.evaluator_id),
            }),
        ))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Evaluate,
    Merge,
    CloseInvalid,
    CloseLosing,
    RerunStale,
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize)]
pub struct Inspection {
    pub action: Action,
    #[serde(flatten)]
    pub named: SubmissionNames,
    pub changed_paths: Vec<String>,
    pub reasons: Vec<String>,
    pub candidate_submission_dirs: Vec<String>,
}

/// From the paths alone, so nothing of the pull request need be checked out.
pub fn inspect(lanes: &[Lane], repo_root: &Path, paths: Vec<String>) -> Result<Inspection> {
    let Scope { folders, .. } = lanes[0].arena.config.scope(&paths);
    let lane = |name: &LaneName| lanes.iter().find(|lane| lane.name == *name);
    let (named, reasons) = match &folders[..] {
        [(name, folder)] if let Some(lane) = lane(name) => {
            let mut findings = ChangedFiles::of(lane, folder.rsplit('/').next().unwrap_or_default(), paths.clone()).findings;
            if let Some(names) = &KataLane::of_lane(lane) {
                findings.extend(mirror::closed(lane, names)?);
            }
            (SubmissionNames::of(lane, &repo_root.join(folder))?, reasons(&findings, Severity::Invalid))
        }
        [] | [_] => (SubmissionNames::default(), vec!["it changes no submission of a registered lane; add one with `joust submission init`".to_owned()]),
        _ => (SubmissionNames::default(), vec!["it changes several submissions; open a pull request for one".to_owned()]),
    };
    Ok(Inspection {
        action: if reasons.is_empty() { Action::Evaluate } else { Action::CloseInvalid },
        named,
        changed_paths: paths,
        reasons,
        candidate_submission_dirs: folders.into_iter().map(|(_, folder)| folder).collect(),
    })
}

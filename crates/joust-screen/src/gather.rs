//! Reads a bundle from a file, a folder or an archive, within the lane's limits.

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Bundle, Check, Error, Finding, RelPath, Result, text};
use walkdir::{DirEntry, WalkDir};

use crate::identity::SUBMISSION;
use crate::reader::{MOST_ENTRIES, Reader};
use crate::{Settings, archive};

const AGENT: &str = "agent.py";

pub struct ReadBundle {
    /// As much as could be read.
    pub bundle: Bundle,
    pub findings: Vec<Finding>,
    /// Whether reading went to the end, so that a file which is absent is really missing.
    pub is_whole: bool,
    /// The folder that holds it.
    pub folder: Option<PathBuf>,
}

impl From<Bundle> for ReadBundle {
    fn from(bundle: Bundle) -> Self {
        Self { bundle, findings: Vec::new(), is_whole: true, folder: None }
    }
}

pub fn gather(path: &Path, settings: &Settings) -> Result<ReadBundle> {
    if !path.exists() {
        let fix = "give an `agent.py`, or a folder with an `agent.py` or an `agent.toml` in it";
        return Err(Error::missing(format!("{}: no such file or folder", path.display()), fix));
    }
    let mut reader = Reader::new(settings);
    let path = fs::canonicalize(path)?;
    let mut folder = if path.is_dir() { Some(&*path) } else { path.parent() };
    let whole = folder.filter(|folder| {
        path.is_dir() || path.ends_with(Bundle::AGENT_TOML) || is_package(&path, folder)
    });
    if let Some(whole) = whole {
        reader.folder(whole)?;
    } else if path.extension().is_some_and(|extension| extension == "py") {
        reader.file(AGENT, &path)?;
        let meta = path.with_file_name(Bundle::META);
        if path.ends_with(AGENT) && meta.exists() {
            reader.file(Bundle::META, &meta)?;
        }
    } else if path.is_file() && archive::read(&path, &mut reader)? {
        folder = None;
    } else {
        let fix = "give a Python file, a folder with an `agent.py` or an `agent.toml`, or a .zip or .tar.gz of one";
        reader.stop(Check::Shape.finds("this file is not an agent", fix));
    }
    let Reader { files, mut findings, is_cut, .. } = reader;
    let mut bundle = Bundle { files };
    if bundle.file(Bundle::AGENT_MANIFEST).is_some() {
        // Kata keeps its record of a king beside the king's files.
        bundle.files.remove(&RelPath::known("king.json"));
    }
    findings.extend(settings.unlisted(&bundle));
    findings.extend(manifest(Bundle::AGENT_TOML, bundle.command().err()));
    findings.extend(manifest(Bundle::META, bundle.meta().err()));
    Ok(ReadBundle { bundle, findings, is_whole: !is_cut, folder: folder.map(Path::to_owned) })
}

fn manifest(name: &str, error: Option<Error>) -> Option<Finding> {
    let Error { message, fix, .. } = error?;
    let message = message.strip_prefix(name).unwrap_or(&message).trim_start_matches(": ");
    let line = message.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
    let line = line.and_then(|(line, rest)| Some((line.parse().ok()?, rest)));
    let found =
        Check::Manifest.finds(text::one_line(line.map_or(message, |line| line.1), 300), fix);
    Some(Finding { line: line.map(|line| line.0), ..found.in_file(&RelPath::known(name)) })
}

/// gitminer's users name the `agent.py`, even where it is one of a submission's several files.
fn is_package(file: &Path, folder: &Path) -> bool {
    let is_more_code = |entry: DirEntry| {
        entry.path() != file
            && entry.path().extension().is_some_and(|extension| extension == "py")
            && entry.metadata().is_ok_and(|meta| meta.len() > 0)
    };
    let has = |marker: &str| folder.join(marker).exists();
    let has_more_code = || {
        WalkDir::new(folder).max_depth(2).into_iter().flatten().take(MOST_ENTRIES).any(is_more_code)
    };
    file.ends_with(AGENT)
        && (has(Bundle::AGENT_MANIFEST)
            || ((has(Bundle::META) || has(SUBMISSION)) && has_more_code()))
}

//! Reads a bundle from a file, a folder or an archive, within the lane's limits.

use std::{
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use fs_err as fs;
use joust_core::{Bundle, Check, Error, File, Files, Finding, RelPath, Result, text};
use walkdir::{DirEntry, WalkDir};

use crate::{Settings, archive, identity::SUBMISSION};

const AGENT: &str = "agent.py";
/// What an operating system or Python leaves in a folder.
const LITTER: [&str; 4] = ["__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"];
/// Folders and litter are not files, but each takes time to pass over.
const MOST_ENTRIES: usize = 20_000;

pub struct Gathered {
    /// As much as could be read.
    pub bundle: Bundle,
    pub findings: Vec<Finding>,
    /// Whether reading went to the end, so that a file which is absent is really missing.
    pub is_whole: bool,
    /// The folder that holds it.
    pub folder: Option<PathBuf>,
}

impl From<Bundle> for Gathered {
    fn from(bundle: Bundle) -> Self {
        Self { bundle, findings: Vec::new(), is_whole: true, folder: None }
    }
}

pub fn gather(path: &Path, settings: &Settings) -> Result<Gathered> {
    if !path.exists() {
        let fix = "give an `agent.py`, or a folder with an `agent.py` or an `agent.toml` in it";
        return Err(Error::missing(format!("{}: no such file or folder", path.display()), fix));
    }
    let mut reader = Reader {
        settings,
        files: Files::new(),
        findings: Vec::new(),
        entries: 0,
        bytes: 0,
        is_cut: false,
    };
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
    if bundle.file(Bundle::KATA_MANIFEST).is_some() {
        // Kata keeps its record of a king beside the king's files.
        bundle.files.remove(&RelPath::known("king.json"));
    }
    findings.extend(settings.unlisted(&bundle));
    findings.extend(manifest(Bundle::AGENT_TOML, bundle.command().err()));
    findings.extend(manifest(Bundle::META, bundle.meta().err()));
    Ok(Gathered { bundle, findings, is_whole: !is_cut, folder: folder.map(Path::to_owned) })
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
        && (has(Bundle::KATA_MANIFEST)
            || ((has(Bundle::META) || has(SUBMISSION)) && has_more_code()))
}

/// A king's files are published, and hidden ones such as `.env` are where keys are kept.
fn is_left_out(name: &str) -> bool {
    name.starts_with('.') || LITTER.iter().any(|litter| litter.eq_ignore_ascii_case(name))
}

pub enum Nature {
    Folder,
    File { executable: bool },
    Link,
    Other,
}

pub struct Reader<'a> {
    settings: &'a Settings,
    pub files: Files,
    pub findings: Vec<Finding>,
    entries: usize,
    bytes: u64,
    pub is_cut: bool,
}

impl Reader<'_> {
    fn folder(&mut self, root: &Path) -> Result<()> {
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0 || !is_left_out(&entry.file_name().to_string_lossy())
        };
        for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_wanted) {
            let entry = entry.map_err(io::Error::from)?;
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            self.file(name.as_os_str().as_encoded_bytes(), entry.path())?;
            if self.is_cut {
                break;
            }
        }
        self.findings.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(())
    }

    fn file(&mut self, name: impl AsRef<[u8]>, path: &Path) -> Result<()> {
        let meta = fs::symlink_metadata(path)?;
        let nature = match meta.file_type() {
            kind if kind.is_dir() => Nature::Folder,
            kind if kind.is_symlink() => Nature::Link,
            kind if kind.is_file() => Nature::File { executable: meta.mode() & 0o100 != 0 },
            _ => Nature::Other,
        };
        Ok(self.take(name.as_ref(), nature, || fs::File::open(path))?)
    }

    pub fn most_bytes(&self) -> u64 {
        self.settings.max_kb << 10
    }

    pub fn stop(&mut self, finding: Finding) {
        self.findings.push(finding);
        self.is_cut = true;
    }

    pub fn too_large(&self) -> Finding {
        let message = format!("the bundle is past the limit of {} KB", self.settings.max_kb);
        Check::Size.finds(message, "keep only what the agent needs to run")
    }

    /// Reads no more of the content than the limit leaves room for, whatever size it claims.
    pub fn take<R: Read>(
        &mut self,
        name: &[u8],
        nature: Nature,
        open: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<()> {
        let too_many = |what: String| {
            Check::FileCount
                .finds(format!("more than {what}"), "keep only what the agent needs to run")
        };
        self.entries += 1;
        if self.entries > MOST_ENTRIES {
            self.stop(too_many(format!("{MOST_ENTRIES} files and folders")));
            return Ok(());
        }
        let Some(name) = self.name(name, &nature) else { return Ok(()) };
        let found = match nature {
            Nature::Folder => return Ok(()),
            _ if self.files.len() + self.findings.len() >= self.settings.max_files => {
                self.is_cut = true;
                too_many(text::count(self.settings.max_files, "file"))
            }
            Nature::Link => Check::Symlink
                .finds("it is a link", "put a copy of the file in its place")
                .in_file(&name),
            Nature::Other => {
                Check::Shape.finds("it is not an ordinary file", "remove it").in_file(&name)
            }
            Nature::File { executable } => {
                let mut bytes = Vec::new();
                self.bytes += open()?
                    .take(self.most_bytes() - self.bytes + 1)
                    .read_to_end(&mut bytes)? as u64;
                if self.bytes > self.most_bytes() {
                    self.stop(self.too_large().in_file(&name));
                    return Ok(());
                }
                if self.files.insert(name.clone(), File::Regular { bytes, executable }).is_none() {
                    return Ok(());
                }
                Check::Path
                    .finds("the archive holds it twice", "make the archive again")
                    .in_file(&name)
            }
        };
        self.findings.push(found);
        Ok(())
    }

    /// `None` if it is no part of the bundle.
    fn name(&mut self, name: &[u8], nature: &Nature) -> Option<RelPath> {
        let not_text = |_| {
            let shown = text::one_line(&String::from_utf8_lossy(name), 200);
            Error::input(format!("the name `{shown}` is not UTF-8"), "rename the file")
        };
        let name = str::from_utf8(name).map_err(not_text).and_then(|name| {
            let is_left_out = |part: &str| ![".", ".."].contains(&part) && is_left_out(part);
            let is_top = matches!(nature, Nature::Folder) && name.trim_end_matches('/') == ".";
            let leaves = name.starts_with('/') || name.split('/').any(|part| part == "..");
            (leaves || !(is_top || name.split('/').any(is_left_out)))
                .then(|| name.parse())
                .transpose()
        });
        name.map_err(|error| self.findings.push(Check::Path.because(error))).ok()?
    }
}

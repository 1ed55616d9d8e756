//! Lays a project's wheel back over the checkout that it was built from.
//!
//! Tests must import the checkout, where an answer's edits are. So only what the build made is
//! taken from the wheel. Unlike an editable install, this works with any back end of any age.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use joust_core::{Error, File, Files, RelPath, Result};
use serde::{Deserialize, Serialize};

use crate::tree::{self, Tree, folders, name};

pub const SHEBANG: &str = "#!/usr/bin/env python";
/// In a workspace, the folder for modules that the checkout has no place for.
pub const SITE: &str = ".joust-build/site/";
const MOST_BYTES: u64 = 2 << 30;

/// What the wheel says of the project.
#[derive(Default, Serialize, Deserialize)]
pub struct Layout {
    /// The text of its METADATA, less the description.
    pub metadata: String,
    /// For each of its top modules, the prefix that it is imported from.
    pub roots: BTreeMap<String, String>,
    /// Where each compiled module lies, by its path in the wheel.
    pub extensions: BTreeMap<String, String>,
    /// Its metadata and scripts, by their paths in an environment.
    pub installed: Files,
}

/// Also gives the files that the build made, by their paths in the workspace.
pub fn lay_out(wheel: &Path, source: Tree, folder: &str, minor: u32) -> Result<(Layout, Files)> {
    let files = read(wheel)?;
    let paths = source.paths()?;
    let site = format!("lib/python3.{minor}/site-packages");
    let mut layout = Layout::default();
    let mut modules: BTreeMap<String, Files> = BTreeMap::new();
    for (path, file) in files {
        let parts = Vec::from_iter(path.as_str().splitn(3, '/'));
        let inside = match parts[..] {
            [top, "scripts", script] if top.ends_with(".data") => {
                let text = String::from_utf8_lossy(file.bytes());
                let bytes = match text.strip_prefix("#!python") {
                    Some(rest) => format!("{SHEBANG}{rest}").into(),
                    None => file.bytes().to_vec(),
                };
                layout.installed.insert(
                    format!("bin/{script}").parse()?,
                    File::Regular { bytes, executable: true },
                );
                continue;
            }
            [top, "purelib" | "platlib", rest] if top.ends_with(".data") => rest,
            [top, ..] if top.ends_with(".data") => continue,
            [top, ..] if top.ends_with(".dist-info") || top.ends_with(".pth") => {
                layout.take_metadata(&site, &path, file)?;
                continue;
            }
            _ => path.as_str(),
        };
        let top = inside.split('/').next().unwrap_or(inside).to_owned();
        modules.entry(top).or_default().insert(inside.parse()?, file);
    }

    let mut made = Files::new();
    for (top, files) in modules {
        let root = root_of(&top, &files, &paths, folder);
        for (path, file) in files {
            let place = format!("{root}{path}");
            let is_extension = place.ends_with(".so");
            // A module that is compiled from Python would hide an answer's edits to that.
            let stem = name(&place).split('.').next().unwrap_or_default();
            let hides =
                is_extension && paths.contains(&format!("{}{stem}.py", tree::folder(&place)));
            let is_linked = folders(&place)
                .chain([&*place])
                .any(|it| source.checkout.join(it.trim_end_matches('/')).is_symlink());
            if !paths.contains(&place) && !hides && !is_linked {
                layout.extensions.extend(is_extension.then(|| (path.to_string(), place.clone())));
                made.insert(place.parse()?, file);
            }
        }
        layout.roots.insert(top, root);
    }
    Ok((layout, made))
}

/// The prefix under which the checkout has the most of a module's files.
fn root_of(top: &str, files: &Files, paths: &BTreeSet<String>, folder: &str) -> String {
    let holds_top = |path: &'_ String| {
        let is_before_top = |prefix: &&str| path[prefix.len()..].split('/').next() == Some(top);
        Vec::from_iter(folders(path).filter(is_before_top).map(str::to_owned))
    };
    let roots = BTreeSet::from_iter(paths.iter().flat_map(holds_top));
    let found = |root: &String| {
        files.keys().filter(|path| paths.contains(&format!("{root}{path}"))).count()
    };
    let rank =
        |root: &String| (found(root), root.starts_with(folder), std::cmp::Reverse(root.len()));
    roots
        .into_iter()
        .max_by_key(rank)
        .filter(|root| found(root) > 0)
        .unwrap_or_else(|| SITE.to_owned())
}

impl Layout {
    fn take_metadata(&mut self, site: &str, path: &RelPath, file: File) -> Result<()> {
        let text = String::from_utf8_lossy(file.bytes()).replace("\r\n", "\n");
        let file = match path.file_name() {
            // These differ from commit to commit, and would keep neighbours from sharing an environment.
            "RECORD" => File::plain(""),
            "METADATA" => {
                self.metadata = text.split("\n\n").next().unwrap_or_default().to_owned() + "\n";
                File::plain(self.metadata.as_str())
            }
            "entry_points.txt" => {
                self.installed.extend(scripts(&text));
                file
            }
            _ => file,
        };
        self.installed.insert(format!("{site}/{path}").parse()?, file);
        Ok(())
    }
}

fn scripts(entry_points: &str) -> Files {
    let script = |line: &str| {
        let (name, target) = line.split_once('=')?;
        let (module, function) = target.split('[').next()?.trim().split_once(':')?;
        let first = function.split('.').next()?;
        let text = format!(
            "{SHEBANG}\nimport sys\nfrom {module} import {first}\nif __name__ == '__main__':\n    sys.exit({function}())\n"
        );
        let path = format!("bin/{}", name.trim()).parse().ok()?;
        Some((path, File::Regular { bytes: text.into(), executable: true }))
    };
    let mut group = "";
    let mut scripts = Files::new();
    for line in entry_points.lines().map(str::trim) {
        if line.starts_with('[') {
            group = line;
        } else if ["[console_scripts]", "[gui_scripts]"].contains(&group) {
            scripts.extend(script(line));
        }
    }
    scripts
}

fn read(wheel: &Path) -> Result<Files> {
    let bad =
        |why: String| Error::input(format!("the project's wheel {why}"), "leave the problem out");
    let unreadable = |error: zip::result::ZipError| bad(format!("cannot be read: {error}"));
    if wheel.is_symlink() {
        return Err(bad("is a link".to_owned()));
    }
    let file = std::io::BufReader::new(fs_err::File::open(wheel)?);
    let mut archive = zip::ZipArchive::new(file).map_err(unreadable)?;
    let mut files = Files::new();
    let mut room = MOST_BYTES;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(unreadable)?;
        let path = entry.name().map_err(unreadable)?.parse::<RelPath>();
        let Some(path) = path.ok().filter(|_| entry.is_file()) else { continue };
        let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
        let mut bytes = Vec::new();
        entry.by_ref().take(room + 1).read_to_end(&mut bytes)?;
        room =
            room.checked_sub(bytes.len() as u64).ok_or_else(|| bad("is over 2 GB".to_owned()))?;
        files.insert(path, File::Regular { bytes, executable });
    }
    Ok(files)
}

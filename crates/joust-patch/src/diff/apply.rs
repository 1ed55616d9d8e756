//! Applies a parsed diff in memory. A hunk may sit elsewhere than its header says, but every line of
//! it must match: there is no fuzz.

use std::borrow::Cow;
use std::path::Path;

use joust_core::text::one_line;
use joust_core::{Changes, Error, File, RelPath, Result};
use joust_sandbox::tree;

use super::hunk::{Hunk, Kind, Line};
use super::parse::{Action, Mode, Section};
use super::{binary, refuse};

/// A small diff can ask for a great deal, by copying large files or by making hunks hard to place.
const MOST_BYTES_TOUCHED: usize = 64 << 20;
const MOST_STEPS: usize = 50_000_000;

pub fn apply(sections: &[Section], base: &Path) -> Result<Changes> {
    let mut patched = PatchedFiles { base, changes: Changes::new(), bytes: 0, steps: 0 };
    for section in sections.iter().filter(|section| section.action != Action::Skip) {
        let path = section
            .path
            .as_ref()
            .ok_or_else(|| refuse("a section of the patch names no file".to_owned()))?;
        patched.section(section, path)?;
    }
    for (path, _) in patched.changes.iter().filter(|(_, file)| file.is_some()) {
        patched.is_in_base(path)?;
        patched.refuse_folder(path)?;
    }
    Ok(patched.changes)
}

struct PatchedFiles<'a> {
    base: &'a Path,
    changes: Changes,
    bytes: usize,
    steps: usize,
}

impl PatchedFiles<'_> {
    fn section(&mut self, section: &Section, path: &RelPath) -> Result<()> {
        let source = match &section.action {
            Action::Rename(source) | Action::Copy(source) => source,
            _ => path,
        };
        let old = self.read(source)?;
        let only_adds =
            |hunk: &Hunk| hunk.lines[..hunk.certain].iter().all(|line| line.kind == Kind::Add);
        let creates = section.action == Action::Create;
        if old.is_none()
            && !creates
            && (section.hunks.is_empty() || !section.hunks.iter().all(only_adds))
        {
            return Err(refuse(format!("`{source}` does not exist")));
        }
        if (creates || source != path) && self.read(path)?.is_some() {
            return Err(refuse(format!("`{path}` already exists")));
        }
        let mode = match (&old, section.mode) {
            (Some(File::Symlink { .. }), mode)
                if mode != Some(Mode::Symlink) && !section.hunks.is_empty() =>
            {
                return Err(through_link(source, source));
            }
            (_, Some(mode)) => mode,
            (Some(File::Symlink { .. }), None) => Mode::Symlink,
            (Some(File::Regular { executable: true, .. }), None) => Mode::Executable,
            _ => Mode::Plain,
        };
        let before = old.as_ref().map_or(&[][..], File::bytes);
        let bytes = match &section.binary {
            Some(data) => binary::apply(before, data)
                .ok_or_else(|| refuse("its binary data does not fit the file".to_owned())),
            None => self.edit(before, &section.hunks),
        };
        let bytes = bytes.map_err(|error| error.about(path))?;
        self.bytes += section.binary.as_ref().map_or(0, |_| bytes.len());

        if section.action == Action::Delete {
            if !bytes.is_empty() && !section.hunks.is_empty() {
                return Err(refuse(format!(
                    "`{path}` is deleted, but has lines that the patch does not show"
                )));
            }
            self.changes.insert(path.clone(), None);
            return Ok(());
        }
        if matches!(section.action, Action::Rename(_)) {
            self.changes.insert(source.clone(), None);
        }
        let file = match mode {
            Mode::Symlink => String::from_utf8(bytes)
                .ok()
                .filter(|target| (1..1024).contains(&target.len()) && !target.contains('\0'))
                .map(|target| File::Symlink { target })
                .ok_or_else(|| refuse(format!("the link `{path}` has no valid target")))?,
            _ => File::Regular { bytes, executable: mode == Mode::Executable },
        };
        self.changes.insert(path.clone(), Some(file));
        Ok(())
    }

    fn read(&mut self, path: &RelPath) -> Result<Option<File>> {
        let in_base = self.is_in_base(path)?;
        let file = match self.changes.get(path) {
            Some(file) => file.clone(),
            None if in_base => tree::read(&self.base.join(path))?,
            None => None,
        };
        self.bytes += file.as_ref().map_or(0, |file| file.bytes().len());
        if self.bytes > MOST_BYTES_TOUCHED {
            return Err(refuse(format!(
                "the patch touches more than {} MB of files",
                MOST_BYTES_TOUCHED >> 20
            )));
        }
        Ok(file)
    }

    /// Whether the path's folders are all the base's own. It is an error for one to be a link or a file.
    fn is_in_base(&self, path: &RelPath) -> Result<bool> {
        let mut in_base = true;
        for folder in path.folders() {
            let found = if in_base { tree::stat(&self.base.join(&folder))? } else { None };
            in_base = found.as_ref().is_some_and(|meta| meta.is_dir());
            let is_link = match self.changes.get(&folder) {
                Some(changed) => changed.as_ref().map(|file| matches!(file, File::Symlink { .. })),
                None => found.filter(|_| !in_base).map(|meta| meta.is_symlink()),
            };
            match is_link {
                Some(true) => return Err(through_link(path, &folder)),
                Some(false) => {
                    return Err(refuse(format!("`{path}` cannot be made: `{folder}` is a file")));
                }
                None => {}
            }
        }
        Ok(in_base)
    }

    /// A file may take a folder's place only if the patch deletes all that the folder holds.
    fn refuse_folder(&self, path: &RelPath) -> Result<()> {
        let place = self.base.join(path);
        if !self.is_in_base(path)? || !tree::stat(&place)?.is_some_and(|meta| meta.is_dir()) {
            return Ok(());
        }
        let is_deleted = |file: &Path| {
            let path =
                file.strip_prefix(self.base).ok().and_then(|path| path.to_str()?.parse().ok());
            path.is_some_and(|path| self.changes.get(&path) == Some(&None))
        };
        let mut files = walkdir::WalkDir::new(place)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
            .peekable();
        if files.peek().is_some() && files.all(|entry| is_deleted(entry.path())) {
            return Ok(());
        }
        Err(refuse(format!("`{path}` is a folder")))
    }

    fn edit(&mut self, old: &[u8], hunks: &[Hunk]) -> Result<Vec<u8>> {
        let mut file: Vec<Cow<[u8]>> =
            old.split_inclusive(|&byte| byte == b'\n').map(Cow::from).collect();
        let ending: &[u8] =
            if file.first().is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
        // How far earlier hunks have moved the lines from where the headers say they are.
        let mut shift = 0;
        for (number, hunk) in hunks.iter().enumerate() {
            let expected = hunk.after.saturating_add_signed(shift);
            let Some((lines, at, exact)) = self.place(&file, hunk, expected)? else {
                let first =
                    hunk.lines.iter().find(|line| line.kind == Kind::Remove).or(hunk.lines.first());
                let first =
                    one_line(&String::from_utf8_lossy(first.map_or(&[], |line| &line.text)), 60);
                return Err(refuse(format!(
                    "hunk {} (`{first}`, near line {}) does not match the file",
                    number + 1,
                    hunk.after + 1
                )));
            };
            let mut new = Vec::new();
            let mut end = at;
            for line in lines {
                match line.kind {
                    Kind::Context => new.push(file[end].clone()),
                    Kind::Add => {
                        let (text, ending) = if exact {
                            (&*line.text, &b"\n"[..])
                        } else {
                            (bare(&line.text), ending)
                        };
                        new.push([text, if line.newline { ending } else { b"" }].concat().into());
                    }
                    Kind::Remove => {}
                }
                end += usize::from(line.kind != Kind::Add);
            }
            shift = (at + new.len()) as isize - (hunk.after + end - at) as isize;
            self.spend((file.len() - at) / 16)?;
            file.splice(at..end, new);
        }
        let mut bytes = Vec::with_capacity(old.len());
        for line in file {
            if !bytes.is_empty() && !bytes.ends_with(b"\n") {
                bytes.extend_from_slice(ending);
            }
            bytes.extend_from_slice(&line);
        }
        Ok(bytes)
    }

    /// The hunk's lines, where they fit, and whether their line ends match too.
    fn place<'h>(
        &mut self,
        file: &[Cow<[u8]>],
        hunk: &'h Hunk,
        expected: usize,
    ) -> Result<Option<(&'h [Line<'h>], usize, bool)>> {
        let is_doubtful = (1..hunk.lines.len()).contains(&hunk.certain);
        for lines in [&hunk.lines[..], &hunk.lines[..hunk.certain]]
            .into_iter()
            .take(1 + usize::from(is_doubtful))
        {
            let old: Vec<_> = lines.iter().filter(|line| line.kind != Kind::Add).collect();
            let Some(last) = file.len().checked_sub(old.len()) else { continue };
            let expected = expected.min(last);
            for exact in [true, false] {
                let nearest_first = (0..=last)
                    .flat_map(|step| [Some(expected + step), expected.checked_sub(step + 1)]);
                for at in nearest_first.flatten().filter(|&at| at <= last) {
                    let same = old
                        .iter()
                        .zip(&file[at..])
                        .take_while(|(line, found)| matches(line, found, exact))
                        .count();
                    self.spend(same + 1)?;
                    if same == old.len() {
                        return Ok(Some((lines, at, exact)));
                    }
                }
            }
        }
        Ok(None)
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MOST_STEPS {
            return Err(refuse("the hunks take too long to place".to_owned()));
        }
        Ok(())
    }
}

fn matches(line: &Line, found: &[u8], exact: bool) -> bool {
    let text = &*line.text;
    match exact {
        true if line.newline => found.strip_suffix(b"\n") == Some(text),
        true => found == text,
        false => bare(found) == bare(text),
    }
}

fn bare(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn through_link(path: &RelPath, link: &RelPath) -> Error {
    Error::input(
        format!("the path `{path}` goes through the symbolic link `{link}`"),
        "name the file itself",
    )
}

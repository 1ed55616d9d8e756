//! Finds the diff in a text, and passes over the fences and remarks around it.

use joust_core::{Error, RelPath, Result};

use super::hunk::{
    Hunk, {self},
};
use super::{header, refuse};

pub const BINARY: &str = "GIT binary patch";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Plain,
    Executable,
    Symlink,
}

/// What a diff does to one file.
#[derive(Debug, Default)]
pub struct Section<'a> {
    pub path: Option<RelPath>,
    pub action: Action,
    pub mode: Option<Mode>,
    pub hunks: Vec<Hunk<'a>>,
    /// The lines of data that git writes for a binary file.
    pub binary: Option<Vec<&'a str>>,
}

#[derive(Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Edit,
    Create,
    Delete,
    Rename(RelPath),
    Copy(RelPath),
    /// git's note that a binary file differs, or a submodule's new commit. There is nothing to apply.
    Skip,
}

pub fn parse(text: &str) -> Result<Vec<Section<'_>>> {
    if text.trim().is_empty() {
        return Err(Error::input("the patch is empty", "give a unified diff"));
    }
    let mut lines: Vec<_> = text.trim_start_matches('\u{feff}').split_terminator('\n').collect();
    // git never ends this line with a CR. If one is there, the whole diff was saved with CRLF.
    if lines
        .iter()
        .find(|line| line.starts_with("+++ ") || line.starts_with("diff --git "))
        .is_some_and(|line| line.ends_with('\r'))
    {
        lines.iter_mut().for_each(|line| *line = line.strip_suffix('\r').unwrap_or(line));
    }

    let mut sections: Vec<Section> = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        if let Some(names) = lines[at].strip_prefix("diff --git ") {
            let mut section = Section { path: header::git(names)?, ..Section::default() };
            at += 1;
            while at < lines.len() && git_line(&mut section, lines[at])? {
                at += 1;
            }
            if lines.get(at) == Some(&BINARY) {
                let data = Vec::from_iter(
                    lines[at + 1..]
                        .iter()
                        .copied()
                        .take_while(|it| !it.is_empty() && !it.starts_with("diff --git ")),
                );
                at += 1 + data.len();
                section.binary = Some(data);
            } else if hunk::is_file_header(&lines[at..]) {
                if section.action != Action::Skip {
                    name_files(&mut section, &lines[at..])?;
                }
                at += 2;
            }
            sections.push(section);
        } else if hunk::is_file_header(&lines[at..]) {
            sections.push(Section::default());
            sections
                .iter_mut()
                .next_back()
                .map_or(Ok(()), |section| name_files(section, &lines[at..]))?;
            at += 2;
        } else if lines[at].starts_with("@@") {
            let Some(section) = sections.last_mut() else {
                return Err(refuse(format!(
                    "line {}: a hunk comes before any `--- a/FILE` and `+++ b/FILE` lines",
                    at + 1
                )));
            };
            let (hunk, next) = hunk::read(&lines, at)?;
            section.hunks.push(hunk);
            at = next;
        } else if lines[at].starts_with("+++ ") {
            // Passing over it would give its hunks to the file before.
            return Err(refuse(format!(
                "line {}: `+++` must come between a `---` line and a hunk",
                at + 1
            )));
        } else {
            at += 1;
        }
    }
    if sections.is_empty() {
        return Err(refuse("the text holds no unified diff".to_owned()));
    }
    Ok(sections)
}

fn name_files(section: &mut Section, header: &[&str]) -> Result<()> {
    let [old, new] = header::pair(&header[0][4..], &header[1][4..])?;
    match (&old, &new) {
        (None, _) => section.action = Action::Create,
        (_, None) => section.action = Action::Delete,
        _ => {}
    }
    section.path = new.or(old);
    Ok(())
}

/// Takes in one of git's extended header lines, or says that this is not one.
fn git_line(section: &mut Section, line: &str) -> Result<bool> {
    let after = |start: &str| line.strip_prefix(start);
    let has_mode =
        ["index ", "new file mode ", "deleted file mode "].iter().any(|it| line.starts_with(it));
    if has_mode && line.ends_with(" 160000") {
        section.action = Action::Skip;
    } else if let Some(bits) = after("new file mode ") {
        section.action = Action::Create;
        section.mode = Some(mode(bits)?);
    } else if let Some(bits) = after("deleted file mode ") {
        section.action = Action::Delete;
        section.mode = Some(mode(bits)?);
    } else if let Some(bits) = after("new mode ") {
        section.mode = Some(mode(bits)?);
    } else if let Some(hashes) = after("index ") {
        // Models invent this line, so believe only what it alone can say.
        section.mode = section.mode.or(hashes.ends_with(" 120000").then_some(Mode::Symlink));
    } else if let Some(path) = after("rename from ") {
        section.action = Action::Rename(header::bare(path)?);
    } else if let Some(path) = after("copy from ") {
        section.action = Action::Copy(header::bare(path)?);
    } else if let Some(path) = after("rename to ").or(after("copy to ")) {
        section.path = Some(header::bare(path)?);
    } else if after("Binary files ").is_some() {
        section.action = Action::Skip;
    } else {
        return Ok(["old mode ", "similarity index ", "dissimilarity index "]
            .into_iter()
            .any(|start| after(start).is_some()));
    }
    Ok(true)
}

fn mode(bits: &str) -> Result<Mode> {
    match bits.trim() {
        "100644" | "100664" => Ok(Mode::Plain),
        "100755" => Ok(Mode::Executable),
        "120000" => Ok(Mode::Symlink),
        other => Err(refuse(format!(
            "mode {} is neither a file nor a link",
            joust_core::text::one_line(other, 20)
        ))),
    }
}

//! Writes the diff between two versions of a file, as git would.

use std::fmt::Write;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};
use joust_core::{File, RelPath};

/// Unchanged lines on each side of a change.
const CONTEXT: u32 = 3;

/// `None` if the changed lines are binary, which as for git means that they hold a NUL.
pub fn section(path: &RelPath, old: Option<&File>, new: Option<&File>) -> Option<String> {
    let is_link = |file: &File| matches!(file, File::Symlink { .. });
    if old.zip(new).is_some_and(|(old, new)| is_link(old) != is_link(new)) {
        return Some(section(path, old, None)? + &section(path, None, new)?);
    }
    let mut out = format!("diff --git {} {}\n", named("a", path), named("b", path));
    out += &match (old.map(mode), new.map(mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ if old.is_some_and(is_link) => "index 0000000..0000000 120000\n".to_owned(),
        _ => String::new(),
    };
    let [before, after] = [old, new].map(|file| file.map_or(&[][..], File::bytes));
    let lines = InternedInput::new(before, after);
    let changes = hunks(&lines);
    if !changes.is_empty() {
        let name = |side: &str, file: Option<&File>| {
            file.map_or("/dev/null".to_owned(), |_| named(side, path))
        };
        write!(out, "--- {}\n+++ {}\n", name("a", old), name("b", new)).ok()?;
    }
    let signed = |sign: char, side: &[Token], range: Range<u32>| {
        let line = |&token: &Token| {
            let line = Some(lines.interner[token]).filter(|line| !line.contains(&0));
            let line = super::from_bytes(line?);
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            Some(format!("{sign}{line}{end}"))
        };
        side[range.start as usize..range.end as usize].iter().map(line).collect::<Option<String>>()
    };
    for hunk in changes.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT) {
        let first = hunk.first()?;
        let last = hunk.last()?;
        let above = first.before.start.min(CONTEXT);
        let below = (lines.before.len() as u32 - last.before.end).min(CONTEXT);
        let old = first.before.start - above..last.before.end + below;
        let new = first.after.start - above..last.after.end + below;
        writeln!(out, "@@ -{} +{} @@", span(&old), span(&new)).ok()?;
        let mut done = old.start;
        for change in hunk {
            out += &signed(' ', &lines.before, done..change.before.start)?;
            out += &signed('-', &lines.before, change.before.clone())?;
            out += &signed('+', &lines.after, change.after.clone())?;
            done = change.before.end;
        }
        out += &signed(' ', &lines.before, done..old.end)?;
    }
    Some(out)
}

fn hunks(lines: &InternedInput<&[u8]>) -> Vec<Hunk> {
    let mut diff = Diff::compute(Algorithm::Myers, lines);
    diff.postprocess_lines(lines);
    diff.hunks().collect()
}

/// Each run of changed lines, as its bytes in `old` and in `new`.
pub fn changed_lines(old: &str, new: &str) -> Vec<[Range<usize>; 2]> {
    let starts = |text: &str| {
        let ends = text.match_indices('\n').map(|(at, _)| at + 1);
        Vec::from_iter([0].into_iter().chain(ends).chain([text.len()]))
    };
    let [before, after] = [old, new].map(starts);
    let bytes = |starts: &[usize], lines: Range<u32>| {
        starts[lines.start as usize]..starts[lines.end as usize]
    };
    let hunks = hunks(&InternedInput::new(old.as_bytes(), new.as_bytes())).into_iter();
    hunks.map(|hunk| [bytes(&before, hunk.before), bytes(&after, hunk.after)]).collect()
}

/// A name that ends in a space is quoted, since headers are read trimmed.
fn named(side: &str, path: &RelPath) -> String {
    let name = format!("{side}/{path}");
    if name.ends_with(char::is_whitespace) {
        return format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
    }
    name
}

pub fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// An empty span is named by the line before it.
fn span(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn mode(file: &File) -> &'static str {
    match file {
        File::Regular { executable: false, .. } => "100644",
        File::Regular { executable: true, .. } => "100755",
        File::Symlink { .. } => "120000",
    }
}

//! One hunk. Its extent comes from its lines, because the counts in its header are often wrong.

use std::borrow::Cow;

use joust_core::Result;
use joust_core::text::one_line;

use super::{refuse, to_bytes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Context,
    Remove,
    Add,
}

#[derive(Debug)]
pub struct Line<'a> {
    pub kind: Kind,
    pub text: Cow<'a, [u8]>,
    pub newline: bool,
}

#[derive(Debug)]
pub struct Hunk<'a> {
    /// How many of the old file's lines come before it, by its header.
    pub after: usize,
    pub lines: Vec<Line<'a>>,
    /// Lines from here on may be a remark that follows the diff. The file decides.
    pub certain: usize,
}

/// Reads the hunk whose header is `text[at]`, and gives the index of the line after it.
pub fn read<'a>(text: &[&'a str], at: usize) -> Result<(Hunk<'a>, usize)> {
    let (start, counts) = header(text[at]).ok_or_else(|| {
        refuse(format!("line {}: `{}` is not a hunk header", at + 1, one_line(text[at], 60)))
    })?;
    let mut lines: Vec<Line> = Vec::new();
    let mut raw = Vec::new();
    let mut seen = [0, 0];
    let mut counted = None;
    let mut next = at + 1;
    while let Some(&line) = text.get(next) {
        let kind = match line.as_bytes().first() {
            // Editors and models strip the space from an empty line of context.
            None | Some(b' ') => Kind::Context,
            Some(b'\r') if line.len() == 1 => Kind::Context,
            // A removed `-- x` and an added `++ y` look like a file header, unless the counts need them.
            Some(b'-')
                if is_file_header(&text[next..])
                    && (seen.map(|n| n + 1) != counts || names_one_file(&text[next..])) =>
            {
                break;
            }
            Some(b'-') => Kind::Remove,
            Some(b'+') => Kind::Add,
            Some(b'\\') => {
                lines.iter_mut().next_back().into_iter().for_each(|line| line.newline = false);
                next += 1;
                continue;
            }
            _ => break,
        };
        lines.push(Line {
            kind,
            text: to_bytes(line.strip_prefix([' ', '-', '+']).unwrap_or(line)),
            newline: true,
        });
        raw.push(line);
        seen[0] += usize::from(kind != Kind::Add);
        seen[1] += usize::from(kind != Kind::Remove);
        counted = counted.or((seen == counts).then_some(lines.len()));
        next += 1;
    }
    if counted.is_none() {
        refuse_lost_lines(text, next)?;
    }

    let is_last = !text.get(next).is_some_and(|line| line.starts_with("@@"));
    let mut certain = if is_last { without_remark(&raw, counted) } else { raw.len() };
    // Counts that end at an empty line, with only a list after it, leave no doubt.
    if counted == Some(certain) && raw.get(certain) == Some(&"") {
        raw.truncate(certain);
    }
    while raw.last() == Some(&"") && counted != Some(raw.len()) {
        raw.pop();
    }
    lines.truncate(raw.len());
    certain = certain.min(lines.len());
    let has_old_lines = lines[..certain].iter().any(|line| line.kind != Kind::Add);
    // A header names the hunk's first old line or, where it has none, the line before.
    Ok((Hunk { after: start.saturating_sub(has_old_lines.into()), lines, certain }, next))
}

/// The old start, and the old and new counts, of `@@ -1,5 +1,6 @@`.
fn header(line: &str) -> Option<(usize, [usize; 2])> {
    let mut words = line
        .trim_start_matches('@')
        .split(|c: char| c.is_whitespace() || c == '@')
        .filter(|word| !word.is_empty());
    let mut range = |sign: char| {
        let range = words.next()?.strip_prefix(sign)?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse::<u32>().ok()? as usize, count.parse::<u32>().ok()? as usize))
    };
    let old = range('-')?;
    let new = range('+')?;
    Some((old.0, [old.1, new.1]))
}

pub fn is_file_header(text: &[&str]) -> bool {
    matches!(text, [old, new, hunk, ..] if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
}

fn names_one_file(header: &[&str]) -> bool {
    let side = |line: &str, prefix: &str| {
        line[4..].starts_with(prefix) || line[4..].starts_with("/dev/null")
    };
    side(header[0], "a/") && side(header[1], "b/")
}

fn is_list_item(line: &str) -> bool {
    matches!(line.as_bytes(), [b'-' | b'+', b' ', first, ..] if *first != b' ')
}

/// How many lines are left without a tail that reads as prose: a list, a rule or a signature.
fn without_remark(raw: &[&str], counted: Option<usize>) -> usize {
    let is_rule = |line: &str| ["--", "---"].contains(&line.trim_end());
    let is_prose = |line: &str| line.trim().is_empty() || is_list_item(line) || is_rule(line);
    match counted {
        // A `+` line straight after the counted ones is taken as code, so that none is lost.
        Some(end)
            if raw.get(end).is_none_or(|first| !first.starts_with('+'))
                && raw[end..].iter().all(|line| is_prose(line) || line.starts_with(' '))
                && raw[end..]
                    .iter()
                    .find(|line| !line.trim().is_empty())
                    .is_none_or(|first| is_prose(first)) =>
        {
            end
        }
        _ => raw
            .iter()
            .rposition(|line| line.starts_with('+') || !is_prose(line))
            .map_or(0, |last| last + 1),
    }
}

/// A short hunk that stops at a stray line, with more changes after it, must not apply in part.
fn refuse_lost_lines(text: &[&str], from: usize) -> Result<()> {
    let ends_section = |at: usize| {
        ["@@", "diff ", "```", "~~~"].iter().any(|mark| text[at].starts_with(mark))
            || is_file_header(&text[at..])
    };
    let is_change = |at: usize| {
        text[at].starts_with(['+', '-']) && !is_list_item(text[at]) && !text[at].starts_with("--")
    };
    if (from..text.len()).take_while(|&at| !ends_section(at)).any(is_change) {
        let line = one_line(text[from], 60);
        return Err(refuse(format!(
            "line {}: `{line}` is inside a hunk but does not start with a space, `+` or `-`",
            from + 1
        )));
    }
    Ok(())
}

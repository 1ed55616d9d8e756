//! Writes the diff between two versions of a file, as git would.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use joust_core::{File, RelPath};
use similar::{
    Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops, udiff::UnifiedHunkHeader,
};

/// Past this the diff is still right, only longer.
const PATIENCE: Duration = Duration::from_millis(200);

/// `None` if the changed lines are not text.
pub fn section(path: &RelPath, old: Option<&File>, new: Option<&File>) -> Option<String> {
    let is_link = |file: &File| matches!(file, File::Symlink { .. });
    if old.zip(new).is_some_and(|(old, new)| is_link(old) != is_link(new)) {
        return Some(section(path, old, None)? + &section(path, None, new)?);
    }
    let mut out = format!("diff --git a/{path} b/{path}\n");
    out += &match (old.map(mode), new.map(mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ if old.is_some_and(is_link) => "index 0000000..0000000 120000\n".to_owned(),
        _ => String::new(),
    };
    let [before, after] = [old, new].map(|file| {
        file.map_or(&[][..], File::bytes).split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>()
    });
    let hunks = group_diff_ops(
        capture_diff_slices_deadline(
            Algorithm::Myers,
            &before,
            &after,
            Some(Instant::now() + PATIENCE),
        ),
        3,
    );
    if !hunks.is_empty() {
        let name = |side: &str, file: Option<&File>| {
            file.map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"))
        };
        write!(out, "--- {}\n+++ {}\n", name("a", old), name("b", new)).ok()?;
    }
    for hunk in hunks {
        writeln!(out, "{}", UnifiedHunkHeader::new(&hunk)).ok()?;
        for (tag, old_lines, new_lines) in hunk.iter().map(|op| op.as_tag_tuple()) {
            let kept = tag == DiffTag::Equal;
            let removed = before[old_lines].iter().map(|line| (if kept { ' ' } else { '-' }, line));
            for (sign, line) in
                removed.chain(after[new_lines].iter().filter(|_| !kept).map(|line| ('+', line)))
            {
                out.push(sign);
                out += str::from_utf8(line).ok().filter(|line| !line.contains('\0'))?;
                if !line.ends_with(b"\n") {
                    out += "\n\\ No newline at end of file\n";
                }
            }
        }
    }
    Some(out)
}

fn mode(file: &File) -> &'static str {
    match file {
        File::Regular { executable: false, .. } => "100644",
        File::Regular { executable: true, .. } => "100755",
        File::Symlink { .. } => "120000",
    }
}

//! Standard output.

use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use console::{Term, measure_text_width, style, truncate_str};
use joust_core::{Error, Result};
use serde::Serialize;

/// As `println!`, but a closed pipe is no reason to panic.
macro_rules! say {
    () => { $crate::output::line("") };
    ($($argument:tt)*) => { $crate::output::line(&format!($($argument)*)) };
}
pub(crate) use say;

/// The first write that failed. A reader that has had enough, as `head` has, is no failure.
static FAILURE: OnceLock<String> = OnceLock::new();

pub fn line(text: &str) {
    note(writeln!(io::stdout().lock(), "{text}"));
}

pub fn bytes(bytes: &[u8]) {
    note(io::stdout().lock().write_all(bytes));
}

fn note(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        FAILURE.get_or_init(|| error.to_string());
    }
}

/// Whether all that was said has been written.
pub fn finish() -> Result<()> {
    note(io::stdout().flush());
    FAILURE.get().map_or(Ok(()), |why| {
        let fix = "free some space, or send it elsewhere; what the command did still stands";
        Err(Error::machine(format!("cannot write to standard output: {why}"), fix))
    })
}

/// A file that the user named. If the write fails, what was there stays.
pub fn file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    // Renaming onto a device, a pipe or a link would put a file in its place.
    match path.symlink_metadata() {
        Ok(there) if !there.is_file() => Ok(fs_err::write(path, bytes)?),
        _ => joust_engine::arena::files::write(path, bytes.as_ref()),
    }
}

/// The one thing here that goes to standard error.
pub fn error(Error { message, fix, .. }: &Error) {
    crate::progress::clear();
    tracing::error!(name: "error", why = message, fix);
}

pub fn value(of: &impl Serialize) -> serde_json::Value {
    serde_json::to_value(of).expect("joust's types serialise")
}

pub fn json(value: &impl Serialize) {
    line(&serde_json::to_string_pretty(value).expect("joust's types serialise"));
}

/// For a command that prints a stream of results.
pub fn json_line(value: &impl Serialize) {
    line(&serde_json::to_string(value).expect("joust's types serialise"));
}

/// Aligned columns. On a terminal, long rows are cut to its width.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<_> =
        [heading.map(|title| style(title).dim().to_string())].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let room = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns).max(60));
    let laid_out = |row: &[String; N]| {
        let mut text = "  ".to_owned();
        for (cell, column) in row.iter().zip(widths) {
            text += cell;
            text.extend(std::iter::repeat_n(' ', column - width(cell) + 2));
        }
        text.truncate(text.trim_end().len());
        room.map(|room| truncate_str(&text, room, "…").into_owned()).unwrap_or(text)
    };
    line(&Vec::from_iter(rows.iter().map(laid_out)).join("\n"));
}

/// Most cells are plain, and a table can have 100,000 rows.
fn width(cell: &str) -> usize {
    let is_plain = cell.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_plain { cell.len() } else { measure_text_width(cell) }
}

/// Commands for the user to copy, each with what it does.
pub fn suggestions(arena: &Path, steps: &[(&str, &str)]) {
    let quote = |word: &str| {
        shlex::try_quote(word).map_or_else(|_| word.to_owned(), |quoted| quoted.into_owned())
    };
    let program = std::env::args_os()
        .next()
        .map_or("joust".to_owned(), |program| quote(&program.to_string_lossy()));
    for (what, arguments) in steps {
        say!("  {}", style(format!("# {what}")).dim());
        say!("  {program} -C {} {arguments}", quote(&arena.to_string_lossy()));
    }
}

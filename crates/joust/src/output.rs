//! Standard output.

use std::io::Write;

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};
use serde::Serialize;

/// As `println!`, but a closed pipe is no reason to panic.
macro_rules! say {
    () => { $crate::output::line("") };
    ($($argument:tt)*) => { $crate::output::line(&format!($($argument)*)) };
}
pub(crate) use say;

pub fn line(text: &str) {
    let _ = writeln!(std::io::stdout().lock(), "{text}");
}

pub fn json(value: &impl Serialize) {
    line(&serde_json::to_string_pretty(value).expect("joust's types serialise"));
}

/// Aligned columns. On a terminal, long rows are cut to its width.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<_> =
        [heading.map(|title| style(title).dim().to_string())].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let room = Term::stdout()
        .size_checked()
        .map_or(usize::MAX, |(_, columns)| usize::from(columns).max(60));
    for row in &rows {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| pad_str(cell, width, Alignment::Left, None))
            .collect();
        line(&truncate_str(format!("  {}", cells.join("  ")).trim_end(), room, "…"));
    }
}

/// Commands for the user to copy, each with what it does.
pub fn suggestions(arena: &std::path::Path, steps: &[(&str, &str)]) {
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

//! A table of scores, with a row for each problem and a column for each agent.

use std::collections::BTreeSet;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use joust_core::simulate::Evidence;
use joust_core::{Error, Result, Score, text};

use crate::inputs::file;

const FORM: &str = "give a header row, then a row for each problem: its id, and each agent's score";
/// Rows that are looked at to find the separator and the width.
const SAMPLE: usize = 50;
const MOST_AGENTS: usize = 2000;

/// Scores run from 0 to `full`.
pub fn outcomes(path: &Path, full: f64) -> Result<Evidence> {
    file::read(path, |text| parse(text, full))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    // Text that is in memory and is UTF-8 gives a flexible reader nothing to fail on.
    reader.into_records().flatten().filter(|row| width(row) > 0)
}

/// Without the empty cells that a spreadsheet pads a row with.
fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
}

fn usual_width(text: &str, separator: u8) -> usize {
    let mut widths: Vec<_> = rows(text, separator).take(SAMPLE).map(|row| width(&row)).collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

/// As a share of the full score, though it may be out of range.
fn number(cell: &str, full: f64) -> Option<f64> {
    let cell = cell.to_lowercase().replace(',', ".");
    Some(match (cell.as_str(), cell.strip_suffix('%')) {
        ("true" | "yes", _) => 1.0,
        ("false" | "no", _) => 0.0,
        (_, Some(percent)) => percent.trim().parse::<f64>().ok()? / 100.0,
        (number, None) => number.parse::<f64>().ok()? / full,
    })
}

/// Ids and notes hold no number, but for a first column that numbers the rows.
fn is_agent(rows: &[StringRecord], column: usize, full: f64) -> bool {
    let cells = || rows.iter().filter_map(|row| row.get(column));
    let counts: BTreeSet<u64> = cells().filter_map(|cell| cell.parse().ok()).collect();
    let numbers_the_rows = column == 0 && counts.len() * 2 > rows.len().max(4);
    !numbers_the_rows && cells().any(|cell| number(cell, full).is_some())
}

fn parse(text: &str, full: f64) -> Result<Evidence> {
    // The comma comes last, as it is also a decimal mark.
    let mut separators =
        [b'\t', b';', b'|', b','].into_iter().map(|mark| (mark, usual_width(text, mark)));
    let narrow = || Error::input("it has no columns for two agents", FORM);
    let (separator, columns) = separators.find(|&(_, columns)| columns >= 3).ok_or_else(narrow)?;
    if columns > MOST_AGENTS + 1 {
        return Err(Error::input(
            format!("over the limit of {MOST_AGENTS} agents"),
            "keep fewer columns",
        ));
    }
    let mut rows = rows(text, separator).skip_while(|row| width(row) < columns);
    let header = rows.next().ok_or_else(narrow)?;
    let rows: Vec<_> = rows.collect();
    let line = |row: &StringRecord| row.position().map_or(0, csv::Position::line);
    if let Some(row) = rows.iter().find(|row| width(row) > columns) {
        return Err(Error::input(
            format!("line {} has more cells than the other rows", line(row)),
            FORM,
        ));
    }
    let agents: Vec<_> = (0..columns).filter(|&column| is_agent(&rows, column, full)).collect();
    if agents.len() < 2 {
        return Err(Error::input("it has no scores for two agents", FORM));
    }
    let score = |cell: &str| Score::try_from(number(cell, full)?).ok();
    if agents.iter().all(|&column| score(&header[column]).is_some()) {
        return Err(Error::input("it has no header row", FORM));
    }
    let read = |row: &StringRecord, column: usize| {
        let cell = row.get(column).unwrap_or_default();
        score(cell).ok_or_else(|| {
            let agent = text::one_line(&header[column], 80);
            let cell = text::one_line(cell, 40);
            Error::input(
                format!(
                    "line {}, under `{agent}`: `{cell}` is not a score from 0 to {full}",
                    line(row)
                ),
                "give every agent a score on every problem; if scores run higher, pass --max-score",
            )
        })
    };
    let scores = |column| rows.iter().map(|row| read(row, column)).collect();
    let mut agents: Vec<Vec<Score>> = agents.into_iter().map(scores).collect::<Result<_>>()?;
    // So that the order of the columns cannot change what a seed draws.
    agents.sort_by(|a, b| a.partial_cmp(b).expect("a score is a number"));
    Ok(Evidence::Agents(agents))
}

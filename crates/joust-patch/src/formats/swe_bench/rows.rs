//! The rows of a data set, each as JSON with its id, from JSON, JSON Lines, CSV or Parquet.

use std::collections::BTreeMap;
use std::path::Path;

use fs_err as fs;
use joust_core::{Error, Result, text};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

const MOST_BYTES: u64 = 1 << 30;
const ID: &str = "instance_id";
const FIX: &str = "give SWE-bench instances as JSON Lines, a JSON array, CSV or Parquet";

#[derive(Deserialize)]
struct InstanceId {
    instance_id: Option<String>,
}

fn bad(error: impl ToString) -> Error {
    Error::input(text::one_line(&error.to_string(), 300), FIX)
}

fn too_large() -> Error {
    Error::input("over the size limit of 1 GB", "split it into several files")
}

fn id_of(json: &str) -> serde_json::Result<Option<String>> {
    serde_json::from_str(json).map(|row: InstanceId| row.instance_id)
}

pub fn read(file: &Path) -> Result<Vec<(String, String)>> {
    if fs::metadata(file)?.len() > MOST_BYTES {
        return Err(too_large());
    }
    let rows = match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        // Its reader panics on some damaged files.
        Some("parquet") => std::panic::catch_unwind(|| of_parquet(file))
            .unwrap_or_else(|_| Err(bad("it is damaged")))?,
        Some("arrow") => return Err(bad("joust does not read Arrow")),
        Some("csv" | "tsv") => of_csv(text::utf8(&fs::read(file)?)?)?,
        _ => of_json(text::utf8(&fs::read(file)?)?)?,
    };
    if rows.is_empty() {
        return Err(bad("no instances in it"));
    }
    let named = |(row, number): (String, usize)| match id_of(&row).ok().flatten() {
        Some(id) => Ok((id, row)),
        None => Err(bad(format!("instance {number} has no `{ID}`"))),
    };
    rows.into_iter().zip(1..).map(named).collect()
}

/// One to a line, an array, or a map by id.
fn of_json(text: &str) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(bad)?;
        let found: Vec<&RawValue> = if value.get().starts_with('[') {
            serde_json::from_str(value.get()).map_err(bad)?
        } else if id_of(value.get()).map_err(bad)?.is_some() {
            vec![value]
        } else {
            let by_id: BTreeMap<String, _> = serde_json::from_str(value.get()).map_err(bad)?;
            by_id.into_values().collect()
        };
        rows.extend(found.into_iter().map(|row| row.get().to_owned()));
    }
    Ok(rows)
}

fn of_csv(text: &str) -> Result<Vec<String>> {
    let as_name = |words: &str| words.trim().to_lowercase().replace(' ', "_");
    let is_header = |line: &&str| as_name(line).contains(ID);
    let header =
        text.lines().find(is_header).ok_or_else(|| bad(format!("no column is named `{ID}`")))?;
    let start = header.as_ptr().addr() - text.as_ptr().addr();
    let separator =
        [b'\t', b';', b','].into_iter().max_by_key(|it| header.matches(char::from(*it)).count());
    let mut reader = csv::ReaderBuilder::new();
    let mut reader = reader
        .delimiter(separator.unwrap_or(b','))
        .flexible(true)
        .from_reader(&text.as_bytes()[start..]);
    let names = Vec::from_iter(reader.headers().map_err(bad)?.iter().map(as_name));
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(bad)?;
        let cells = names.iter().zip(&record).filter(|(_, cell)| !cell.trim().is_empty());
        // Spaces count at the end of a diff.
        let value = |cell: &str| Value::from(if cell.contains('\n') { cell } else { cell.trim() });
        let row = Map::from_iter(cells.map(|(name, cell)| (name.clone(), value(cell))));
        if !row.is_empty() && record.len() < names.len() {
            return Err(bad(format!(
                "instance {} has fewer cells than the header",
                rows.len() + 1
            )));
        }
        rows.extend((!row.is_empty()).then(|| Value::from(row).to_string()));
    }
    Ok(rows)
}

fn of_parquet(file: &Path) -> Result<Vec<String>> {
    let reader = SerializedFileReader::new(fs::File::open(file)?.into_parts().0).map_err(bad)?;
    let sizes =
        reader.metadata().row_groups().iter().map(|group| group.total_byte_size().unsigned_abs());
    if sizes.fold(0, u64::saturating_add) > MOST_BYTES {
        return Err(too_large());
    }
    let mut room = MOST_BYTES;
    let mut rows = Vec::new();
    for row in reader.get_row_iter(None).map_err(bad)? {
        let row = row.map_err(bad)?.to_json_value().to_string();
        room = room.checked_sub(row.len() as u64).ok_or_else(too_large)?;
        rows.push(row);
    }
    Ok(rows)
}

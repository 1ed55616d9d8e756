//! imagent's `matches.jsonl`.

use std::collections::BTreeMap;
use std::path::Path;

use joust_core::ratings::Results;
use joust_core::standings::{Row, Table};
use joust_core::{Error, Result};
use joust_engine::inputs::file;
use serde::Deserialize;

/// If all have met, the work for their intervals grows as the cube of this.
const MOST_AGENTS: usize = 3000;
const FORM: &str =
    r#"{"king_id": "a", "challenger_id": "b", "problems": {"p1": "king", "p2": "tie"}}"#;

#[derive(Deserialize)]
struct Line {
    king_id: String,
    challenger_id: String,
    problems: BTreeMap<String, String>,
}

pub fn match_log(path: &Path) -> Result<Vec<Row>> {
    let mut table = Table::default();
    let add = |Line { king_id, challenger_id, problems }| {
        let players = [challenger_id, king_id].map(|id| table.player(id.clone(), &id, None));
        let count = |side: &str| {
            problems.values().filter(|winner| winner.trim().eq_ignore_ascii_case(side)).count()
        };
        let [won, lost, tied] = ["challenger", "king", "tie"].map(count);
        if won + lost + tied < problems.len() {
            return Err(Error::input(
                "a problem has an unknown winner",
                "write `king`, `challenger` or `tie`",
            ));
        }
        if table.players() > MOST_AGENTS {
            return Err(Error::input(
                format!("over the limit of {MOST_AGENTS} agents"),
                "split the log",
            ));
        }
        table.add(Results { players, won, lost, tied });
        Ok(())
    };
    file::read(path, |text| file::json_lines(text, FORM, add))?;
    Ok(table.rank())
}

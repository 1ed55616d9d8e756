//! CSV, one trial a row.

use std::collections::BTreeSet;

use joust_core::text;

use crate::Row;

const FIRST: [&str; 6] = ["agent", "bundle", "problem", "title", "status", "score"];
const LAST: [&str; 7] =
    ["calls", "input_tokens", "output_tokens", "cost_usd", "retries", "sandboxed", "reason"];

pub fn csv(rows: &[Row]) -> String {
    let metrics: BTreeSet<_> = rows.iter().flat_map(|row| row.trial.metrics.keys()).collect();
    let heading = FIRST.into_iter().chain(metrics.iter().map(|name| name.as_str())).chain(LAST);
    let has_room = rows.iter().any(|row| row.trial.room.is_some());
    let heading = heading.chain(has_room.then_some("attested"));
    let figure = |figure: Option<f64>| figure.map(|it| it.to_string()).unwrap_or_default();
    let cells = |Row { agent, bundle, title, trial }: &Row| {
        let status = serde_json::json!(trial.status);
        let bundle = bundle.to_string();
        let problem = trial.problem.as_str();
        let mut cells = [agent, &bundle, problem, title, status.as_str().unwrap_or_default()]
            .map(inert)
            .to_vec();
        cells.push(figure(trial.score.map(|score| score.get())));
        cells
            .extend(metrics.iter().map(|name| figure(trial.metrics.get(*name).map(|it| it.get()))));
        cells.extend([
            trial.usage.calls.to_string(),
            trial.usage.input_tokens.to_string(),
            trial.usage.output_tokens.to_string(),
            figure(trial.usage.cost_usd),
            trial.retries.to_string(),
            trial.sandboxed.to_string(),
            inert(trial.reason.as_deref().unwrap_or_default()),
        ]);
        cells.extend(has_room.then(|| trial.room.is_some_and(|room| room.attested).to_string()));
        cells
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in [heading.map(inert).collect()].into_iter().chain(rows.iter().map(cells)) {
        writer.write_record(record).expect("every row is as long as the heading");
    }
    String::from_utf8(writer.into_inner().expect("memory takes it")).expect("it is made of text")
}

/// On one line, and never a formula, even to a spreadsheet that splits cells at `;`.
fn inert(text: &str) -> String {
    let line = text::one_line(text, usize::MAX);
    let mut cells: Vec<String> = Vec::new();
    for cell in line.split(';') {
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
        cells.push(format!("{}{cell}", if is_formula { "'" } else { "" }));
    }
    cells.join(";")
}

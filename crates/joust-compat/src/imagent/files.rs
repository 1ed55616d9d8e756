//! imagent's files, written from the ledger: its king, its log of matches and its reports.

use std::collections::HashSet;

use fs_err as fs;
use joust_core::Result;
use joust_core::ladder::Winner;
use joust_engine::Lane;
use joust_engine::arena::files;
use joust_record::Report;
use serde::Deserialize;
use serde_json::json;

use super::king;
use crate::imagent::names::Names;
use crate::imagent::report::Challenge;

#[derive(Deserialize)]
struct LogLine {
    challenge_id: String,
}

pub fn publish(lane: &Lane) -> Result<()> {
    let names = Names::of(lane)?;
    let log = lane.arena.root.join("kings/matches.jsonl");
    let mut lines = if log.exists() { fs::read_to_string(&log)? } else { String::new() };
    let logged: HashSet<_> = lines
        .lines()
        .filter_map(|line| Some(serde_json::from_str::<LogLine>(line).ok()?.challenge_id))
        .collect();
    let mut challenges = Vec::new();
    let before = lines.len();
    for (report, trials) in
        lane.ledger().rounds(&lane.name)?.iter().filter_map(|round| round.report.zip(round.trials))
    {
        let report: Report = lane.data(&report)?.parse()?;
        let Some(id) = report.conditions.as_ref().and_then(|it| it.challenge.clone()) else {
            continue;
        };
        let folder = files::lane_file(&lane.arena.root, &lane.name, "challenges").join(&id);
        if !logged.contains(&id) || !folder.exists() {
            let challenge = Challenge {
                lane,
                id: &id,
                report: &report,
                stored: lane.data(&trials)?.parse()?,
                names: &names,
            };
            for duel in &report.entries {
                files::write(
                    &folder.join(format!("{}.json", names.id(&duel.entry.bundle))),
                    &files::json(&challenge.published(duel)?),
                )?;
            }
            if !logged.contains(&id) {
                let gap = if lines.is_empty() || lines.ends_with('\n') { "" } else { "\n" };
                lines += &format!("{gap}{}", log_lines(&challenge)?);
            }
        }
        challenges.push((id, report));
    }
    if lines.len() > before {
        files::write(&log, lines.as_bytes())?;
    }
    king::write(lane, &names, &challenges)
}

/// Standings are fitted from this log, so a disqualified duel is left out of it.
fn log_lines(challenge: &Challenge) -> Result<String> {
    let Challenge { id, report, names, .. } = challenge;
    let duels = report
        .entries
        .iter()
        .filter(|duel| !duel.summary.disqualified)
        .map(|duel| (duel.entry.bundle, &duel.trials, &duel.comparisons));
    let mut lines = String::new();
    for (bundle, trials, comparisons) in
        duels.chain(report.baseline.iter().map(|own| (own.bundle, &own.trials, &own.comparisons)))
    {
        let mut problems = serde_json::Map::new();
        for (trial, &comparison) in trials.iter().zip(comparisons) {
            problems.insert(
                challenge.key(trial)?.problem_id.to_string(),
                json!(Winner::of(comparison)),
            );
        }
        let line = json!({ "challenge_id": id, "king_id": names.id(&report.lock.king.bundle), "challenger_id": names.id(&bundle), "problems": problems });
        lines += &format!("{line}\n");
    }
    Ok(lines)
}

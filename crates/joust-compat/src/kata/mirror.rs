//! Keeps Kata's files in step with the ledger, and holds bundles to Kata's form.

use joust_core::rule::Verdict;
use joust_core::{Bundle, Check, Finding, RelPath, Result, text};
use joust_engine::Lane;
use joust_record::Report;
use serde_json::{Value, json};

use crate::kata::records::Outcome;
use crate::kata::registry::Registry;
use crate::kata::totals::Side;
use crate::kata::{KataLane, king, totals};

pub fn publish(lane: &Lane, names: &KataLane) -> Result<()> {
    let rounds = lane.ledger().rounds(&lane.name)?;
    let king = lane.king()?;
    let report = |number: Option<u32>| -> Result<Option<Report>> {
        let round = rounds.iter().find(|round| Some(round.number) == number);
        round.and_then(|round| round.report).map(|report| lane.data(&report)?.parse()).transpose()
    };
    king::write(lane, names, &king, report(king.round)?.as_ref().map(run_id))?;
    let latest = report(rounds.last().map(|round| round.number))?;
    let latest = latest.filter(|_| totals::applies_to(lane));
    latest.as_ref().and_then(outcome).map_or(Ok(()), |outcome| outcome.record(lane, names))
}

pub fn objections(lane: &Lane, names: &KataLane, bundle: &Bundle) -> Result<Vec<Finding>> {
    let submission =
        json!({ "schema_version": 2, "subnet_pack": names.subnet_pack, "mode": names.mode });
    let manifest = json!({ "schema_version": 1, "runtime": "python", "entrypoint": "agent.py" });
    let mut found = disagreements(bundle, Bundle::SUBMISSION, &submission);
    if totals::applies_to(lane) {
        found.extend(disagreements(bundle, Bundle::AGENT_MANIFEST, &manifest));
    }
    found.extend(closed(lane, names)?);
    Ok(found)
}

/// Why the lane takes no entry.
pub fn closed(lane: &Lane, names: &KataLane) -> Result<Option<Finding>> {
    let packs = Registry::read(&lane.arena.root)?.packs;
    let state = match packs.iter().find(|registered| registered.names() == *names) {
        Some(registered) if registered.active => return Ok(None),
        Some(_) => "not active",
        None => "not registered",
    };
    let message = format!("lane `{}` is {state}", names.lane_id);
    Ok(Some(Check::Manifest.finds(message, "its operator opens it with `joust lane init`")))
}

fn disagreements(bundle: &Bundle, name: &str, due: &Value) -> Vec<Finding> {
    let finds = |message: String, fix: String| {
        Check::Manifest.finds(message, fix).in_file(&RelPath::known(name))
    };
    let Some(written) = json_of(bundle, name) else {
        let fix = "start from `joust submission init`, which writes it";
        return vec![finds("it is missing, or not a JSON object".to_owned(), fix.to_owned())];
    };
    let disagreement = |(key, due): (&String, &Value)| {
        let alias = written.get("repo_pack").filter(|_| key == "subnet_pack");
        let given = written.get(key).or(alias).unwrap_or(&Value::Null);
        let message = format!("`{key}` is {}", text::one_line(&given.to_string(), 100));
        (given != due).then(|| finds(message, format!("set it to {due}")))
    };
    due.as_object().into_iter().flatten().filter_map(disagreement).collect()
}

pub fn json_of(bundle: &Bundle, name: &str) -> Option<Value> {
    serde_json::from_str(text::utf8(bundle.file(name)?.bytes()).ok()?).ok().filter(Value::is_object)
}

fn run_id(report: &Report) -> String {
    report.lock.exhibition.clone().unwrap_or_else(|| format!("joust-round-{}", report.round))
}

/// That of the round's winner, or else of its best entry. The report already has aliases.
fn outcome(report: &Report) -> Option<Outcome> {
    let merit = |duel: &&joust_record::Duel| (duel.verdict == Verdict::Crowned, duel.summary.score);
    let best = report
        .entries
        .iter()
        .reduce(|best, other| if merit(&other) > merit(&best) { other } else { best })?;
    let kings = Vec::from_iter(best.against.iter().map(|&place| report.king_trials[place].clone()));
    let entry = &best.entry;
    Some(Outcome {
        run_id: run_id(report),
        submission_id: entry
            .submission
            .as_ref()
            .map_or(entry.entry.to_string(), ToString::to_string),
        king: Side::of("king", report.lock.king.bundle, &kings),
        candidate: Side::of("candidate", entry.bundle, &best.trials),
        replicas: report.lock.rule.replicas(),
        verdict: best.verdict,
        fingerprint: report.lock.terms,
        at: report.closed_at,
    })
}

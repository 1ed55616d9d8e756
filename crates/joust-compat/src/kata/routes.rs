//! The status that Kata's board gives, with the parts that joust has facts for.

use std::collections::{BTreeMap, HashMap};

use joust_board::ask::{Ask, Route};
use joust_board::reply::Answer;
use joust_board::view::{Highlights, LaneView, Span, time};
use joust_core::lifecycle::EntryStatus;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::kata::KataLane;

const RECENT: usize = 20;
const MOST_ROWS: usize = 100;

/// The parts keep Kata's fields. Those at the top are the first lane's.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Status {
    generated_at: String,
    public_links: Value,
    data_sources: Value,
    overview: Value,
    validator: Value,
    submission_status: Value,
    #[serde(flatten)]
    first: Competition,
    lanes: Vec<Value>,
    by_lane: BTreeMap<String, Competition>,
    notes: Vec<String>,
    data_notice: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Competition {
    challenge: Option<BTreeMap<String, Value>>,
    challenge_history: Vec<Value>,
    /// Absent: `joust verify` checks a round's report.
    public_proof: Option<String>,
    leaderboard: Value,
    activity: Vec<Value>,
}

pub fn routes() -> Vec<Route> {
    vec![
        Route::json("/api/status", "Every lane, in Kata's fields", status),
        Route::events("/api/stream", "That status, at each change", status),
    ]
}

/// Its lane id, subnet pack and mode.
fn names(seen: &LaneView) -> [String; 3] {
    let lane = &seen.known.lane;
    match KataLane::of_lane(lane) {
        Some(names) => [names.lane_id, names.subnet_pack, names.mode].map(|name| name.to_string()),
        None => [lane.name.as_str(), lane.name.as_str(), "miner"].map(str::to_owned),
    }
}

fn id(seen: &LaneView) -> String {
    names(seen)[1..].join(":")
}

fn status(ask: &Ask) -> Answer<Status> {
    let seen = ask.seen();
    let entries = &ask.known.history.state.entries;
    let by_lane = ask
        .all_seen()
        .map(|seen| Ok((id(&seen), competition(&seen)?)))
        .collect::<Answer<BTreeMap<_, _>>>()?;
    let count = |status| entries.iter().filter(|listed| listed.status == status).count();
    let [pending, review, hold, invalid] =
        [EntryStatus::Pending, EntryStatus::Review, EntryStatus::Held, EntryStatus::Invalid]
            .map(count);
    let first = by_lane[&id(&seen)].clone();
    let rounds = ask.known.history.closings.len();
    let running = usize::from(ask.known.live.is_some());
    let repo = ask
        .known
        .lane
        .arena
        .config
        .forge
        .as_ref()
        .and_then(|forge| Some(forge.repo.as_ref()?.to_string()));
    Ok(Status {
        generated_at: time(ask.snapshot.at),
        public_links: json!({ "kataRepo": repo }),
        data_sources: json!({ "filesystem": true }),
        overview: json!({
            "activeLanes": by_lane.len(),
            "activeSubnetPacks": by_lane.len(),
            "benchmarkProjects": ask.known.pool.problems.len(),
            "recentChallenges": first.activity.len(),
            "uniqueChallengers": first.leaderboard["total"],
            "leaderboardEntries": first.leaderboard["total"],
            "totalSubmissions": entries.len(),
            "submissionPending": pending,
            "submissionReview": review,
            "submissionHold": hold,
            "submissionInvalid": invalid,
        }),
        validator: json!({ "queue": { "available": true, "counts": { "pending": pending, "running": running, "completed": rounds } } }),
        submission_status: json!({ "source": "joust", "counts": { "pending": pending, "review": review, "hold": hold, "invalid": invalid } }),
        lanes: ask.all_seen().map(|seen| lane(&seen)).collect(),
        first,
        by_lane,
        notes: Vec::new(),
        data_notice: None,
    })
}

fn lane(seen: &LaneView) -> Value {
    let [lane_id, pack, mode] = names(seen);
    let king = seen.reigns(Span::first(1)).items.pop();
    let shown = king.as_ref().map(|king| {
        let id = king.submission.as_ref().or(king.entry.as_ref());
        json!({ "submissionId": id, "author": king.author, "artifactHash": king.bundle, "updatedAt": king.since, "seeded": king.round.is_none() })
    });
    json!({
        "id": id(seen),
        "laneId": lane_id,
        "subnetPack": pack,
        "repoPack": pack,
        "mode": mode,
        "currentHolder": king.as_ref().map(|king| &king.author),
        "kingUpdatedAt": king.as_ref().map(|king| &king.since),
        "king": shown,
        "projects": [],
    })
}

fn competition(seen: &LaneView) -> Answer<Competition> {
    let mut rounds = seen.rounds(Span::first(RECENT)).items;
    let challenge = rounds.first().map(|latest| challenge(seen, latest)).transpose()?;
    rounds.retain(|round| round.closed_at.is_some());
    let past = |round: &Highlights| {
        json!({
            "runId": format!("joust-round-{}", round.round),
            "generatedAt": round.closed_at,
            "candidateCount": round.entries,
            "winnerSubmissionId": round.crowned,
            "kingDetection": round.result.as_ref().map(|result| result.king_score),
            "bestDetection": round.result.as_ref().map(|result| result.score),
            "achievements": [],
            "headline": round.headline,
        })
    };
    let activity = |round: &Highlights| {
        let result = round.result.as_ref()?;
        Some(json!({
            "runId": format!("joust-round-{}", round.round),
            "createdAt": round.closed_at,
            "laneId": id(seen),
            "promotionReady": round.crowned.is_some(),
            "promotionReason": round.headline,
            "candidateSubmissionId": round.best,
            "primary": { "candidateScore": 100.0 * result.score, "kingScore": 100.0 * result.king_score, "candidateDelta": 100.0 * result.lead },
        }))
    };
    Ok(Competition {
        challenge: challenge.and_then(|challenge| serde_json::from_value(challenge).ok()),
        challenge_history: rounds.iter().map(past).collect(),
        public_proof: None,
        leaderboard: leaderboard(seen)?,
        activity: rounds.iter().filter_map(activity).collect(),
    })
}

fn challenge(seen: &LaneView, latest: &Highlights) -> Answer<Value> {
    let run_id = format!("joust-round-{}", latest.round);
    let round = seen.watched(Some(latest.round))?;
    let state = if round.ending.is_some() { "completed" } else { "executing" };
    let sides = || round.sides.iter().filter_map(|side| Some((side, side.entry.as_ref()?)));
    let entrants = sides().map(|(side, entry)| {
        json!({ "submission_id": entry.entry, "author": entry.author, "aggregated_score": side.summary.score, "status": side.verdict })
    });
    let candidates = sides().map(|(side, entry)| {
        json!({ "submission_id": entry.entry, "done": side.route.iter().filter(|met| met.1.is_some()).count(), "total": side.route.len() })
    });
    let king = json!({ "done": round.places.iter().filter(|place| place.king.is_some()).count(), "total": round.places.len() });
    Ok(json!({
        "state": state,
        "runId": run_id,
        "laneId": names(seen)[0],
        "generatedAt": latest.closed_at.clone().unwrap_or(time(round.locked_at)),
        "note": latest.headline,
        "king": { "artifact_hash": round.king.bundle, "author": round.king.author },
        "kingAuthor": round.king.author,
        "kingSubmissionId": round.king.submission,
        "winnerSubmissionId": latest.crowned,
        "entrants": Vec::from_iter(entrants),
        "liveProgress": { "state": state, "runId": run_id, "projectKeys": [], "king": king, "candidates": Vec::from_iter(candidates) },
    }))
}

fn leaderboard(seen: &LaneView) -> Answer<Value> {
    let state = &seen.known.history.state;
    let mut authors = HashMap::new();
    for listed in &state.entries {
        let (_, counts) = authors
            .entry(listed.entry.author.key())
            .or_insert((&listed.entry.author, [0_usize; 3]));
        let counted = [listed.status == EntryStatus::Crowned, true, listed.status.is_open()];
        counts.iter_mut().zip(counted).for_each(|(count, is)| *count += usize::from(is));
    }
    let mut authors = Vec::from_iter(authors.into_values());
    let shares = seen.shares()?;
    authors.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
    let rows = authors.iter().take(MOST_ROWS).map(|(author, [wins, all, open])| {
        let share = shares
            .iter()
            .find(|share| share.author.eq_ignore_ascii_case(author.as_str()))
            .map_or(0.0, |share| share.share);
        json!({
            "author": author,
            "wins": wins,
            "totalSubmissions": all,
            "openSubmissions": open,
            "closedSubmissions": all - open,
            "currentKings": usize::from(state.king().is_some_and(|king| king.author.is(author))),
            "poolShare": share,
            "score": share,
        })
    });
    Ok(json!({ "source": "joust", "total": authors.len(), "rows": Vec::from_iter(rows) }))
}

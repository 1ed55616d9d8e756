//! Problems, as gitminer lists and samples them.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use joust_board::ask::Ask;
use joust_board::known::Problem;
use joust_board::reply::{Answer, Refusal, Reply, TEXT};
use joust_board::view::time;
use joust_core::{Digest, Result};
use joust_patch::Answer as Patch;
use joust_patch::facets::Details;
use rand_mt::Mt;
use schemars::JsonSchema;
use serde::Serialize;

/// How gitminer tells a test's path.
const TEST_MARKS: [&str; 7] =
    ["test_", "_test.", ".test.", ".spec.", "/tests/", "/test/", "/spec/"];

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Origin {
    pr: Option<u64>,
    issue_number: Option<u64>,
    test_cmd: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    id: String,
    repo: String,
    issue_title: String,
    merged_at: String,
    category: String,
    difficulty: &'static str,
    baseline_score: f64,
    #[serde(flatten)]
    origin: Origin,
}

#[derive(Serialize, JsonSchema)]
pub struct Summaries {
    total: usize,
    offset: usize,
    limit: usize,
    problems: Vec<Summary>,
}

#[derive(Serialize, JsonSchema)]
pub struct Shard {
    week: u32,
    shard_size: usize,
    next_rotation: String,
    problems: Vec<Summary>,
}

#[derive(Serialize, JsonSchema)]
pub struct Sample {
    n: usize,
    seed: i64,
    pool_filtered: usize,
    problems: Vec<Summary>,
}

#[derive(Serialize, JsonSchema)]
pub struct Issue {
    #[serde(flatten)]
    summary: Summary,
    base_commit: String,
    repo_url: String,
    issue_body: String,
    file_tree: Vec<String>,
    context_files: Vec<String>,
    test_files: Vec<String>,
    das_score: Option<f64>,
    das_token_score: Option<f64>,
    time_limit_seconds: u32,
    output_token_budget: u64,
    diff_stats: DiffStats,
    diff_url: String,
}

#[derive(Serialize, JsonSchema)]
struct DiffStats {
    add: usize,
    remove: usize,
    files: usize,
    bytes: usize,
}

/// `None` in a lane of another pack.
fn details(ask: &Ask, problem: &Problem) -> Result<Option<Details>> {
    let lane = &ask.known.lane;
    (lane.config().pack == joust_patch::NAME)
        .then(|| Details::of(&lane.data(&problem.digest)?))
        .transpose()
}

/// A problem is large, so its origin is read once and kept under its digest.
fn origin(ask: &Ask, problem: &Problem) -> Result<Origin> {
    static KNOWN: LazyLock<Mutex<HashMap<Digest, Origin>>> = LazyLock::new(Mutex::default);
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(origin) = known().get(&problem.digest) {
        return Ok(origin.clone());
    }
    let origin = details(ask, problem)?.map(|it| Origin {
        pr: it.pr_number,
        issue_number: it.issue_number,
        test_cmd: it.test_cmd,
    });
    Ok(known().entry(problem.digest).or_insert(origin.unwrap_or_default()).clone())
}

fn summary(ask: &Ask, problem: &Problem) -> Result<Summary> {
    let Problem { id, title, facets, .. } = problem;
    Ok(Summary {
        id: id.to_string(),
        repo: facets.repo.clone(),
        issue_title: title.clone(),
        merged_at: facets.date.map(time).unwrap_or_default(),
        category: facets.category.clone(),
        difficulty: facets.difficulty.name(),
        baseline_score: (facets.baseline.unwrap_or(0.0) * 100.0).round() / 100.0,
        origin: origin(ask, problem)?,
    })
}

fn summaries<'a>(
    ask: &Ask,
    problems: impl IntoIterator<Item = &'a Problem>,
) -> Result<Vec<Summary>> {
    problems.into_iter().map(|problem| summary(ask, problem)).collect()
}

pub fn list(ask: &Ask) -> Answer<Summaries> {
    let page = ask.span().of(ask.seen().find(ask.filter()).into_iter(), |problem| problem);
    Ok(Summaries {
        total: page.total,
        offset: page.offset,
        limit: page.limit,
        problems: summaries(ask, page.items)?,
    })
}

pub fn shard(ask: &Ask) -> Answer<Shard> {
    let week = ask.known.pool.week;
    let problems = summaries(ask, ask.known.pool.shard())?;
    Ok(Shard {
        week: week.0,
        shard_size: problems.len(),
        next_rotation: week.next_rotation().to_string(),
        problems,
    })
}

pub fn random(ask: &Ask) -> Answer<Sample> {
    let found = ask.seen().find(ask.filter());
    let seed = ask.number("seed").unwrap_or_else(|| jiff::Timestamp::now().as_second());
    let n = ask.number("n").unwrap_or(5).min(30).min(found.len());
    let drawn = sample(seed, found.len(), n).into_iter().map(|place| found[place]);
    Ok(Sample { n, seed, pool_filtered: found.len(), problems: summaries(ask, drawn)? })
}

/// The places that CPython's `Random(seed).sample` takes, for at most 30 of them.
fn sample(seed: i64, size: usize, count: usize) -> Vec<usize> {
    let low = seed.unsigned_abs() as u32;
    let high = (seed.unsigned_abs() >> 32) as u32;
    let mut random = Mt::new_with_key([low].into_iter().chain((high > 0).then_some(high)));
    let mut below = |bound: usize| loop {
        let drawn = (random.next_u32() >> (bound as u32).leading_zeros()) as usize;
        if drawn < bound {
            break drawn;
        }
    };
    // It takes from a copy of a small list, and draws again on a repeat in a large one.
    let small = match count {
        ..=5 => 21,
        6..=21 => 85,
        _ => 277,
    };
    let mut left = Vec::from_iter(0..size.min(small));
    let mut taken = Vec::new();
    while taken.len() < count {
        let place =
            if size <= small { left.swap_remove(below(size - taken.len())) } else { below(size) };
        taken.extend((!taken.contains(&place)).then_some(place));
    }
    taken
}

pub fn one(ask: &Ask) -> Answer<Issue> {
    let problem = ask.seen().problem(ask.text("id"))?;
    let lane = &ask.known.lane;
    let other = || {
        Refusal::new(
            404,
            format!("this route is for patches; see /api/v1/lanes/{}/problems", lane.name),
        )
    };
    let details = details(ask, problem)?.ok_or_else(other)?;
    let stats = details.diff_stats;
    let context_files = Vec::from_iter(details.context_files.iter().map(ToString::to_string));
    let query = ask.get("lane").map(|_| format!("?lane={}", lane.name)).unwrap_or_default();
    Ok(Issue {
        summary: summary(ask, problem)?,
        base_commit: details.base_commit.unwrap_or_default(),
        // Any other address is a path on the operator's machine, or may hold a password.
        repo_url: details
            .repo_url
            .filter(|url| url.starts_with("https://") && !url.contains('@'))
            .unwrap_or_default(),
        issue_body: details.issue_body,
        file_tree: details.file_tree,
        test_files: context_files
            .iter()
            .filter(|path| TEST_MARKS.iter().any(|mark| path.contains(mark)))
            .cloned()
            .collect(),
        context_files,
        das_score: details.das_score,
        das_token_score: details.das_token_score,
        time_limit_seconds: lane.config().limits.seconds,
        output_token_budget: lane.config().limits.output_tokens,
        diff_stats: DiffStats {
            add: stats.add,
            remove: stats.remove,
            files: stats.files,
            bytes: stats.bytes,
        },
        diff_url: format!("/api/problems/{}/diff{query}", problem.id),
    })
}

pub fn diff(ask: &Ask) -> Answer<Reply> {
    let problem = ask.seen().problem(ask.text("id"))?;
    let lane = &ask.known.lane;
    if !ask.seen().shows_references() || lane.config().pack != joust_patch::NAME {
        return Err(Refusal::new(404, "this lane does not show reference diffs"));
    }
    Ok(Reply::new(TEXT, lane.pack.reference(&lane.data(&problem.digest)?)?.parse::<Patch>()?.diff))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sample_is_cpythons() {
        let cases = [
            (42, 10, 5),
            (-7, 22, 5),
            (1 << 40, 85, 6),
            (0, 86, 21),
            (3, 277, 30),
            (3, 278, 22),
            (9, 1, 1),
        ];
        let script = format!(
            "import random\nfor s, n, k in {cases:?}: print(random.Random(s).sample(range(n), k))"
        );
        let python =
            std::process::Command::new("python3").args(["-c", &script]).output().unwrap().stdout;
        let ours: String = cases
            .iter()
            .map(|&(seed, size, count)| format!("{:?}\n", super::sample(seed, size, count)))
            .collect();
        assert_eq!(ours, String::from_utf8(python).unwrap());
    }
}

//! Reads a script's verdict: Harbor's reward, or SWE-bench's log.

use std::collections::{BTreeMap, BTreeSet};

use joust_core::text;
use serde::{Deserialize, Serialize};

use super::log::Parser;
use crate::problem::{GivenTests, Script};
use crate::results;

pub struct ScriptOutput {
    pub cut_short: Option<String>,
    pub is_lost: bool,
    /// The text of each reward file, by its name.
    pub rewards: BTreeMap<String, String>,
    pub log: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criteria {
    /// The file that the script writes. One of another name is an answer's forgery.
    Reward(String),
    Tests(Parser, results::Criteria),
}

pub struct ScriptVerdict {
    pub reason: Option<String>,
    /// Of the tests to fix and to keep.
    pub shares: [f64; 2],
    /// How many passed, of how many.
    pub counts: (usize, usize),
    pub doubtful: bool,
}

/// The criteria and a summary of them, or why the problem cannot be used.
pub fn criteria(
    script: &Script,
    given: &GivenTests,
    before: &[ScriptOutput],
    after: &[ScriptOutput],
) -> Result<(Criteria, String), String> {
    match script {
        Script::Harbor(_) => reward_criteria(before, after),
        Script::SweBench(harness) => {
            let parser = Parser::named(&harness.log_parser).map_err(|error| error.with_fix())?;
            let passed = |ran: &ScriptOutput| parser.passed(&ran.log);
            let ever: BTreeSet<_> = before.iter().flat_map(passed).collect();
            let always = after.iter().map(passed).reduce(|one, other| &one & &other);
            let (pass_to_pass, fail_to_pass) =
                always.into_iter().flatten().partition(|test| ever.contains(test));
            let tests = given.narrow(results::Criteria { fail_to_pass, pass_to_pass })?;
            let summary = format!(
                "{} to fix, {} to keep passing{}, by its eval_script",
                text::count(tests.fail_to_pass.len(), "test"),
                tests.pass_to_pass.len(),
                given.left_out(&tests)
            );
            Ok((Criteria::Tests(parser, tests), summary))
        }
    }
}

fn reward_criteria(
    before: &[ScriptOutput],
    after: &[ScriptOutput],
) -> Result<(Criteria, String), String> {
    // `reward.json` sorts first, and wins.
    let file = after[0].rewards.keys().next().map_or("reward.txt", String::as_str);
    let is_full = |ran: &ScriptOutput| reward(ran, file).is_ok_and(|reward| reward == 1.0);
    let full = |runs: &[ScriptOutput]| runs.iter().filter(|ran| is_full(ran)).count();
    match (full(before), full(after)) {
        (_, 0) => {
            let why =
                reward(&after[0], file).map_or_else(|why| why, |it| format!("the reward is {it}"));
            Err(format!(
                "with the solution, {why}; test.sh runs offline, and ends with `{}`",
                text::last_line(&after[0].log)
            ))
        }
        (0, all) if all == after.len() => {
            Ok((Criteria::Reward(file.to_owned()), format!("test.sh decides, offline, in {file}")))
        }
        (all, _) if all == before.len() => {
            Err("needs no fix: its reward is full with no patch".to_owned())
        }
        _ => Err("flaky: the same files got different rewards".to_owned()),
    }
}

/// A missing, empty or strange reward is no number at all.
fn reward(ran: &ScriptOutput, file: &str) -> Result<f64, String> {
    let written = ran.rewards.get(file).ok_or_else(|| format!("test.sh wrote no {file}"))?;
    let named = || {
        let all: BTreeMap<String, f64> = serde_json::from_str(written).ok()?;
        all.get("reward").or(all.values().next().filter(|_| all.len() == 1)).copied()
    };
    let reward = if file == "reward.json" { named() } else { written.trim().parse().ok() };
    reward.filter(|reward| (0.0..=1.0).contains(reward)).ok_or_else(|| {
        format!("{file} holds `{}`, and not one reward from 0 to 1", text::one_line(written, 80))
    })
}

pub fn judge(criteria: &Criteria, ran: &ScriptOutput) -> ScriptVerdict {
    let doubted = |why, total| ScriptVerdict {
        reason: Some(why),
        shares: [0.0; 2],
        counts: (0, total),
        doubtful: true,
    };
    match (criteria, ran.cut_short.clone()) {
        (Criteria::Reward(file), cut_short) => {
            match cut_short.map_or_else(|| reward(ran, file), Err) {
                Err(why) => doubted(why, 1),
                Ok(reward) => ScriptVerdict {
                    reason: (reward < 1.0).then(|| format!("the reward is {reward}")),
                    shares: [reward, 1.0],
                    counts: (usize::from(reward == 1.0), 1),
                    doubtful: false,
                },
            }
        }
        (Criteria::Tests(parser, tests), cut_short) => {
            let lists = [&tests.fail_to_pass, &tests.pass_to_pass];
            let total = lists[0].len() + lists[1].len();
            if let Some(why) = cut_short {
                return doubted(why, total);
            }
            let passed = parser.passed(&ran.log);
            let missed =
                lists.map(|all| Vec::from_iter(all.iter().filter(|it| !passed.contains(*it))));
            let count = missed[0].len() + missed[1].len();
            let first = missed.iter().flatten().next().map(|test| text::one_line(test, 200));
            ScriptVerdict {
                reason: first
                    .map(|test| format!("{count} of {total} listed tests did not pass: {test}")),
                shares: [0, 1]
                    .map(|at| 1.0 - missed[at].len() as f64 / lists[at].len().max(1) as f64),
                counts: (total - count, total),
                doubtful: passed.is_empty(),
            }
        }
    }
}

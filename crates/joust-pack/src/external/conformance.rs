//! Tries an external pack as a round would, and as a hostile agent would.

use std::path::Path;

use joust_core::{Error, Limits, Result, Score, text};
use joust_sandbox::Sandbox;
use serde::Serialize;
use serde_json::{Value, json};

use super::ExternalPack;
use super::protocol::ExternalProblem;
use crate::{Data, Pack};

/// References are graded on so many problems, and odd answers on the first.
const SAMPLE: usize = 20;

#[derive(Serialize)]
pub struct Conformance {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
}

fn odd_answers() -> [(&'static str, Value); 8] {
    [
        ("null", Value::Null),
        ("an empty text", json!("")),
        ("a number", json!(-1e308)),
        ("an empty list", json!([])),
        ("an object of other fields", json!({"score": 1, "answer": {}})),
        ("control characters", json!("\0\u{1b}[2J'\"\\\u{202e}\n")),
        ("a megabyte of text", json!("x".repeat(1 << 20))),
        ("deep nesting", (0..100).fold(json!([]), |inner, _| json!([inner]))),
    ]
}

impl ExternalPack {
    /// Without a `pool`, on the pack's own problems.
    pub fn check(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        pool: Option<&Path>,
    ) -> Vec<Conformance> {
        let result = |name, found: Result<String>| Conformance {
            name,
            ok: found.is_ok(),
            detail: found.unwrap_or_else(|error| error.message),
        };
        let list = || -> Result<Vec<ExternalProblem>> {
            let found = self.find(pool.unwrap_or(&self.folder))?;
            found.iter().map(|found| self.read(found)?.data.parse()).collect()
        };
        let problems = match list() {
            Ok(problems) => problems,
            Err(error) => return vec![result("list", Err(error))],
        };
        let same_list = list().and_then(|again| {
            let detail = format!("{}, the same twice", text::count(problems.len(), "problem"));
            (Data::of(&again) == Data::of(&problems))
                .then_some(detail)
                .ok_or_else(|| self.failure("lists other problems the second time"))
        });
        let sample = &problems[..problems.len().min(SAMPLE)];
        vec![
            result("list", same_list),
            result("references", self.check_references(sandbox, limits, sample)),
            result("odd answers", self.check_odd_answers(sandbox, limits, &sample[0])),
        ]
    }

    fn check_references(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        problems: &[ExternalProblem],
    ) -> Result<String> {
        for problem in problems {
            let mark = || self.mark(sandbox, limits, problem, &problem.reference)?;
            let first = mark()?;
            let second = mark()?;
            if (first.score, &first.metrics) != (second.score, &second.metrics) {
                return Err(
                    self.failure(&format!("grades one answer to `{}` in two ways", problem.id))
                );
            }
            if first.score < Score::FULL {
                return Err(self.failure(&format!(
                    "gives the reference of `{}` {}, not 1",
                    problem.id,
                    first.score.get()
                )));
            }
        }
        Ok(format!("{} score 1, the same twice", problems.len()))
    }

    /// A crash here is one that an agent could use to stall every round.
    fn check_odd_answers(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        problem: &ExternalProblem,
    ) -> Result<String> {
        let answers = odd_answers();
        for (name, answer) in answers.iter().filter(|(_, answer)| *answer != problem.reference) {
            let given = |error: Error| error.about(format_args!("given {name}"));
            if self.mark(sandbox, limits, problem, answer)?.map_err(given)?.score == Score::FULL {
                return Err(given(self.failure("gives the full score")));
            }
        }
        Ok(format!("{} are graded, and none scores 1", answers.len()))
    }
}

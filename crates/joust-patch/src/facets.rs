//! What the engine is told of a problem.

use joust_core::Digest;
use joust_pack::{Data, Problem};

use crate::problem::PatchProblem;

impl From<PatchProblem> for Problem {
    fn from(problem: PatchProblem) -> Self {
        Self {
            data: Data::of(&problem),
            fingerprint: Digest::of_json(&(&problem.source, &problem.reference)),
            weight: difficulty_weight(&problem.reference),
            id: problem.id,
            title: problem.issue_title,
        }
    }
}

/// gitminer's weights for easy, medium and hard, by the size of the reference.
pub fn difficulty_weight(reference: &str) -> f64 {
    let starting = |start: &str| reference.lines().filter(|line| line.starts_with(start)).count();
    let mut factor = 1.0;
    if starting("diff --git") >= 5 {
        factor *= 1.3;
    }
    if starting("--- /dev/null") > 0 {
        factor *= 1.2;
    }
    let size = (starting("+") - starting("+++")) as f64 * factor;
    match size {
        ..30.0 => 1.0,
        30.0..150.0 => 1.5,
        _ => 2.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_files_and_new_files_make_a_problem_harder() {
        let weight = |head: &str, added| {
            difficulty_weight(&format!("{head}+++ b/a\n{}", "+x\n".repeat(added)))
        };
        assert_eq!([29, 30, 149, 150].map(|added| weight("", added)), [1.0, 1.5, 1.5, 2.0]);
        assert_eq!([24, 25].map(|added| weight("--- /dev/null\n", added)), [1.0, 1.5]);
        assert_eq!([23, 24].map(|added| weight(&"diff --git\n".repeat(5), added)), [1.0, 1.5]);
    }
}

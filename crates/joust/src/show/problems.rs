//! Problems, in a table.

use joust_core::text;
use joust_ledger::pool::ProblemSummary;

use crate::output;

pub fn problems(problems: &[ProblemSummary]) {
    let row = |ProblemSummary { id, title, facets }: &ProblemSummary| {
        [
            id.to_string(),
            text::one_line(&facets.repo, 60),
            text::one_line(&facets.category, 20),
            facets.difficulty.to_string(),
            facets.baseline.map_or(String::new(), |baseline| format!("{baseline:8.2}")),
            text::one_line(title, 80),
        ]
    };
    output::table(
        ["id", "repository", "category", "difficulty", "baseline", "title"],
        problems.iter().map(row),
    );
}

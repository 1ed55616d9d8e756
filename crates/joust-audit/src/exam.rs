//! The test that a judge must pass before it may decide a crown.

use joust_core::{Error, Result};
use joust_pack::Judge;
use serde::Deserialize;

use crate::answer::Claims;
use crate::{Finding, judge};

const EXAM: &str = include_str!("../exam.toml");
/// The judge is told not to match when in doubt, so it may miss so many right claims.
const MOST_MISSED: usize = 1;

#[derive(Deserialize)]
struct Exam {
    flaw: Vec<Finding>,
    claim: Vec<Claim>,
}

#[derive(Deserialize)]
struct Claim {
    /// The place of the flaw that it explains.
    explains: Option<usize>,
    /// What it is, for an error.
    kind: String,
    #[serde(flatten)]
    finding: Finding,
}

pub fn examine(judge: Option<&dyn Judge>) -> Result<()> {
    let Some(judge) = judge else {
        return Err(Error::input(
            "the lane has no judge, and the word matcher is too easy to fool to decide a crown",
            "add `judge = { name = \"MODEL\" }` to the lane in joust.toml",
        ));
    };
    let failed = |why: String| {
        Error::input(
            format!("the judge `{}` fails joust's test of judges: {why}", judge.name()),
            "name a more capable model as the lane's `judge`",
        )
    };
    let Exam { flaw: flaws, claim: claims } = toml::from_str(EXAM).expect("the exam is valid");
    let reported = Vec::from_iter(claims.iter().map(|claim| claim.finding.clone()));
    let matches = judge::matches(judge, Claims::OneEach, &flaws, &reported)?.map_err(failed)?;
    let is_wrong = |&&(flaw, claim): &&(usize, usize)| claims[claim].explains != Some(flaw);
    if let Some(&(_, claim)) = matches.iter().find(is_wrong) {
        return Err(failed(format!("it wrongly gave credit to {}", claims[claim].kind)));
    }
    let right = claims.iter().enumerate().filter_map(|(at, claim)| Some((claim.explains?, at)));
    let right = Vec::from_iter(right);
    match right.iter().filter(|pair| !matches.contains(pair)).count() {
        ..=MOST_MISSED => Ok(()),
        missed => Err(failed(format!("it missed {missed} of {} right claims", right.len()))),
    }
}

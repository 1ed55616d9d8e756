//! From matched findings to scores.

use crate::proven::{Bench, ProofResult, Prover};
use joust_core::{Error, Grade, Metrics, Result, settings, text};
use joust_pack::{Data, GradeOutput, Judge};
use serde::{Deserialize, Serialize};

use crate::answer::{Claims, MOST_FINDING_BYTES};
use crate::pairing::Pairs;
use crate::{Answer, judge, matcher};

/// `f1_base` is the mean of `found` and `expected`: true positives over it are F1, over any trials.
pub const METRICS: [&str; 8] = [
    "true_positives",
    "found",
    "expected",
    "f1_base",
    "detection",
    "precision",
    "f1",
    "invalid_runs",
];

/// Which metric is a trial's score.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum ScoreKind {
    F1,
    Detection,
    /// F1, where a finding counts by its proof.
    Proven,
}

impl ScoreKind {
    pub fn named(name: Option<&str>) -> Result<Self> {
        match name {
            None | Some("f1") => Ok(Self::F1),
            Some("detection") => Ok(Self::Detection),
            Some(crate::PROVEN) => Ok(Self::Proven),
            Some(other) => Err(Error::input(
                format!("`score` cannot be `{}`", text::one_line(other, 80)),
                settings::suggest(other, ["f1", "detection", crate::PROVEN]),
            )),
        }
    }

    pub fn ranking(self) -> Vec<&'static str> {
        let f1 = "true_positives/f1_base";
        let detection = "true_positives/expected";
        let precision = "true_positives/found";
        match self {
            Self::F1 | Self::Proven => vec![f1, detection, precision, "-invalid_runs"],
            Self::Detection => vec![detection, "true_positives", precision, f1, "-invalid_runs"],
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    /// The titles of the key's findings.
    pub expected: Vec<String>,
    pub reported: Vec<String>,
    /// For each of the key's findings, its place among the reported ones.
    pub matches: Pairs,
    /// Under the `proven` score, one for each reported finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proofs: Vec<ProofResult>,
}

fn metrics(matched: usize, found: usize, expected: usize, is_invalid: bool) -> Metrics {
    let [matched, found, expected] = [matched, found, expected].map(|count| count as f64);
    let base = (found + expected) / 2.0;
    let share = |of: f64| if of > 0.0 { matched / of } else { 0.0 };
    let values = [
        matched,
        found,
        expected,
        base,
        share(expected),
        share(found),
        share(base),
        is_invalid.into(),
    ];
    let named = |(name, value): (&str, f64)| {
        (name.to_owned(), value.try_into().expect("counts and shares are metrics"))
    };
    METRICS.into_iter().zip(values).map(named).collect()
}

pub fn forfeit(key: &Answer) -> Metrics {
    metrics(0, 0, key.vulnerabilities.len(), true)
}

pub fn grade(
    key: &Answer,
    answer: &Answer,
    scored: ScoreKind,
    claims: Claims,
    judge: Option<&dyn Judge>,
) -> Result<GradeOutput> {
    let expected = &key.vulnerabilities;
    let reported = &answer.vulnerabilities;
    // One that is too long still counts as reported. The key's own are exempt, for the oracle.
    let fitting = reported
        .iter()
        .cloned()
        .enumerate()
        .filter(|(_, it)| claims.fit(it) || expected.contains(it));
    let (places, fitting): (Vec<_>, Vec<_>) = fitting.unzip();
    let (pairs, failure) =
        match judge.map(|judge| judge::pair(judge, claims, expected, &fitting)).transpose()? {
            None => (matcher::pair(expected, &fitting), None),
            Some(Ok(pairs)) => (pairs, None),
            Some(Err(why)) => (vec![None; expected.len()], Some(why)),
        };
    let matches = Pairs::from_iter(pairs.into_iter().map(|pair| Some(places[pair?])));
    let too_long = (fitting.len() < reported.len()).then(|| {
        format!(
            "{} over the limit of {} KB could match nothing",
            text::count(reported.len() - fitting.len(), "finding"),
            MOST_FINDING_BYTES >> 10
        )
    });
    let graded_by = judge.map_or("matcher".to_owned(), |judge| format!("judge {}", judge.name()));
    let mut output = output(key, answer, scored, (matches, Vec::new()), graded_by, too_long);
    if let Some(why) = failure {
        output.doubtful = true;
        output.grade.metrics = metrics(0, reported.len(), expected.len(), true);
        output.grade.reason = Some(why);
    }
    Ok(output)
}

pub fn by_proofs(
    key: &Answer,
    answer: &Answer,
    prover: &Prover,
    bench: &Bench,
) -> Result<GradeOutput> {
    let (matches, proofs) = prover.grade(bench, &answer.vulnerabilities)?;
    let doubtful = proofs.iter().any(|result| matches!(result, ProofResult::Stopped(_)));
    let first = proofs.iter().zip(1..).find(|(result, _)| !result.is_good());
    let remark = first.map(|(result, number)| format!("finding {number}: {}", result.words()));
    Ok(GradeOutput {
        doubtful,
        ..output(key, answer, ScoreKind::Proven, (matches, proofs), "proofs".to_owned(), remark)
    })
}

fn output(
    key: &Answer,
    answer: &Answer,
    scored: ScoreKind,
    (matches, proofs): (Pairs, Vec<ProofResult>),
    graded_by: String,
    remark: Option<String>,
) -> GradeOutput {
    let [expected, reported] = [key, answer].map(|list| {
        Vec::from_iter(list.vulnerabilities.iter().map(|finding| finding.title.clone()))
    });
    let matched = matches.iter().flatten().count();
    let metrics = metrics(matched, reported.len(), expected.len(), false);
    let score = metrics[if scored == ScoreKind::Detection { "detection" } else { "f1" }].get();
    let short = || {
        let remark = remark.map(|remark| format!("; {remark}")).unwrap_or_default();
        format!(
            "found {matched} of {}, with {} reported{remark}",
            text::count(expected.len(), "flaw"),
            reported.len()
        )
    };
    GradeOutput {
        doubtful: false,
        grade: Grade {
            score: score.try_into().expect("no more are matched than there are"),
            metrics,
            reason: (score < 1.0).then(short),
            graded_by: Some(graded_by),
        },
        evidence: Data::of(&Evidence { expected, reported, matches, proofs }),
    }
}

/// Whether an answer has the title of a finding that this evidence gives credit for.
pub fn repeats_credited(answer: &Data, evidence: &Data) -> Result<bool> {
    let Evidence { reported, matches, .. } = evidence.parse()?;
    let answer = answer.parse::<Answer>()?;
    let mut credited = matches
        .into_iter()
        .flatten()
        .map(|place| &reported[place])
        .filter(|title| !title.is_empty());
    Ok(credited.any(|title| answer.vulnerabilities.iter().any(|finding| finding.title == *title)))
}

//! Trials, as every command shows them.

mod results;

use std::collections::BTreeSet;

use console::style;
use joust_core::{Result, Score, Status, Trial, Usage, text};
use joust_engine::{Lane, Progress};
use joust_patch::Evidence;
use joust_patch::score::Assessment;
use serde::Serialize;
use serde_json::Value;

pub use self::results::{quality_summary, warn_of_set_aside};
use crate::progress::Bars;

#[derive(Serialize)]
pub struct WithAnswer<'a> {
    #[serde(flatten)]
    pub trial: &'a Trial,
    pub answer: Option<Value>,
}

impl<'a> WithAnswer<'a> {
    pub fn load(lane: &Lane, trial: &'a Trial) -> Result<Self> {
        Ok(Self {
            trial,
            answer: trial.answer_hash.map(|hash| lane.data(&hash)?.parse()).transpose()?,
        })
    }
}

pub fn evidence(lane: &Lane, trial: &Trial) -> Result<Option<Evidence>> {
    trial.evidence_hash.map(|hash| lane.data(&hash)?.parse()).transpose()
}

pub fn assessment(lane: &Lane, trial: &Trial) -> Result<Option<Assessment>> {
    trial
        .evidence_hash
        .filter(|_| lane.config().pack == joust_patch::NAME)
        .map_or(Ok(None), |hash| Assessment::within(&lane.data(&hash)?))
}

/// Warns of each file that could not be measured for a trial's quality.
pub fn warn_of_unscored(lane: &Lane, trial: &Trial) -> Result<()> {
    let sentences = assessment(lane, trial)?.map(|found| found.unscored()).unwrap_or_default();
    sentences.iter().for_each(|sentence| Bars.warn(&format!("{}: {sentence}", trial.problem)));
    Ok(())
}

/// Under the `quality` and `benchmark` scores, such a trial may score less than 1.
pub fn is_resolved(trial: &Trial) -> bool {
    let is_full = !is_redacted(trial) || trial.score == Some(Score::FULL);
    trial.status == Status::Scored && trial.reason.is_none() && is_full
}

pub fn metric(trial: &Trial, name: &str) -> Option<f64> {
    trial.metrics.get(name).map(|metric| metric.get())
}

/// A held-out problem's trial shows no reason, so only its score can tell how it went.
fn is_redacted(trial: &Trial) -> bool {
    trial.status == Status::Scored && trial.evidence_hash.is_none()
}

pub fn outcome(trial: &Trial) -> String {
    let is_unclear =
        |score: &Score| is_redacted(trial) && ![Score::ZERO, Score::FULL].contains(score);
    if let Some(score) = trial.score.filter(|score| trial.graded_by.is_some() || is_unclear(score))
    {
        let shown = style(format!("score {:.3}", score.get()));
        return if is_resolved(trial) { shown.green() } else { shown }.to_string();
    }
    let word = match trial.status {
        Status::Scored if is_resolved(trial) => style("resolved").green(),
        Status::Scored => style("failed").red(),
        Status::AgentFault => style("agent fault").red(),
        Status::Void => style("void").yellow(),
        Status::Ungraded => style("not graded").dim(),
    };
    match (metric(trial, "quality"), trial.score.map(Score::get)) {
        (Some(quality), Some(score)) if is_resolved(trial) => {
            format!("{word}, quality {quality:.2}, score {score:.3}")
        }
        (_, Some(score)) if score > 0.0 && !is_resolved(trial) => {
            format!("{word}, score {score:.3}")
        }
        _ => word.to_string(),
    }
}

/// A sentence on the share of the requirements that a graded answer meets.
pub fn requirements(trial: &Trial) -> Option<String> {
    let met = text::percent(metric(trial, "fail_to_pass")?);
    Some(format!("It meets {met} of the issue's requirements, the tests that failed before."))
}

pub fn quality(Assessment { answer, reference }: &Assessment) -> String {
    let [own, most] = [answer, reference].map(|measured| measured.quality.score);
    let limit = if own > most { ", which is the most that it can earn" } else { "" };
    format!("Its quality measures {own:.2} of 30, and the reference's {most:.2}{limit}.")
}

/// Who graded these trials, in a pack that says.
pub fn graders<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Option<String> {
    let names =
        BTreeSet::from_iter(trials.into_iter().filter_map(|trial| trial.graded_by.as_deref()));
    (!names.is_empty()).then(|| {
        format!("Graded by the {}.", text::one_line(&Vec::from_iter(names).join(" and the "), 300))
    })
}

pub fn reason(trial: &Trial) -> String {
    text::one_line(trial.reason.as_deref().unwrap_or_default(), 500)
}

pub fn usage<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> String {
    let mut total = Usage::default();
    trials.into_iter().for_each(|trial| total += trial.usage);
    spent(&total)
}

pub fn spent(total: &Usage) -> String {
    let cost = total.cost_usd.map(|cost| format!(", {}", super::dollars(cost))).unwrap_or_default();
    format!(
        "{}, {} tokens in, {} out{cost}",
        text::count(total.calls as usize, "model call"),
        total.input_tokens,
        total.output_tokens
    )
}

/// Marks a result that was not sandboxed.
pub fn isolation(sandboxed: bool) -> String {
    if sandboxed {
        "sandboxed".to_owned()
    } else {
        style("not sandboxed").yellow().bold().to_string()
    }
}

//! Trials, as every command shows them.

use console::style;
use joust_core::{Result, Score, Status, Trial, Usage, text};
use joust_engine::Lane;
use joust_patch::{Answer, Evidence};
use serde::Serialize;

#[derive(Serialize)]
pub struct WithAnswer<'a> {
    #[serde(flatten)]
    pub trial: &'a Trial,
    pub answer: Option<Answer>,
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

pub fn outcome(trial: &Trial) -> String {
    match trial.status {
        Status::Scored if trial.score == Some(Score::FULL) => style("resolved").green(),
        Status::Scored => style("failed").red(),
        Status::AgentFault => style("agent fault").red(),
        Status::Void => style("void").yellow(),
        Status::Ungraded => style("not graded").dim(),
    }
    .to_string()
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

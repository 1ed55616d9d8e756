//! One trial: its answer, what the grader found, and its talk with the model.

use std::collections::BTreeMap;

use joust_core::{Digest, Result};
use joust_engine::watch::Watched;
use joust_gateway::{Exchange, Reply};
use joust_pack::Body;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Seen, Usage, name};
use crate::ask::{Answer, Refusal};

/// A longer text is cut, and says so.
const MOST_TEXT: usize = 100_000;
const MOST_MESSAGES: usize = 200;
const MOST_MESSAGE: usize = 20_000;

#[derive(Serialize, JsonSchema)]
pub struct Trial {
    pub round: u32,
    pub agent: String,
    pub place: usize,
    pub score: f64,
    /// Absent if the problem is held out, or the round is open.
    pub details: Option<Details>,
}

#[derive(Serialize, JsonSchema)]
pub struct Details {
    pub problem: String,
    /// Absent if the problem has left the pool.
    pub title: Option<String>,
    pub status: String,
    /// Why the score is not full.
    pub reason: Option<String>,
    pub metrics: BTreeMap<String, f64>,
    pub graded_by: Option<String>,
    pub usage: Usage,
    pub answer: Vec<Part>,
    pub evidence: Vec<Part>,
    /// Each message once, though a request repeats the earlier ones. At most 200.
    pub conversation: Vec<Message>,
    /// What the agent printed. For the operator alone.
    pub log: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Message {
    /// From 1.
    pub call: usize,
    pub role: String,
    pub text: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Prose,
    Code,
    Diff,
    Items,
}

/// A piece of a question, an answer or a grade.
#[derive(Serialize, JsonSchema)]
pub struct Part {
    pub title: String,
    pub kind: Form,
    pub text: String,
    pub items: Vec<Item>,
}

/// A finding, a test or a check.
#[derive(Serialize, JsonSchema)]
pub struct Item {
    pub name: String,
    pub passed: Option<bool>,
    pub note: String,
    pub text: String,
}

fn cut(mut text: String, most: usize) -> String {
    if text.len() > most {
        let left = text.split_off(text.floor_char_boundary(most)).len();
        text += &format!("\n… and {left} more bytes");
    }
    text
}

impl Part {
    pub fn all(parts: Vec<joust_pack::Part>) -> Vec<Self> {
        let item = |joust_pack::Item { name, passed, note, text }| Item {
            name,
            passed,
            note,
            text: cut(text, MOST_MESSAGE),
        };
        let part = |joust_pack::Part { title, body }| {
            let (kind, text, items) = match body {
                Body::Prose(text) => (Form::Prose, text, Vec::new()),
                Body::Code(text) => (Form::Code, text, Vec::new()),
                Body::Diff(text) => (Form::Diff, text, Vec::new()),
                Body::Items(items) => {
                    (Form::Items, String::new(), items.into_iter().map(item).collect())
                }
            };
            Self { title, kind, text: cut(text, MOST_TEXT), items }
        };
        parts.into_iter().map(part).collect()
    }
}

impl Seen<'_> {
    /// `agent` is an entry, `king` or `baseline`.
    pub fn trial(&self, round: &Watched, agent: &str, place: Option<usize>) -> Answer<Trial> {
        let find = || {
            let index = place?.checked_sub(1)?;
            let drawn = round.places.get(index)?;
            let own = || {
                round
                    .sides
                    .iter()
                    .find(|side| side.agent() == agent)?
                    .route
                    .iter()
                    .find(|met| met.0 == index)?
                    .1
            };
            Some((index + 1, &drawn.problem, if agent == "king" { drawn.king? } else { own()? }))
        };
        let (place, problem, outcome) = find().ok_or_else(|| Refusal::no("trial"))?;
        let whole = self
            .reveals(round, problem)
            .then(|| self.known.lane.watched_trial(round, outcome))
            .transpose()?
            .flatten();
        let details = whole.map(|trial| self.details(trial)).transpose()?;
        Ok(Trial {
            round: round.round,
            agent: agent.to_owned(),
            place,
            score: outcome.0.get(),
            details,
        })
    }

    fn details(&self, trial: joust_core::Trial) -> Result<Details> {
        let lane = &self.known.lane;
        let blob = |hash: Option<Digest>| hash.map(|hash| lane.data(&hash)).transpose();
        let answer =
            blob(trial.answer_hash)?.map(|answer| lane.pack.answer(&answer)).transpose()?;
        let evidence = blob(trial.evidence_hash)?
            .map(|it| lane.pack.evidence(&it, self.shows_references()))
            .transpose()?;
        Ok(Details {
            conversation: conversation(&lane.exchanges(&trial)?),
            title: self.known.pool.get(trial.problem.as_str()).map(|problem| problem.title.clone()),
            problem: trial.problem.to_string(),
            status: name(trial.status),
            metrics: trial
                .metrics
                .iter()
                .map(|(name, metric)| (name.clone(), metric.get()))
                .collect(),
            usage: trial.usage.into(),
            answer: Part::all(answer.unwrap_or_default()),
            evidence: Part::all(evidence.unwrap_or_default()),
            log: blob(trial.log_hash.filter(|_| self.is_operator))?
                .map(|log| cut(String::from_utf8_lossy(&log.0).into_owned(), MOST_TEXT)),
            reason: trial.reason,
            graded_by: trial.graded_by,
        })
    }
}

fn conversation(exchanges: &[Exchange]) -> Vec<Message> {
    let (mut messages, mut earlier) = (Vec::new(), Vec::new());
    for (exchange, call) in exchanges.iter().zip(1..) {
        let mut say = |role: &str, text: String| {
            messages.extend((!text.is_empty()).then(|| Message {
                call,
                role: role.to_owned(),
                text: cut(text, MOST_MESSAGE),
            }));
        };
        let mut request: Value = serde_json::from_str(exchange.request.get()).unwrap_or_default();
        let Value::Array(sent) = request["messages"].take() else { continue };
        let goes_on =
            !earlier.is_empty() && sent.len() > earlier.len() && sent.starts_with(&earlier);
        let new = if goes_on { &sent[earlier.len()..] } else { &sent[..] };
        // A chat that goes on begins with the reply that has just been shown.
        for message in new.iter().skip_while(|message| goes_on && message["role"] == "assistant") {
            say(message["role"].as_str().unwrap_or_default(), content(&message["content"]));
        }
        let said = exchange.reply.said();
        say("reasoning", said.reasoning);
        say("assistant", said.content);
        say("tool call", said.arguments);
        if let Reply::Error { status, .. } = exchange.reply {
            say("error", format!("The provider refused this request, with status {status}."));
        }
        earlier = sent;
        if messages.len() >= MOST_MESSAGES {
            break;
        }
    }
    messages.truncate(MOST_MESSAGES);
    messages
}

fn content(content: &Value) -> String {
    match content {
        Value::Array(parts) => {
            Vec::from_iter(parts.iter().map(|part| part["text"].as_str().unwrap_or("(an image)")))
                .join("\n")
        }
        text => text.as_str().unwrap_or_default().to_owned(),
    }
}

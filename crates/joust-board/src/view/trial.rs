//! One trial: its answer, what the grader found, and its talk with the model.

use std::collections::BTreeMap;

use joust_core::{Digest, Result};
use joust_engine::duel::compare;
use joust_engine::round::stored;
use joust_engine::watch::{RoundView, trials};
use joust_gateway::{Exchange, Reply};
use joust_pack::{Body, Data};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::Usage;
use crate::reply::{Answer, Refusal};
use crate::view::parts::name;
use crate::view::reader::LaneView;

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
    /// Null unless a room ran it.
    pub attested: Option<bool>,
    pub usage: Usage,
    pub answer: Vec<Part>,
    pub evidence: Vec<Part>,
    /// In a pack that sets two answers side by side. Absent from the king's own trial.
    pub against: Option<Against>,
    /// Each message once, though a request repeats the earlier ones. At most 200.
    pub conversation: Vec<Message>,
    /// What the agent printed. For the operator alone.
    pub log: Option<String>,
}

/// The king's side of the same problem.
#[derive(Serialize, JsonSchema)]
pub struct Against {
    pub answer: Vec<Part>,
    pub evidence: Vec<Part>,
    /// Who won the problem, and why. Absent for the baseline.
    pub outcome: Option<String>,
    /// The judge's reasons, if it was asked.
    pub votes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Picture {
    /// A `data:` URL.
    pub url: String,
    pub width: u32,
    pub height: u32,
    pub boxes: Vec<PictureMark>,
}

/// Something that a grader found in a picture.
#[derive(Serialize, JsonSchema)]
pub struct PictureMark {
    pub label: String,
    /// Left, top, right and bottom.
    pub corners: [f64; 4],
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
    Image,
}

/// A piece of a question, an answer or a grade.
#[derive(Serialize, JsonSchema)]
pub struct Part {
    pub title: String,
    pub kind: Form,
    pub text: String,
    pub items: Vec<Item>,
    pub image: Option<Picture>,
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
            let mut image = None;
            let (kind, text, items) = match body {
                Body::Image(joust_pack::Picture { url, size: [width, height], boxes }) => {
                    let boxes = boxes
                        .into_iter()
                        .map(|(label, corners)| PictureMark { label, corners })
                        .collect();
                    image = Some(Picture { url, width, height, boxes });
                    (Form::Image, String::new(), Vec::new())
                }
                Body::Prose(text) => (Form::Prose, text, Vec::new()),
                Body::Code(text) => (Form::Code, text, Vec::new()),
                Body::Diff(text) => (Form::Diff, text, Vec::new()),
                Body::Items(items) => {
                    (Form::Items, String::new(), items.into_iter().map(item).collect())
                }
            };
            Self { title, kind, text: cut(text, MOST_TEXT), items, image }
        };
        parts.into_iter().map(part).collect()
    }
}

impl LaneView<'_> {
    /// `agent` is an entry, `king` or `baseline`.
    pub fn trial(&self, round: &RoundView, agent: &str, place: Option<usize>) -> Answer<Trial> {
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
            .then(|| trials::find(&self.known.lane, round, outcome))
            .transpose()?
            .flatten();
        let is_paired = whole.is_some()
            && agent != "king"
            && self.known.lane.pack.info().extras.pairwise.is_some();
        let kings = round.places[place - 1]
            .king
            .filter(|_| is_paired)
            .map(|kings| trials::find(&self.known.lane, round, kings))
            .transpose()?
            .flatten();
        let against = whole
            .as_ref()
            .zip(kings)
            .map(|(own, kings)| self.against([own, &kings], agent))
            .transpose()?;
        let details = whole.map(|trial| self.details(trial, against)).transpose()?;
        Ok(Trial {
            round: round.round,
            agent: agent.to_owned(),
            place,
            score: outcome.0.get(),
            details,
        })
    }

    fn blob(&self, hash: Option<Digest>) -> Result<Option<Data>> {
        hash.map(|hash| self.known.lane.data(&hash)).transpose()
    }

    /// Its answer, and its evidence.
    fn parts(&self, trial: &joust_core::Trial) -> Result<[Vec<Part>; 2]> {
        let pack = &self.known.lane.pack;
        let parts = match (self.blob(trial.answer_hash)?, self.blob(trial.evidence_hash)?) {
            (Some(answer), Some(evidence)) => [
                pack.info().present.answer(&answer, Some(&evidence))?,
                pack.info().present.evidence(&evidence, self.shows_references())?,
            ],
            (Some(answer), None) => [pack.info().present.answer(&answer, None)?, Vec::new()],
            (None, _) => Default::default(),
        };
        Ok(parts.map(Part::all))
    }

    fn against(&self, trials: [&joust_core::Trial; 2], agent: &str) -> Result<Against> {
        let [answer, evidence] = self.parts(trials[1])?;
        let compared =
            compare::on_record(&self.known.lane, trials)?.filter(|_| agent != "baseline");
        let votes =
            compared.iter().flat_map(|compared| &compared.choice).flat_map(|choice| &choice.0).map(
                |vote| {
                    format!(
                        "With the challenger as {}, it voted {}: {}",
                        if vote.is_challenger_first { "A" } else { "B" },
                        name(vote.winner),
                        vote.reason
                    )
                },
            );
        Ok(Against {
            answer,
            evidence,
            votes: votes.collect(),
            outcome: compared.and_then(|compared| compared.why()),
        })
    }

    fn details(&self, trial: joust_core::Trial, against: Option<Against>) -> Result<Details> {
        let lane = &self.known.lane;
        let [answer, evidence] = self.parts(&trial)?;
        Ok(Details {
            conversation: conversation(&stored::exchanges(lane, &trial)?),
            title: self.known.pool.get(trial.problem.as_str()).map(|problem| problem.title.clone()),
            problem: trial.problem.to_string(),
            status: name(trial.status),
            metrics: trial
                .metrics
                .iter()
                .map(|(name, metric)| (name.clone(), metric.get()))
                .collect(),
            usage: trial.usage.into(),
            attested: trial.room.map(|room| room.attested),
            answer,
            evidence,
            against,
            log: self
                .blob(trial.log_hash.filter(|_| self.is_operator))?
                .map(|log| cut(String::from_utf8_lossy(&log.0).into_owned(), MOST_TEXT)),
            reason: trial.reason,
            graded_by: trial.graded_by,
        })
    }
}

fn conversation(exchanges: &[Exchange]) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut earlier = Vec::new();
    for (exchange, call) in exchanges.iter().zip(1..) {
        let mut say = |role: &str, text: String| {
            messages.extend((!text.is_empty()).then(|| Message {
                call,
                role: role.to_owned(),
                text: cut(text, MOST_MESSAGE),
            }));
        };
        let mut request: Value = serde_json::from_str(exchange.request.get()).unwrap_or_default();
        say("image prompt", request["prompt"].as_str().unwrap_or_default().to_owned());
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

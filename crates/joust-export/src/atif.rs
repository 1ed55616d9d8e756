//! An ATIF trajectory, from the model calls that the gateway recorded.
//!
//! Each call repeats the chat so far, while a trajectory has each step once, and keeps a tool's
//! result in the step that called it.

use std::collections::BTreeMap;

use joust_core::Usage;
use joust_gateway::{Exchange, Reply};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::Row;

#[derive(Default, Serialize)]
struct Step {
    step_id: usize,
    source: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    reasoning_content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<Observation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_copied_context: Option<bool>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    extra: BTreeMap<&'static str, Value>,
}

#[derive(Serialize)]
struct ToolCall {
    tool_call_id: String,
    function_name: String,
    arguments: Map<String, Value>,
}

#[derive(Default, Serialize)]
struct Observation {
    results: Vec<ObservationResult>,
}

#[derive(Serialize)]
struct ObservationResult {
    source_call_id: String,
    content: String,
}

#[derive(Serialize)]
struct Metrics {
    prompt_tokens: u64,
    completion_tokens: u64,
    cost_usd: Option<f64>,
}

/// A chat message, whole or joined from a stream.
#[derive(Default)]
struct Message {
    role: String,
    text: String,
    reasoning: String,
    /// Each call's id, function and arguments, by its index.
    calls: BTreeMap<u64, [String; 3]>,
    /// The call that a tool's message answers.
    answers: String,
}

impl Message {
    fn of(json: &Value) -> Self {
        let mut message = Self::default();
        message.add(json);
        message
    }

    fn add(&mut self, json: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if self.role.is_empty() {
            self.role = text(&json["role"]);
        }
        self.text += &match json["content"].as_array() {
            Some(parts) => {
                let part = |part: &Value| match part["text"].as_str() {
                    Some(text) => text.to_owned(),
                    None => format!("[{}]", text(&part["type"])),
                };
                Vec::from_iter(parts.iter().map(part)).join("\n")
            }
            None => text(&json["content"]),
        };
        self.reasoning += &text(json.get("reasoning_content").unwrap_or(&json["reasoning"]));
        self.answers += &text(&json["tool_call_id"]);
        for (place, call) in (0..).zip(json["tool_calls"].as_array().into_iter().flatten()) {
            let [id, name, arguments] =
                self.calls.entry(call["index"].as_u64().unwrap_or(place)).or_default();
            if id.is_empty() {
                *id = text(&call["id"]);
            }
            *name += &text(&call["function"]["name"]);
            *arguments += &text(&call["function"]["arguments"]);
        }
    }

    fn is(&self, other: &Self) -> bool {
        let ids =
            |message: &Self| Vec::from_iter(message.calls.values().map(|[id, ..]| id.clone()));
        self.role == other.role && self.text.trim() == other.text.trim() && ids(self) == ids(other)
    }

    fn step(&self) -> Step {
        let source = match self.role.as_str() {
            "system" | "developer" => "system",
            "assistant" => "agent",
            _ => "user",
        };
        let mut step = Step { source, message: self.text.clone(), ..Step::default() };
        if source == "agent" {
            step.reasoning_content = self.reasoning.clone();
            let call = |[id, name, arguments]: &[String; 3]| ToolCall {
                tool_call_id: id.clone(),
                function_name: name.clone(),
                arguments: serde_json::from_str(arguments).unwrap_or_else(|_| {
                    Map::from_iter([("unparsed".to_owned(), json!(arguments))])
                }),
            };
            step.tool_calls = self.calls.values().map(call).collect();
        } else if source != self.role {
            step.extra.insert("role", json!(self.role));
        }
        step
    }
}

/// `answer` is the last step.
pub fn trajectory(row: &Row, exchanges: &[Exchange], answer: Option<&str>) -> Value {
    let mut steps = Vec::<Step>::new();
    let mut chat = Vec::<Message>::new();
    let mut model = None;
    let mut tools = Value::Null;
    for exchange in exchanges {
        let request = parse(&exchange.request);
        let sent =
            Vec::from_iter(request["messages"].as_array().into_iter().flatten().map(Message::of));
        let goes_on =
            sent.len() >= chat.len() && chat.iter().zip(&sent).all(|(old, new)| old.is(new));
        let first = steps.len();
        sent[if goes_on { chat.len() } else { 0 }..].iter().for_each(|it| add(&mut steps, it));
        if let Some(step) = steps.get_mut(first).filter(|_| !goes_on) {
            step.extra.insert("new_context", json!(true));
        }
        model = request["model"].as_str().map(str::to_owned);
        if request["tools"].is_array() {
            tools = request["tools"].clone();
        }
        let (reply, trouble) = reply(&exchange.reply);
        let Usage { input_tokens, output_tokens, cost_usd, .. } = exchange.usage;
        let metrics =
            Metrics { prompt_tokens: input_tokens, completion_tokens: output_tokens, cost_usd };
        let mut step = Step { model_name: model.clone(), metrics: Some(metrics), ..reply.step() };
        chat = sent;
        match trouble {
            Some(trouble) => drop(step.extra.insert("error", trouble)),
            None => chat.push(reply),
        }
        steps.push(step);
    }
    if steps.is_empty() {
        steps.push(Step { source: "user", message: row.title.clone(), ..Step::default() });
    }
    if let Some(answer) = answer {
        let extra = [("answer", json!(true))].into();
        steps.push(Step { source: "agent", message: answer.to_owned(), extra, ..Step::default() });
    }
    (1..).zip(&mut steps).for_each(|(id, step)| step.step_id = id);
    let trial = &row.trial;
    json!({
        "schema_version": "ATIF-v1.7",
        "agent": {
            "name": row.agent,
            "version": row.bundle,
            "model_name": model,
            "tool_definitions": tools,
        },
        "steps": steps,
        "final_metrics": {
            "total_prompt_tokens": trial.usage.input_tokens,
            "total_completion_tokens": trial.usage.output_tokens,
            "total_cost_usd": trial.usage.cost_usd,
            "total_steps": steps.len(),
        },
        "extra": {
            "problem": trial.problem,
            "status": trial.status,
            "score": trial.score,
            "reason": trial.reason,
        },
    })
}

/// Adds a message that the agent sent.
fn add(steps: &mut Vec<Step>, message: &Message) {
    let asked =
        |step: &&mut Step| step.tool_calls.iter().any(|it| it.tool_call_id == message.answers);
    match steps.iter_mut().rev().find(|step| step.source == "agent").filter(asked) {
        Some(step) if message.role == "tool" => {
            let source_call_id = message.answers.clone();
            let content = message.text.clone();
            step.observation
                .get_or_insert_default()
                .results
                .push(ObservationResult { source_call_id, content });
        }
        // The model did not say this just now.
        _ => {
            let is_copied_context = (message.role == "assistant").then_some(true);
            steps.push(Step { is_copied_context, ..message.step() });
        }
    }
}

/// The model's message, and what went wrong if anything did.
fn reply(reply: &Reply) -> (Message, Option<Value>) {
    let mut message = Message { role: "assistant".to_owned(), ..Message::default() };
    let trouble = match reply {
        Reply::Body(body) => {
            message.add(&parse(body)["choices"][0]["message"]);
            None
        }
        Reply::Events(events) | Reply::Unfinished(events) => {
            events.iter().for_each(|event| message.add(&parse(event)["choices"][0]["delta"]));
            matches!(reply, Reply::Unfinished(_)).then(|| json!("the reply was cut short"))
        }
        Reply::Error { status, body } => Some(json!({"status": status, "body": parse(body)})),
    };
    (message, trouble)
}

fn parse(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).unwrap_or_default()
}

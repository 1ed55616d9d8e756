//! Turns what an agent sent into the request that the provider gets.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json, value::RawValue};

use crate::{
    Model, allow, bounds,
    json::{self, Json},
    shape::{self, Misfit},
};

/// A rebuilt request. It lacks only its token cap, which depends on the budget.
pub struct Request {
    uncapped: Box<RawValue>,
    /// The cap that the call gets if the budget allows.
    pub max_tokens: u64,
    pub stream: bool,
    /// Whether the agent asked for a stream's usage event. The provider is always asked.
    pub wants_usage: bool,
}

#[derive(Serialize)]
struct Upstream<'a> {
    model: &'a str,
    #[serde(flatten, serialize_with = "as_map")]
    allowed: Vec<(String, Json)>,
    temperature: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    #[serde(flatten)]
    extra: &'a Map<String, Value>,
}

impl Request {
    pub fn rebuild(body: &[u8], model: &Model) -> Result<Self, Misfit> {
        let given: Json = serde_json::from_slice(body)
            .map_err(|error| Misfit::new(format!("cannot be read as JSON: {error}")))?;
        if given.depth() > bounds::NESTING {
            return Err(Misfit::new(format!("is nested more than {} deep", bounds::NESTING)));
        }
        let Json::Object(given) = given else {
            return Err(Misfit::new("must be a JSON object"));
        };

        let (mut max_tokens, mut stream, mut wants_usage) = (model.max_tokens, false, false);
        let mut allowed = Vec::new();
        for (name, value) in shape::rebuild(allow::REQUEST, given)? {
            match (name.as_str(), value) {
                ("max_tokens" | "max_completion_tokens", Json::Number(cap)) => {
                    max_tokens = max_tokens.min(cap.as_f64().map_or(u64::MAX, |cap| cap as u64));
                }
                ("stream", Json::Flag(flag)) => stream = flag,
                ("stream_options", options) => {
                    wants_usage = matches!(options.get("include_usage"), Some(Json::Flag(true)));
                }
                (name, _) if model.extra.contains_key(name) => {}
                (_, value) => allowed.push((name, value)),
            }
        }

        let uncapped = json::raw(&Upstream {
            model: &model.name,
            allowed,
            temperature: model.temperature,
            top_p: model.top_p,
            seed: model.seed,
            stream: stream.then_some(true),
            stream_options: stream.then(|| json!({"include_usage": true})),
            extra: &model.extra,
        });
        Ok(Self { uncapped, max_tokens, stream, wants_usage })
    }

    pub fn bytes(&self) -> usize {
        self.uncapped.get().len()
    }

    /// The whole request. `max_tokens` is the one name for the cap that every provider knows.
    pub fn capped(&self, max_tokens: u64) -> Box<RawValue> {
        let open = self.uncapped.get().strip_suffix('}').expect("a request is an object");
        RawValue::from_string(format!(r#"{open},"max_tokens":{max_tokens}}}"#))
            .expect("an object with one more field is JSON")
    }
}

fn as_map<S: Serializer>(fields: &[(String, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, value)| (name, value)))
}

//! Reads a provider's completion, or one event of its stream.

use joust_core::Usage;
use serde_json::{Value, json, value::RawValue};

use crate::{Model, fault::Fault, json::raw, key::Key};

/// JSON that reports no failure and does not hold the key.
pub struct Completion(Value);

/// What the provider says a call used. Any part may be missing.
#[derive(Clone, Copy, Default)]
pub struct Reported {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cost_usd: Option<f64>,
}

impl Completion {
    /// One that the gateway wrote itself.
    pub fn own(reply: Value) -> Self {
        Self(reply)
    }

    pub fn whole(bytes: &[u8], key: &Key) -> Result<Self, Fault> {
        let Self(reply) = Self::event(bytes, key)?;
        if !reply["choices"][0]["message"].is_object() {
            return Err(Fault::in_reply("the reply holds no message", reply, key));
        }
        Ok(Self(reply))
    }

    pub fn event(bytes: &[u8], key: &Key) -> Result<Self, Fault> {
        let Ok(Value::Object(mut fields)) = serde_json::from_slice(bytes) else {
            let text = String::from_utf8_lossy(bytes).into();
            return Err(Fault::in_reply("the reply is not a JSON object", text, key));
        };
        // llama.cpp's measurements of its own speed have no place in a recording.
        fields.remove("timings");
        let mut reply = Value::Object(fields);
        let choice = &reply["choices"][0];
        if !reply["error"].is_null()
            || !choice["error"].is_null()
            || choice["finish_reason"] == "error"
        {
            return Err(Fault::in_reply("the reply reports an error", reply, key));
        }
        key.redact_reply(&mut reply);
        Ok(Self(reply))
    }

    pub fn into_value(self) -> Value {
        self.0
    }

    pub fn has_choice(&self) -> bool {
        self.0["choices"][0].is_object()
    }

    pub fn finishes(&self) -> bool {
        self.0["choices"][0]["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty())
    }

    pub fn reported(&self) -> Option<Reported> {
        let usage = self.0.get("usage").filter(|usage| usage.is_object())?;
        Some(Reported {
            input_tokens: usage["prompt_tokens"].as_u64(),
            output_tokens: usage["completion_tokens"].as_u64(),
            // The upper end keeps every sum finite, and so fit to be written as JSON.
            cost_usd: usage["cost"].as_f64().filter(|cost| (0.0..1e9).contains(cost)),
        })
    }

    pub fn text(&self) -> Box<RawValue> {
        raw(&self.0)
    }

    /// A whole completion as the events of a stream, for a provider that does not stream.
    pub fn into_events(self) -> [Self; 2] {
        let Self(mut event) = self;
        event["object"] = "chat.completion.chunk".into();
        let mut usage = event.clone();
        usage["choices"] = json!([]);

        let choice = &mut event["choices"][0];
        let mut delta = choice["message"].take();
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
        for (index, call) in calls.filter_map(Value::as_object_mut).enumerate() {
            call.insert("index".to_owned(), index.into());
        }
        let reason = choice["finish_reason"].as_str().unwrap_or("stop");
        *choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
        event["usage"] = Value::Null;
        [Self(event), Self(usage)]
    }
}

impl Reported {
    /// The charge for one call. Output that was not counted costs all that was reserved for it.
    pub fn charge(self, reserved: u64, model: &Model) -> Usage {
        let input_tokens = self.input_tokens.unwrap_or(0);
        let output_tokens = self.output_tokens.unwrap_or(reserved);
        let priced = [(model.input_price, input_tokens), (model.output_price, output_tokens)]
            .into_iter()
            .filter_map(|(price, tokens)| Some(price? * tokens as f64 / 1e6))
            .reduce(|input, output| input + output);
        Usage { calls: 1, input_tokens, output_tokens, cost_usd: self.cost_usd.or(priced) }
    }
}

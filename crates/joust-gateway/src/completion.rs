//! Reads a provider's completion, or one event of its stream.

use joust_core::{Usage, text};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::fault::Fault;
use crate::json::raw;
use crate::key::Key;
use crate::price::{Demand, Tokens};
use crate::protocol::{Protocol, Reader};
use crate::purse::Bill;
use crate::tool_calls::ToolCalls;

/// JSON that reports no failure and does not hold the key.
pub struct Completion(Value);

/// What the provider says a call used. Any part may be missing.
#[derive(Clone, Copy, Default)]
pub struct ReportedUsage {
    pub input_tokens: Option<u64>,
    /// Of the input, at a lower price.
    pub cached_tokens: u64,
    /// Of the input, at a higher price.
    pub cache_write_tokens: u64,
    pub output_tokens: Option<u64>,
    /// Of the output.
    pub reasoning_tokens: u64,
    pub cost_usd: Option<f64>,
}

/// Reads the one reply to a request, whole or event by event, in the provider's protocol.
pub struct ReplyReader {
    reader: Reader,
    calls: ToolCalls,
    key: Key,
}

impl ReplyReader {
    pub fn new(protocol: Protocol, key: &Key) -> Self {
        Self { reader: protocol.reader(), calls: ToolCalls::default(), key: key.clone() }
    }

    /// A whole reply that need not hold a message.
    pub fn any(&mut self, bytes: &[u8]) -> Result<Completion, Fault> {
        let reply = self.reader.whole(object(bytes, &self.key)?);
        self.accept(reply)
    }

    pub fn whole(mut self, bytes: &[u8]) -> Result<Completion, Fault> {
        let Completion(reply) = self.any(bytes)?;
        if !reply["choices"][0]["message"].is_object() {
            return Err(Fault::in_reply("the reply holds no message", reply, &self.key));
        }
        Ok(Completion(reply))
    }

    /// `None` for one that adds nothing.
    pub fn event(&mut self, bytes: &[u8]) -> Result<Option<Completion>, Fault> {
        let event = self.reader.event(object(bytes, &self.key)?);
        event.map(|event| self.accept(event)).transpose()
    }

    fn accept(&mut self, mut reply: Value) -> Result<Completion, Fault> {
        let choice = &reply["choices"][0];
        if !reply["error"].is_null()
            || !choice["error"].is_null()
            || choice["finish_reason"] == "error"
        {
            return Err(Fault::reported(reply, &self.key));
        }
        self.key.redact_reply(&mut reply);
        self.calls.mend(&mut reply);
        Ok(Completion(reply))
    }
}

fn object(bytes: &[u8], key: &Key) -> Result<Value, Fault> {
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(&text::whole_characters(bytes))
    else {
        let text = String::from_utf8_lossy(bytes).into();
        return Err(Fault::in_reply("the reply is not a JSON object", text, key));
    };
    // llama.cpp's measurements of its own speed have no place in a recording.
    fields.remove("timings");
    Ok(fields.into())
}

impl Completion {
    /// One that the gateway wrote itself.
    pub fn own(reply: Value) -> Self {
        Self(reply)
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

    pub fn reported(&self) -> Option<ReportedUsage> {
        ReportedUsage::of(&self.0)
    }

    pub fn value(&self) -> &Value {
        &self.0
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

impl ReportedUsage {
    pub fn of(reply: &Value) -> Option<Self> {
        let usage = reply.get("usage").filter(|usage| usage.is_object())?;
        let input_tokens = usage["prompt_tokens"].as_u64();
        // Gemini and xAI count reasoning in the total alone.
        let beyond_input = usage["total_tokens"].as_u64().zip(input_tokens);
        let beyond_input = beyond_input.and_then(|(total, input)| total.checked_sub(input));
        // The upper end keeps every sum finite, and so fit to be written as JSON.
        let usd = |cost: &Value| cost.as_f64().filter(|cost| (0.0..1e9).contains(cost));
        // With the operator's own key at the host, OpenRouter's `cost` is only its fee.
        let at_host = usd(&usage["cost_details"]["upstream_inference_cost"]);
        let cost_usd = match usage["is_byok"] == true {
            true => at_host.map(|at_host| at_host + usd(&usage["cost"]).unwrap_or(0.0)),
            false => usd(&usage["cost"]),
        };
        let input = &usage["prompt_tokens_details"];
        // DeepSeek has a name of its own for the first, and LiteLLM for the second.
        let cached = input["cached_tokens"].as_u64().or(usage["prompt_cache_hit_tokens"].as_u64());
        let written =
            input["cache_write_tokens"].as_u64().or(usage["cache_creation_input_tokens"].as_u64());
        let cached_tokens = cached.min(input_tokens).unwrap_or(0);
        Some(Self {
            input_tokens,
            cached_tokens,
            cache_write_tokens: written
                .min(input_tokens.map(|all| all - cached_tokens))
                .unwrap_or(0),
            reasoning_tokens: usage["completion_tokens_details"]["reasoning_tokens"]
                .as_u64()
                .unwrap_or(0),
            output_tokens: usage["completion_tokens"].as_u64().max(beyond_input),
            cost_usd,
        })
    }

    pub fn uncached_tokens(self) -> u64 {
        self.input_tokens.unwrap_or(0) - self.cached_tokens - self.cache_write_tokens
    }

    /// The charge for one call. What was not counted costs all that it could.
    pub fn charge(self, demand: &Demand, reserved: u64) -> Usage {
        Usage {
            calls: 1,
            input_tokens: self.input_tokens.unwrap_or(0),
            output_tokens: self.output_tokens.unwrap_or(reserved),
            cost_usd: self.cost(demand),
        }
    }

    /// For a whole reply.
    pub fn pay(self, bill: Bill) {
        let Some(usd) = self.cost(bill.demand()) else { return bill.pay_unknown() };
        let used = self.tokens(bill.demand().usual());
        bill.pay(Tokens { input: (used.input - self.cached_tokens as f64).max(0.0), ..used }, usd);
    }

    fn cost(self, demand: &Demand) -> Option<f64> {
        let [read, written] = [self.cached_tokens, self.cache_write_tokens].map(|it| it as f64);
        let all = self.tokens(demand.most);
        let plain = Tokens { input: all.input - read - written, ..all };
        let cached = read * demand.cache.read + written * demand.cache.write;
        self.cost_usd.or_else(|| Some(demand.listed?.of(plain) + cached))
    }

    fn tokens(self, otherwise: Tokens) -> Tokens {
        Tokens {
            input: self.input_tokens.map_or(otherwise.input, |tokens| tokens as f64),
            output: self.output_tokens.map_or(otherwise.output, |tokens| tokens as f64),
        }
    }
}

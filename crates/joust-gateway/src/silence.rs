//! A model that gives valid, empty replies. What an agent scores on it, it knew beforehand.

use joust_core::Usage;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::account::Account;
use crate::budget::Reservation;
use crate::caller::Caller;
use crate::completion::Completion;
use crate::request::{Content, Request};
use crate::{Exchange, Reply, image};

#[derive(Default, Deserialize)]
#[serde(default)]
struct SilentRequest {
    model: String,
    response_format: Option<Format>,
}

#[derive(Deserialize)]
struct Format {
    r#type: String,
}

pub fn answer(account: &Account, caller: Caller, reservation: Reservation, request: &Request) {
    let stream = request.stream;
    let sent = reservation.applied_to(request);
    let completion = match request.content {
        Content::Chat(_) => empty(&sent),
        Content::Image { first_seed, .. } => image::blank(&sent, first_seed),
    };
    let reply = match stream {
        true => Reply::Events(completion.into_events().iter().map(Completion::text).collect()),
        false => Reply::Body(completion.text()),
    };
    let usage = Usage { calls: 1, ..Usage::default() };
    account.settle(
        reservation,
        Some(Exchange { request: sent, reply: reply.clone(), usage, retries: 0 }),
    );
    caller.repeat(&reply);
}

fn empty(request: &RawValue) -> Completion {
    let asked: SilentRequest = serde_json::from_str(request.get()).unwrap_or_default();
    let wants_json = asked.response_format.is_some_and(|format| format.r#type.starts_with("json"));
    let message = json!({"role": "assistant", "content": if wants_json { "{}" } else { "" }});
    Completion::own(json!({
        "id": "chatcmpl-0", "object": "chat.completion", "created": 0, "model": asked.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    }))
}

//! Answers calls from a recording.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use joust_core::{Digest, Error, Result};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Exchange;
use crate::account::Account;
use crate::budget::Reservation;
use crate::caller::Caller;
use crate::refusal::Refusal;
use crate::request::Request;

const FIX: &str = "point `model.replay` at a recording that joust wrote, or set `model.url`";

/// Exchanges by the content of their requests, each with its token cap.
pub struct Recording(HashMap<Digest, Vec<(u64, Exchange)>>);

/// One line's place in a recording.
pub struct Player {
    recording: Arc<Recording>,
    played: Mutex<HashMap<(Digest, u64), usize>>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs_err::read(path).map_err(|error| Error::input(error.to_string(), FIX))?;
        Self::parse(&text).map_err(|error| error.about(path.display()))
    }

    pub fn parse(text: &[u8]) -> Result<Self> {
        let mut exchanges: HashMap<_, Vec<_>> = HashMap::new();
        let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
        for (number, line) in lines.filter(|(_, line)| !line.trim_ascii().is_empty()) {
            let malformed =
                |why: &str| Error::input(format!("line {number} is not an exchange: {why}"), FIX);
            let exchange: Exchange = serde_json::from_slice(line).map_err(|error| {
                // serde's own line number is always 1 here.
                malformed(&error.to_string().replace(" at line 1 column ", " at column "))
            })?;
            let (content, cap) = identify(&exchange.request)
                .ok_or_else(|| malformed("its request has no `max_tokens`"))?;
            exchanges.entry(content).or_default().push((cap, exchange));
        }
        Ok(Self(exchanges))
    }

    /// A cap follows the budget, so one that differs still matches if neither would cut the reply.
    fn replies(&self, content: Digest, cap: u64) -> Vec<&Exchange> {
        let all = self.0.get(&content).map(Vec::as_slice).unwrap_or_default();
        let exact = all.iter().any(|(recorded, _)| *recorded == cap);
        let fits = |(recorded, exchange): &&(u64, Exchange)| match exact {
            true => *recorded == cap,
            false => exchange.usage.output_tokens < cap.min(*recorded),
        };
        all.iter().filter(fits).map(|(_, exchange)| exchange).collect()
    }
}

impl Player {
    pub fn new(recording: Arc<Recording>) -> Self {
        Self { recording, played: Mutex::default() }
    }

    pub fn answer(
        &self,
        account: &Account,
        caller: Caller,
        reservation: Reservation,
        request: &Request,
    ) {
        let request = reservation.applied_to(request);
        let Some(recorded) = self.next(&request) else {
            account.note_outage(Error::machine(
                "the recording has no reply to one of the agent's requests",
                "set `model.url` to a provider; a recording serves only the agents, problems and \
                 model settings that it was made with",
            ));
            account.settle(reservation, None);
            return caller.finish(Refusal::outage().into());
        };
        let reply = recorded.reply.clone();
        let usage = recorded.usage;
        account.settle(reservation, Some(Exchange { request, reply, usage, retries: 0 }));
        caller.repeat(&recorded.reply);
    }

    /// A repeated request gets the recorded replies in turn, and then the last one again.
    fn next(&self, request: &RawValue) -> Option<&Exchange> {
        let (content, cap) = identify(request)?;
        let replies = self.recording.replies(content, cap);
        let mut played = self.played.lock().expect("nothing panics under the lock");
        let turn = played.entry((content, cap)).or_default();
        *turn += 1;
        replies.get(*turn - 1).or(replies.last()).copied()
    }
}

/// A request's content, whatever its spacing and order of keys, and apart from that its cap.
fn identify(request: &RawValue) -> Option<(Digest, u64)> {
    let mut request: Value = serde_json::from_str(request.get()).ok()?;
    let is_image = ["prompt", "modalities"].iter().any(|field| request.get(field).is_some());
    let cap = if is_image { 0 } else { request.as_object_mut()?.remove("max_tokens")?.as_u64()? };
    request.sort_all_objects();
    Some((Digest::of_json(&request), cap))
}

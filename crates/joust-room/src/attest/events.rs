//! dstack's event log, which says what the guest booted.

use joust_core::Digest;
use ring::digest::{SHA384, digest};
use serde::{Deserialize, Serialize};

use super::Register;

const MOST_BYTES: usize = 1 << 20;
const RUNTIME_EVENT: u32 = 0x0800_0001;

/// Who gave the room its keys, and so could read them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyProvider {
    pub name: String,
    pub id: String,
}

#[derive(Serialize)]
pub struct Boot {
    pub compose_hash: Option<Digest>,
    pub key_provider: Option<KeyProvider>,
}

#[derive(Deserialize)]
struct Event {
    imr: u32,
    event: String,
    #[serde(with = "hex")]
    event_payload: Vec<u8>,
}

fn events(log: &str) -> Result<Vec<Event>, &'static str> {
    let events = (log.len() <= MOST_BYTES).then(|| serde_json::from_str::<Vec<Event>>(log).ok());
    let mut events = events.flatten().ok_or("the event log is missing, too large or malformed")?;
    events.retain(|event| event.imr == 3);
    Ok(events)
}

/// The log's own digests may be blank or false, so each is worked out again.
fn replay(events: &[Event]) -> Register {
    let extend = |register: Register, Event { event, event_payload, .. }: &Event| {
        let said = [&RUNTIME_EVENT.to_le_bytes(), event.as_bytes(), event_payload].join(&b':');
        let next = digest(&SHA384, &[&register.0, digest(&SHA384, &said).as_ref()].concat());
        Register(next.as_ref().try_into().expect("SHA-384 has 48 bytes"))
    };
    events.iter().fold(Register([0; 48]), extend)
}

impl Boot {
    pub fn of(log: &str, rtmr3: &Register) -> Result<Self, &'static str> {
        let events = events(log)?;
        if replay(&events) != *rtmr3 {
            return Err("the event log does not replay to the quote's RTMR3");
        }
        // Once the system is ready, the application can log what it likes.
        let ready = events.iter().position(|it| it.event == "system-ready");
        let boot = &events[..ready.ok_or("the event log does not reach `system-ready`")?];
        // With a colon in a name, the same digest could be read as another event.
        if boot.iter().any(|it| it.event.contains(':')) {
            return Err("the event log is ambiguous");
        }
        let payload = |name| boot.iter().find(|it| it.event == name).map(|it| &*it.event_payload);
        Ok(Self {
            compose_hash: payload("compose-hash").and_then(|it| it.try_into().ok()).map(Digest),
            key_provider: payload("key-provider").and_then(|it| serde_json::from_slice(it).ok()),
        })
    }
}

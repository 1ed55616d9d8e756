//! Where a room gets its sealing key and its quotes.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use joust_core::{Digest, Error, Result};
use reqwest::blocking::Client;
use reqwest::header::CONTENT_TYPE;
use ring::signature::Ed25519KeyPair;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Quote, development};

const PATIENCE: Duration = Duration::from_secs(60);
const MOST_REPLY_BYTES: u64 = 4 << 20;

pub enum Attester {
    /// dstack's guest agent.
    Guest(Client),
    /// Everything follows from one secret, which whoever runs the room can read.
    Development(Digest),
}

impl Attester {
    pub fn guest(socket: &Path) -> Result<Self> {
        let url = "http://localhost".parse().expect("it is an address");
        let client = joust_http::client::blocking(&url).unix_socket(socket).timeout(PATIENCE);
        client.build().map(Self::Guest).map_err(|_| failed("cannot be reached"))
    }

    pub fn is_attested(&self) -> bool {
        matches!(self, Self::Guest(_))
    }

    pub(crate) fn sealing_key(&self, path: &str) -> Result<Digest> {
        #[derive(Deserialize)]
        struct DerivedKey {
            key: Digest,
        }
        match self {
            Self::Guest(guest) => {
                let asked = json!({ "path": path, "purpose": "" });
                post(guest, "GetKey", &asked).map(|DerivedKey { key }| key)
            }
            Self::Development(secret) => Ok(Digest::of_json(&(secret, "sealing"))),
        }
    }

    pub(crate) fn quote(&self, report_data: &Digest) -> Result<Quote> {
        match self {
            Self::Guest(guest) => post(guest, "GetQuote", &json!({ "report_data": report_data })),
            Self::Development(secret) => {
                let seed = Digest::of_json(&(secret, "quotes"));
                let key = Ed25519KeyPair::from_seed_unchecked(&seed.0);
                Ok(development::quote(&key.expect("any 32 bytes are a seed"), report_data))
            }
        }
    }
}

/// No error quotes the reply, which may hold the key.
fn post<T: DeserializeOwned>(guest: &Client, method: &str, body: &Value) -> Result<T> {
    let request = guest.post(format!("http://localhost/{method}"));
    let sent = request.header(CONTENT_TYPE, "application/json").body(body.to_string()).send();
    let reply = sent.map_err(|_| failed("cannot be reached"))?;
    if !reply.status().is_success() {
        return Err(failed(&format!("answers {method} with status {}", reply.status().as_u16())));
    }
    serde_json::from_reader(std::io::BufReader::new(reply.take(MOST_REPLY_BYTES)))
        .map_err(|_| failed(&format!("gives a malformed answer to {method}")))
}

fn failed(how: &str) -> Error {
    Error::machine(
        format!("dstack's guest socket {how}"),
        "mount it, and name it with --guest; or pass --dev to try a room without hardware",
    )
}

//! One request, as the provider received it.

use std::collections::BTreeMap;
use std::io::BufRead;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Call {
    /// How many calls came before this one, controls included.
    pub index: usize,
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// `Null` if the body is not JSON.
    pub body: Value,
    /// The body as it was sent.
    pub text: String,
}

impl Call {
    /// The text of every message, joined by newlines.
    pub fn prompt(&self) -> String {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        let texts = messages.flat_map(|message| match &message["content"] {
            Value::Array(parts) => parts.iter().map(|part| &part["text"]).collect(),
            text => vec![text],
        });
        texts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
    }

    /// Whether this is the fixed request with which the gateway tests a provider.
    pub fn is_control(&self) -> bool {
        self.prompt() == "This is joust's control request. Reply with one word."
    }

    pub fn is_stream(&self) -> bool {
        self.body["stream"] == true
    }

    /// The next request on a connection, or `None` when the connection ends.
    pub fn read(reader: &mut impl BufRead) -> Option<Self> {
        let mut head = reader.lines().map_while(Result::ok);
        let path = head.next()?.split(' ').nth(1)?.to_owned();
        let headers: BTreeMap<_, _> = head
            .map_while(|line| {
                let (name, value) = line.split_once(':')?;
                Some((name.to_lowercase(), value.trim().to_owned()))
            })
            .collect();
        let length = headers.get("content-length").map_or(Some(0), |n| n.parse().ok())?;
        let mut bytes = vec![0; length];
        reader.read_exact(&mut bytes).ok()?;
        let text = String::from_utf8(bytes).ok()?;
        let body = serde_json::from_str(&text).unwrap_or_default();
        Some(Self { index: 0, path, headers, body, text })
    }
}

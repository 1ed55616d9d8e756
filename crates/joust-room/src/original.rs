//! The original's route, `POST /run`. Its callers hash what Python's `json` makes of a reply.

use joust_core::Digest;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::attest::Quote;
use crate::signing::Window;

pub const ROUTE: &str = "/run";
pub const MOST_REQUEST_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
pub struct Request {
    #[serde(flatten)]
    pub window: Window,
    pub project_key: String,
    pub bundle: String,
    pub bundle_sha256: Digest,
    #[serde(default)]
    pub sealed_key: String,
}

impl Request {
    /// The hash of all that the reply says, and the report data.
    pub fn hashes(&self, report: &Value, provenance: &Value) -> [Digest; 2] {
        let said = json!({ "report": report, "bundle_sha256": self.bundle_sha256, "provenance": provenance });
        let binding = Digest::of(canonical(&said));
        [
            binding,
            Digest::of([&self.window.nonce, self.project_key.as_bytes(), &binding.0].concat()),
        ]
    }

    pub fn reply<E>(
        &self,
        (report, provenance): (Value, Value),
        attest: impl FnOnce(&Digest) -> Result<Quote, E>,
    ) -> Result<String, E> {
        let [binding, report_data] = self.hashes(&report, &provenance);
        let Quote { quote, event_log } = attest(&report_data)?;
        Ok(canonical(&json!({
            "nonce": hex::encode(&self.window.nonce),
            "project_key": self.project_key,
            "answer_sha256": Digest::of(canonical(&report)),
            "report": report,
            "bundle_sha256": self.bundle_sha256,
            "provenance": provenance,
            "binding_sha256": binding,
            "report_data_sha256": report_data,
            "quote": hex::encode(quote),
            "event_log": event_log,
        })))
    }
}

/// As `json.dumps(value, sort_keys=True, separators=(",", ":"))`.
pub fn canonical(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(canonical)).join(","))
        }
        Value::Object(fields) => {
            let field =
                |(name, value): (&String, _)| format!("{}:{}", ascii(name), canonical(value));
            format!("{{{}}}", Vec::from_iter(fields.iter().map(field)).join(","))
        }
        Value::String(text) => ascii(text),
        Value::Number(number) if number.is_f64() => float(number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}

fn ascii(text: &str) -> String {
    let mut escaped = String::new();
    for unit in Value::from(text).to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}

/// Rust turns to an exponent where Python does, but writes it without a sign or padding.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>())) {
        Some((digits, Ok(power))) => format!("{digits}e{power:+03}"),
        _ => text,
    }
}

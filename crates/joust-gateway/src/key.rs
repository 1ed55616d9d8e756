//! A provider key: read once, sent only to the provider, and removed from all it sends back.

use std::{env, mem};

use axum::http::header::{AUTHORIZATION, HeaderName, HeaderValue};
use joust_core::{Error, Result};
use serde_json::Value;

use crate::Protocol;

/// Local servers take keys such as `none`. Removing so short a word would corrupt good replies.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone, Default)]
pub struct Key(Option<String>);

impl Key {
    pub(crate) fn read(variable: Option<&str>) -> Result<Self> {
        let Some(variable) = variable else { return Ok(Self(None)) };
        let key = env::var_os(variable).unwrap_or_default().to_string_lossy().trim().to_owned();
        if key.is_empty() {
            return Err(Error::input(
                format!("the variable {variable}, which `model.key_env` names, is unset or empty"),
                format!("export the provider's key as {variable}"),
            ));
        }
        Self::of(&key).ok_or_else(|| {
            Error::input(
                format!("the key in {variable} holds a space, a line break or a non-ASCII letter"),
                format!("set {variable} to the key alone"),
            )
        })
    }

    /// `None` if no header could carry it.
    pub fn of(key: &str) -> Option<Self> {
        let fits = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
        fits.then(|| Self(Some(key.to_owned())))
    }

    pub(crate) fn header(&self, protocol: Protocol) -> Option<(HeaderName, HeaderValue)> {
        let key = self.0.as_ref()?;
        let (name, value) = match protocol {
            Protocol::Messages => (HeaderName::from_static("x-api-key"), key.clone()),
            Protocol::Chat | Protocol::Responses => (AUTHORIZATION, format!("Bearer {key}")),
        };
        let mut value = HeaderValue::try_from(value).expect("the key is printable ASCII");
        value.set_sensitive(true);
        Some((name, value))
    }

    /// Works on parsed JSON, so that no way of escaping the key hides it.
    pub(crate) fn redact_error(&self, error: &mut Value) {
        if let Some(key) = &self.0 {
            redact(error, key);
        }
    }

    pub(crate) fn redact_reply(&self, reply: &mut Value) {
        if let Some(key) = self.0.as_ref().filter(|key| key.len() >= SHORTEST_SECRET) {
            redact(reply, key);
        }
    }
}

fn redact(value: &mut Value, key: &str) {
    const MARK: &str = "[redacted]";
    match value {
        Value::String(text) if text.contains(key) => *text = text.replace(key, MARK),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, key)),
        Value::Object(fields) => {
            if key.len() >= SHORTEST_SECRET && fields.keys().any(|name| name.contains(key)) {
                let old = mem::take(fields).into_iter();
                *fields = old.map(|(name, value)| (name.replace(key, MARK), value)).collect();
            }
            fields.values_mut().for_each(|value| redact(value, key));
        }
        _ => {}
    }
}

//! A lane's `[room]` table.

use std::path::Path;

use joust_core::{Digest, Error, RelPath, Result};
use joust_gateway::Model;
use reqwest::Url;
use serde::Deserialize;

use crate::attest::{Collateral, KeyProvider, OsImage, Policy, TcbStatus};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Required. The room's address: https, or http on loopback.
    pub url: Option<String>,
    /// The environment variable with the secret that signs requests, in the arena and in the room.
    pub secret_env: String,
    /// Whether contestants pay. With `false`, the operator pays and the room only attests.
    pub sealed_keys: bool,
    /// The provider's name in a sealed key. By default it follows from `model.url`, such as
    /// `openrouter` for `openrouter.ai`.
    provider: Option<String>,
    /// A file in the arena with Intel's certificates and TCB data for the room's platform.
    collateral: Option<RelPath>,
    /// The approved operating system images, each as `{ mrtd, rtmr0, rtmr1, rtmr2 }`.
    os_images: Vec<OsImage>,
    /// The approved hashes of dstack's `app-compose.json`.
    compose_hashes: Vec<Digest>,
    /// The `{ name, id }` of whoever derives the room's keys, and so could read them.
    key_provider: Option<KeyProvider>,
    /// Intel's verdicts on the platform that the lane accepts. The default is `["UpToDate",
    /// "SWHardeningNeeded"]`.
    tcb_statuses: Vec<TcbStatus>,
    /// Whether to take results from `room serve --dev`.
    allow_unattested: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            url: None,
            secret_env: "JOUST_ROOM_SECRET".to_owned(),
            sealed_keys: true,
            provider: None,
            collateral: None,
            os_images: Vec::new(),
            compose_hashes: Vec::new(),
            key_provider: None,
            tcb_statuses: vec![TcbStatus::UpToDate, TcbStatus::SWHardeningNeeded],
            allow_unattested: false,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let is_name = |name: &str| {
            name.len() <= 64
                && name.starts_with(|first: char| first.is_ascii_lowercase())
                && name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
        };
        if !self.provider.as_deref().is_none_or(is_name) {
            return Err(Error::input(
                "`room.provider` is not a provider's name",
                "write it in lower case, as \"openrouter\"",
            ));
        }
        self.url.iter().try_for_each(|_| self.address().map(drop))
    }

    /// Problems and answers cross this connection, so it is private unless it stays on the machine.
    pub(crate) fn address(&self) -> Result<Url> {
        let none = || {
            Error::input(
                "the lane runs its trials in a room, and has no `room.url`",
                "start one with `joust room serve`, and give its address; or remove the lane's `room`, and pay for trials yourself",
            )
        };
        let url = Url::parse(&format!(
            "{}/",
            self.url.as_ref().ok_or_else(none)?.trim().trim_end_matches('/')
        ));
        let is_bare = |url: &Url| {
            url.username().is_empty() && url.password().is_none() && url.query().is_none()
        };
        url.ok().filter(|url| joust_gateway::is_private(url) && is_bare(url)).ok_or_else(|| {
            Error::input(
                "`room.url` is not a plain https address",
                "write it as https://host; http is only for 127.0.0.1",
            )
        })
    }

    /// Unless it is set, the name in the model's address: `openrouter` for `openrouter.ai`.
    pub fn provider(&self, model: &Model) -> String {
        let named = || {
            let url = Url::parse(model.url.as_ref()?).ok()?;
            url.domain()?.rsplit('.').nth(1).map(str::to_owned)
        };
        self.provider.clone().or_else(named).unwrap_or_else(|| "local".to_owned())
    }

    pub fn policy(&self) -> Policy {
        let Self {
            os_images, compose_hashes, key_provider, tcb_statuses, allow_unattested, ..
        } = self.clone();
        Policy { os_images, compose_hashes, key_provider, tcb_statuses, allow_unattested }
    }

    pub fn collateral(&self, arena: &Path) -> Result<Option<Collateral>> {
        self.collateral.as_ref().map(|file| Collateral::read(&arena.join(file))).transpose()
    }
}

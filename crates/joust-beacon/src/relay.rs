//! A lane's beacon, and the HTTP relay that serves it. The relay need not be trusted.

use std::io::Read;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use joust_core::settings::in_range;
use joust_core::{Error, Result};
use reqwest::Url;
use serde::Deserialize;

use crate::{BeaconRound, Chain, Pulse};

/// A relay answers 425 or 404 until it has heard of a round.
const TRIES: u32 = 5;
const MOST_BYTES: u64 = 4096;

/// The `beacon` table of a lane.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Beacon {
    /// A drand relay. It is not trusted, since joust checks each signature.
    url: String,
    /// How long onlookers have to see the lock before its randomness is released.
    delay_seconds: u32,
    /// Another chain than quicknet, as `{ hash, public_key, genesis_time, period }`. Its scheme
    /// must be `bls-unchained-g1-rfc9380`.
    chain: Chain,
}

impl Default for Beacon {
    fn default() -> Self {
        Self { url: "https://api.drand.sh".to_owned(), delay_seconds: 60, chain: Chain::quicknet() }
    }
}

impl Beacon {
    pub fn check(&self) -> Result<()> {
        in_range("beacon.delay_seconds", self.delay_seconds, 1..=86_400)?;
        if !Url::parse(&self.url).is_ok_and(|url| ["http", "https"].contains(&url.scheme())) {
            return Err(Error::input(
                "`beacon.url` is not an http or https URL",
                "give a drand relay, such as https://api.drand.sh",
            ));
        }
        self.chain.check()
    }

    pub fn name_round(&self, locked_at: Timestamp) -> BeaconRound {
        let round = self.chain.round_after(locked_at.as_second() + i64::from(self.delay_seconds));
        BeaconRound { chain: self.chain.clone(), round }
    }

    /// Waits for the round's release.
    pub fn fetch(&self, awaited: &BeaconRound) -> Result<Pulse> {
        let wait = awaited.released_at().duration_since(Timestamp::now());
        thread::sleep(wait.try_into().unwrap_or_default());
        let mut pulse = self.ask(awaited);
        for tried in 1..TRIES {
            if pulse.is_err() {
                thread::sleep(Duration::from_millis(100 << tried));
                pulse = self.ask(awaited);
            }
        }
        pulse.map_err(|why| {
            let fix = "check the network and this machine's clock, or point `beacon.url` at another relay";
            Error::machine(format!("the beacon's round {} cannot be had: {why}", awaited.round), fix)
        })
    }

    fn ask(&self, awaited: &BeaconRound) -> Result<Pulse, String> {
        let url = format!(
            "{}/{}/public/{}",
            self.url.trim_end_matches('/'),
            awaited.chain.hash,
            awaited.round
        );
        let reply = joust_http::client::download(&url, Duration::from_secs(15))?;
        let pulse = serde_json::from_reader(reply.take(MOST_BYTES))
            .map_err(|_| "the reply holds no signature")?;
        Some(pulse)
            .filter(|pulse| awaited.is_signed(pulse))
            .ok_or_else(|| "the chain did not sign the reply".to_owned())
    }
}

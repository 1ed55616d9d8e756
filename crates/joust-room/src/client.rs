//! Asks a room, and believes only what the lane's policy lets it.

use std::path::Path;
use std::time::Duration;

use joust_core::{Bundle, Digest, Error, Result, capped, text};
use joust_gateway::Share;
use reqwest::Url;
use reqwest::blocking::RequestBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::attest::{Collateral, Policy, Quote};
use crate::labels::Labels;
use crate::signing::Window;
use crate::wire::{Base64, PublicKeyReply, Reply, Request, Ticket};
use crate::{Artifacts, Details, Secret, Settings, Statement, Subject, archive, wire};

const REQUEST_SECONDS: i64 = 600;
const SHORT_PATIENCE: Duration = Duration::from_secs(30);
/// Beyond a trial's own time: it may wait its turn, for its environment, and out a provider's faults.
const SLACK: Duration = Duration::from_secs(3600);

pub struct Client {
    http: reqwest::blocking::Client,
    url: Url,
    pub labels: &'static Labels,
    pub policy: Policy,
    pub collateral: Option<Collateral>,
}

/// A reply that has passed all six checks.
pub struct VerifiedReply {
    pub statement: Statement,
    pub details: Details,
    pub artifacts: Artifacts,
    pub rest: Option<Share>,
    pub quote: Quote,
    pub is_attested: bool,
    /// Unix time.
    pub checked_at: i64,
}

impl Client {
    pub fn new(settings: &Settings, arena: &Path, labels: &'static Labels) -> Result<Self> {
        let url = settings.address()?;
        let mut http = joust_http::client::blocking(&url)
            .connect_timeout(SHORT_PATIENCE)
            .tcp_keepalive(SHORT_PATIENCE);
        if url.scheme() == "http" {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| {
            Error::machine(
                format!("cannot set up connections to the room: {error}"),
                "install the system's CA certificates",
            )
        })?;
        Ok(Self {
            http,
            url,
            labels,
            policy: settings.policy(),
            collateral: settings.collateral(arena)?,
        })
    }

    /// The key to seal to, and whether hardware attests it.
    pub fn public_key(&self) -> Result<(Vec<u8>, bool)> {
        let asking = self.http.get(self.route("/pubkey")).timeout(SHORT_PATIENCE);
        let PublicKeyReply { pubkey, quote } = self.ask(asking, 4 << 20)?;
        let is_attested =
            self.check(&quote, crate::now(), &self.labels.pubkey_report_data(&pubkey))?;
        Ok((pubkey, is_attested))
    }

    pub fn solve(
        &self,
        secret: &Secret,
        subject: Subject,
        (problem, bundle): (Vec<u8>, &Bundle),
        (sealed_key, share): (Option<String>, Option<Share>),
    ) -> Result<VerifiedReply> {
        let nonce = crate::random();
        let issued_at = crate::now();
        let asked = Digest::of(&problem);
        // A call that the agent leaves behind may take its whole time again.
        let patience = 2 * Duration::from_secs(subject.limits.seconds.into()) + SLACK;
        let problem = Base64(problem);
        let bundle = archive::pack(bundle);
        let request = Request { subject, problem, bundle, sealed_key, share };
        let body = serde_json::to_vec(&request).expect("it serialises");
        let window =
            Window { nonce: nonce.0.into(), issued_at, expires_at: issued_at + REQUEST_SECONDS };
        let ticket = serde_json::to_string(&Ticket { window, body_sha256: Digest::of(&body) });
        let ticket = ticket.expect("it serialises");
        let asking = self.http.post(self.route(wire::ROUTE)).timeout(patience).body(body);
        let asking = asking
            .header(self.labels.signature_header, secret.sign(ticket.as_bytes()))
            .header(wire::TICKET, ticket);
        let Reply { ending, details, artifacts, rest, quote } =
            self.ask(asking, wire::MOST_REPLY_BYTES)?;

        // What was asked is taken from the request, and never from the reply.
        let details = Details { problem: asked, ..details };
        let statement =
            Statement { nonce, subject: request.subject, ending, details: details.digest() };
        let checked_at = crate::now();
        let is_attested = self.check(&quote, checked_at, &statement.report_data())?;
        details.check_artifacts(&artifacts).map_err(|why| self.distrusted(why))?;
        Ok(VerifiedReply { statement, details, artifacts, rest, quote, is_attested, checked_at })
    }

    fn route(&self, route: &str) -> Url {
        self.url.join(route.trim_start_matches('/')).expect("a plain path joins an http URL")
    }

    fn check(&self, quote: &Quote, at: i64, report_data: &Digest) -> Result<bool> {
        let checked = self.policy.check(quote, (self.collateral.as_ref(), at), report_data);
        checked.map_err(|why| self.distrusted(&why))
    }

    fn distrusted(&self, why: &str) -> Error {
        Error::machine(
            format!("the room at {} fails its attestation: {why}", self.url),
            "compare the room with the lane's `room` table; `joust room check-quote` shows what a quote says",
        )
    }

    fn ask<T: DeserializeOwned>(&self, request: RequestBuilder, most: u64) -> Result<T> {
        #[derive(Deserialize)]
        struct ErrorReply {
            error: String,
        }
        let failed =
            |how: &str, fix| Error::machine(format!("the room at {} {how}", self.url), fix);
        let lost = |how| failed(how, "check `room.url`, and that the room is up");
        let reply = request.send().map_err(|error| {
            lost(if error.is_timeout() { "did not answer in time" } else { "cannot be reached" })
        })?;
        let status = reply.status().as_u16();

        let body = capped::read(reply, 0, most, "")
            .map_err(|_| lost("broke off its reply, or gave one that is too large"))?;
        if status == 200 {
            return serde_json::from_slice(&body)
                .map_err(|_| lost("gave a reply that is malformed"));
        }
        let said =
            serde_json::from_slice(&body).map(|ErrorReply { error }| error).unwrap_or_default();
        let fix = match status {
            401 | 503 => "give the arena and the room the same secret",
            400 => "give the room the same lane, and the same release of joust, as the arena",
            _ => "see the room's log",
        };
        Err(failed(&format!("answered {status}: {}", text::one_line(&said, 300)), fix))
    }
}

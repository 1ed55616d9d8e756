//! `joust room`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use joust_core::{Error, Result, text};
use joust_engine::{Arena, Progress, random, room::Host};
use joust_room::{
    Secret,
    attest::{Attester, Boot, Claims, Collateral, Quote},
};
use serde_json::json;

use super::serve::listen;
use crate::{
    Exit,
    app::App,
    cli::{Global, Jobs},
    output::{self, say},
    progress::Bars,
};

#[derive(Subcommand)]
pub enum Room {
    /// Run trials with contestants' sealed keys
    Serve(Serve),
    /// Check one TDX quote, and show what it measures
    CheckQuote(CheckQuote),
}

#[derive(Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// dstack's guest socket
    #[arg(
        long,
        value_name = "PATH",
        env = "DSTACK_SIMULATOR_ENDPOINT",
        default_value = "/var/run/dstack.sock"
    )]
    guest: PathBuf,
    /// Sign with a software key, and need no hardware. Every result is marked unattested
    #[arg(long)]
    dev: bool,
    /// As root: open the guest socket, then become this user, so that install scripts cannot reach it
    #[arg(long, value_name = "UID")]
    user: Option<u32>,
    #[command(flatten)]
    jobs: Jobs,
}

#[derive(Args)]
pub struct CheckQuote {
    /// Its bytes, their hex, or JSON with `quote` and `event_log`, as /pubkey gives
    quote: PathBuf,
    /// Intel's certificates and TCB data for its platform
    #[arg(long, value_name = "FILE")]
    collateral: PathBuf,
    /// Check as of this time [default: now]
    #[arg(long, value_name = "UNIX_TIME")]
    at: Option<i64>,
    /// Also hold it to the lane's TCB statuses, OS images, compose hashes and key provider
    #[arg(long)]
    approved: bool,
}

impl Room {
    pub fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Serve(serve) => serve.run(global),
            Self::CheckQuote(check) => check.run(global),
        }
    }
}

impl Serve {
    fn run(self, global: &Global) -> Result<Exit> {
        let guest = match self.user {
            Some(user) => joust_sandbox::step_down(user, (!self.dev).then_some(&*self.guest))?,
            None => None,
        };
        // The room lasts as long as the process, and so must the arena.
        let app = &*Box::leak(Box::new(App::open_all(global)?));
        let attester = match self.dev {
            true => Attester::Development(app.arena.ledger.secret("development room", random()?)?),
            false => Attester::guest(guest.as_ref().unwrap_or(&self.guest))?,
        };
        let variable = app.lane().config().room.clone().unwrap_or_default().secret_env;
        let secret = Secret::read(&variable)
            .inspect_err(|error| Bars.warn(&format!("no trial can run: {}", error.with_fix())));
        let host = Box::new(Host::new(&app.lanes(), app.sandbox()?, &Bars)?);
        let nonces = Arena::private(&app.arena.root)?.join("nonces");
        let room = joust_room::Room::new(attester, secret.ok(), nonces, host)?;
        let listener = listen(&self.host, self.port)?;
        let url = format!("http://{}", listener.local_addr()?);
        match (global.json, self.dev) {
            (true, _) => output::line(&json!({ "url": url, "attested": !self.dev }).to_string()),
            (_, true) => {
                say!("The room is at {url}. It is unattested: whoever runs it can read every key.")
            }
            _ => say!("The room is at {url}."),
        }
        match room.serve(listener, self.jobs.count())? {}
    }
}

impl CheckQuote {
    fn run(self, global: &Global) -> Result<Exit> {
        let (quote, collateral) = (Quote::read(&self.quote)?, Collateral::read(&self.collateral)?);
        let verified = match quote.is_unattested() {
            true => Err("it is a development quote, which is unattested".to_owned()),
            false => {
                quote.verify(&collateral, self.at.unwrap_or(jiff::Timestamp::now().as_second()))
            }
        };
        let claims = quote.claims().ok();
        let logged = claims.as_ref().filter(|_| !quote.event_log.is_empty());
        let boot = logged.map(|claims| Boot::of(&quote.event_log, &claims.rtmr3));
        let mut failure = verified
            .clone()
            .err()
            .or(boot.as_ref().and_then(|boot| Some(boot.as_ref().err()?.to_string())));
        if let (true, None, Ok((claims, status))) = (self.approved, &failure, &verified) {
            let app = App::open(global)?;
            let none = || app.lane().about(Error::input("it has no room", "leave out --approved"));
            let policy = app.lane().config().room.as_ref().ok_or_else(none)?.policy();
            failure = policy.admits(claims, status, &quote.event_log).err();
        }
        let (status, replays) =
            (verified.ok().map(|(_, status)| status), boot.as_ref().map(Result::is_ok));
        let boot = boot.and_then(Result::ok);
        let compose_hash = boot
            .as_ref()
            .and_then(|boot| boot.compose_hash)
            .or(claims.as_ref().and_then(Claims::compose_hash));
        let key_provider = boot.and_then(|boot| boot.key_provider);
        if global.json {
            output::json(&json!({
                "valid": failure.is_none(),
                "tcb_status": status,
                "reason": failure,
                "claims": claims,
                "event_log_replays": replays,
                "compose_hash": compose_hash,
                "key_provider": key_provider,
            }));
            return Ok(Exit::check(failure.is_none()));
        }
        if let Some(why) = failure {
            say!("Not valid: {why}.");
            return Ok(Exit::CheckFailed);
        }
        say!(
            "Valid, with TCB status {}. To approve this room, its lane's `room` needs:\n",
            status.unwrap_or_default()
        );
        let lines = [
            ("os_images", claims.map(|claims| toml::Value::try_from([claims.os_image]))),
            ("compose_hashes", compose_hash.map(|hash| toml::Value::try_from([hash]))),
            ("key_provider", key_provider.map(toml::Value::try_from)),
        ];
        for (key, value) in lines {
            match value.and_then(Result::ok) {
                Some(value) => say!("{key} = {}", text::printable(&value.to_string())),
                None => say!("# {key}: give the quote with its event log, as /pubkey does"),
            }
        }
        Ok(Exit::Done)
    }
}

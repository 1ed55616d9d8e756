//! `joust room`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use joust_core::{Error, Result, text};
use joust_engine::remote::Host;
use joust_engine::{Arena, Progress, random};
use joust_room::Secret;
use joust_room::attest::{Attester, Collateral, Inspection, Policy, Quote};
use serde::Serialize;

use super::serve::listen;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Jobs};
use crate::output;
use crate::output::say;
use crate::packs::EXTENSIONS;
use crate::progress::Bars;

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

#[derive(Serialize)]
struct RoomAddress {
    url: String,
    attested: bool,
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
        let app = App::open_all(global)?;
        let attester = match self.dev {
            true => Attester::Development(app.arena.ledger.secret("development room", random()?)?),
            false => Attester::guest(guest.as_ref().unwrap_or(&self.guest))?,
        };
        let variable = app.lane().config().room.clone().unwrap_or_default().secret_env;
        let secret = Secret::read(&variable)
            .inspect_err(|error| Bars.warn(&format!("no trial can run: {}", error.with_fix())));
        let host = Box::new(Host::new(&app.lanes, app.arena.sandbox()?, &Bars)?);
        let nonces = Arena::private(&app.arena.root)?.join("nonces");
        let room =
            joust_room::Room::new(EXTENSIONS.room_labels, attester, secret.ok(), nonces, host)?;
        let listener = listen(&self.host, self.port)?;
        let url = format!("http://{}", listener.local_addr()?);
        match (global.json, self.dev) {
            (true, _) => output::json_line(&RoomAddress { url, attested: !self.dev }),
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
        let quote = Quote::read(&self.quote)?;
        let collateral = Collateral::read(&self.collateral)?;
        let policy = self.approved.then(|| policy(global)).transpose()?;
        let at = self.at.unwrap_or(jiff::Timestamp::now().as_second());
        let inspection = Inspection::of(&quote, &collateral, at, policy.as_ref());
        if global.json {
            output::json(&inspection);
            return Ok(Exit::check(inspection.valid));
        }
        let Inspection { reason, tcb_status, claims, compose_hash, key_provider, .. } = inspection;
        if let Some(why) = reason {
            say!("Not valid: {why}.");
            return Ok(Exit::CheckFailed);
        }
        say!(
            "Valid, with TCB status {}. To approve this room, its lane's `room` needs:\n",
            tcb_status.unwrap_or_default()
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

fn policy(global: &Global) -> Result<Policy> {
    let app = App::open(global)?;
    let none = || app.lane().about(Error::input("it has no room", "leave out --approved"));
    Ok(app.lane().config().room.as_ref().ok_or_else(none)?.policy())
}

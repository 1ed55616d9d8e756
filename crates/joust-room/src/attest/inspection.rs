//! All that one quote shows, for an operator who decides whether to approve its room.

use joust_core::Digest;
use serde::Serialize;

use super::events::{Boot, KeyProvider};
use super::policy::Policy;
use super::quote::{Claims, Collateral, Quote};

#[derive(Serialize)]
pub struct Inspection {
    pub valid: bool,
    pub tcb_status: Option<String>,
    /// Why it is not valid.
    pub reason: Option<String>,
    pub claims: Option<Claims>,
    /// `None` if the quote came without one.
    pub event_log_replays: Option<bool>,
    pub compose_hash: Option<Digest>,
    pub key_provider: Option<KeyProvider>,
}

impl Inspection {
    /// `at` is a Unix time. With a `policy`, the quote must meet that too.
    pub fn of(quote: &Quote, collateral: &Collateral, at: i64, policy: Option<&Policy>) -> Self {
        let verified = match quote.is_unattested() {
            true => Err("it is a development quote, which is unattested".to_owned()),
            false => quote.verify(collateral, at),
        };
        let claims = quote.claims().ok();
        let logged = claims.as_ref().filter(|_| !quote.event_log.is_empty());
        let boot = logged.map(|claims| Boot::of(&quote.event_log, &claims.rtmr3));
        let reason = match (&verified, &boot) {
            (Err(why), _) => Some(why.clone()),
            (_, Some(Err(why))) => Some(why.to_string()),
            (Ok((claims, status)), _) => {
                policy.and_then(|policy| policy.admits(claims, status, &quote.event_log).err())
            }
        };
        let event_log_replays = boot.as_ref().map(Result::is_ok);
        let boot = boot.and_then(Result::ok);
        let logged_hash = boot.as_ref().and_then(|boot| boot.compose_hash);
        Self {
            valid: reason.is_none(),
            tcb_status: verified.ok().map(|(_, status)| status),
            reason,
            event_log_replays,
            compose_hash: logged_hash.or(claims.as_ref().and_then(Claims::compose_hash)),
            key_provider: boot.and_then(|boot| boot.key_provider),
            claims,
        }
    }
}

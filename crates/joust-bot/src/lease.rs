//! Keeps a second bot on another machine from acting too. The lease is a ref in the repository,
//! which git moves only from the value that was seen.

use std::sync::{Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use joust_core::{Digest, Error, Result};
use joust_engine::arena::files;
use serde::{Deserialize, Serialize};

use crate::Remote;

const NAME: &str = "refs/joust/lease";
const TERM: SignedDuration = SignedDuration::from_mins(10);
pub const RENEW_EVERY: std::time::Duration = std::time::Duration::from_secs(180);

#[derive(Serialize, Deserialize)]
struct Terms {
    holder: Digest,
    until: Timestamp,
}

#[derive(Default)]
pub struct Lease(Mutex<Option<Timestamp>>);

impl Lease {
    /// Takes it or renews it, unless over half of its term is left.
    pub fn hold(&self, remote: &Remote) -> Result<()> {
        let mut until = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if until.is_none_or(|until| until < Timestamp::now() + TERM / 2) {
            *until = Some(set(remote, Timestamp::now() + TERM)?);
        }
        Ok(())
    }

    pub fn is_held(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    /// If this fails, it runs out by itself.
    pub fn release(&self, remote: &Remote) {
        if self.0.lock().unwrap_or_else(PoisonError::into_inner).take().is_some() {
            let _ = set(remote, Timestamp::UNIX_EPOCH);
        }
    }
}

fn set(remote: &Remote, until: Timestamp) -> Result<Timestamp> {
    // The same after a restart, so that a bot that was killed need not wait for itself.
    let holder = Digest::of_json(&(
        rustix::system::uname().nodename().to_bytes(),
        remote.root.as_os_str().as_encoded_bytes(),
    ));
    let seen = remote
        .look(NAME)?
        .map(|at| if remote.has(&at) { Ok(at) } else { remote.fetch(NAME) })
        .transpose()?;
    let said = seen.as_ref().map(|at| remote.run(&["log", "-1", "--format=%B", at])).transpose()?;
    let theirs = said.and_then(|said| serde_json::from_str::<Terms>(&said).ok());
    if let Some(Terms { until, .. }) =
        theirs.filter(|terms| terms.holder != holder && terms.until > Timestamp::now())
    {
        let fix =
            format!("stop that one; if it is gone, wait until {}", until.strftime("%H:%M UTC"));
        return Err(Error::machine(
            format!(
                "another bot is running {}, from another folder or machine",
                remote.arena_repo.repo
            ),
            fix,
        ));
    }
    let commit = remote.line(
        &["commit-tree", &remote.line(&["mktree"], b"")?],
        &files::json(&Terms { holder, until }),
    )?;
    remote.swap(NAME, seen.as_deref(), &commit).map(|()| until)
}

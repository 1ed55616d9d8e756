//! What every kind of `solve` does, and prints.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use joust_client::borrow::Provenance;
use joust_client::solve::KingSession;
use joust_core::lifecycle::King;
use joust_core::{LaneName, Result, Usage, text};
use joust_engine::Progress;
use joust_gateway::Pin;
use joust_pack::{Attempt, Cache, Pack, SolveOutput};
use joust_sandbox::Sandbox;
use serde::Serialize;

use crate::commands::king;
use crate::progress::Bars;
use crate::{app, progress};

/// The fields that every result has.
#[derive(Serialize)]
pub struct Work<'a, T> {
    verified: bool,
    lane: &'a LaneName,
    king: &'a King,
    provenance: &'a Provenance,
    model: Pin,
    answer: Option<T>,
    reason: Option<&'a String>,
    usage: &'a Usage,
}

impl<'a, T> Work<'a, T> {
    pub fn new(session: &'a KingSession, answer: Result<T, &'a String>, usage: &'a Usage) -> Self {
        Self {
            verified: true,
            lane: &session.terms.lane,
            king: &session.borrowed.king,
            provenance: &session.borrowed.provenance,
            model: session.model.pin(),
            reason: answer.as_ref().err().copied(),
            answer: answer.ok(),
            usage,
        }
    }
}

/// The king's pack, which is known to be a `P`, and its sandbox.
pub fn open<P: Pack>(session: &KingSession, folder: &Path) -> Result<(Arc<P>, Sandbox)> {
    let (pack, sandbox) = session.open(Cache::open(&app::cache_folder()?)?, folder)?;
    let pack: Arc<dyn Any + Send + Sync> = pack;
    Ok((pack.downcast().expect("the job fits the pack"), sandbox))
}

pub fn prepare(session: &KingSession, pack: &dyn Pack, sandbox: &Sandbox) -> Result<()> {
    announce(session);
    Bars.begin("Preparing", 0);
    pack.prepare_agents(sandbox).map(drop)
}

pub fn attempt(
    session: &KingSession,
    solve: impl FnOnce(&Attempt) -> Result<SolveOutput>,
) -> Result<(SolveOutput, Usage)> {
    Bars.begin("The king is at work", 0);
    session.attempt(solve).inspect(|_| Bars.end())
}

/// On standard error, like all but the answer.
fn announce(session: &KingSession) {
    let KingSession { terms, borrowed, model, .. } = session;
    let limits = session.limits();
    progress::clear();
    eprintln!("{}", king::introduce(&terms.lane, borrowed));
    eprintln!(
        "It may make {} to `{}` at {}, for {} output tokens, in {} s.",
        text::count(limits.calls as usize, "call"),
        text::one_line(&model.name, 200),
        model.pin().provider,
        limits.output_tokens,
        limits.seconds
    );
    if let Some(image) = &model.image {
        let images = text::count(image.generations as usize, "image");
        eprintln!("It may make {images} with `{}`.", text::one_line(&image.name, 200));
    }
    if terms.is_capped && *limits == terms.limits {
        Bars.warn("the arena's limits are higher; raise yours as in `--config lanes.main.limits.calls=200`");
    }
}

//! Sealed keys. One belongs to an open entry, and never to a stored bundle, so no king has one.

use joust_core::lifecycle::State;
use joust_core::{Author, Bundle, Check, Digest, Files, Finding, RelPath, Result};
use serde::{Deserialize, Serialize};

use crate::arena::lane::Lane;

/// The sealed key, and any file that it is bound to but the bundle's hash leaves out.
#[derive(Serialize, Deserialize)]
struct SealedFiles {
    author: Author,
    bundle: Digest,
    files: Files,
}

pub(crate) fn contestants_pay(lane: &Lane) -> bool {
    lane.config().room.as_ref().is_some_and(|room| room.sealed_keys)
}

pub(crate) fn check(
    lane: &Lane,
    bundle: &Bundle,
    author: Option<&Author>,
    state: &State,
) -> Option<Finding> {
    let hash = contestants_pay(lane).then(|| bundle.without_sealed_key().hash())?;
    let mut open = state.entries.iter().filter(|listed| listed.status.is_open());
    let fix = "run `joust seal FOLDER` after your last edit, and enter that folder";
    let found = match bundle.is_well_sealed() {
        None => Check::SealedKey
            .finds("it is missing, and here contestants pay for their own model calls", fix),
        Some(false) => Check::SealedKey.finds("it is not a sealed key", fix),
        // A round runs a bundle once, so one key would pay, and fail, for both.
        Some(true) => open
            .find(|it| {
                it.entry.bundle == hash && author.is_some_and(|own| !own.is(&it.entry.author))
            })
            .map(|it| {
                Check::SealedKey.finds(
                    format!("{} has the same files", it.entry.entry),
                    "enter an agent of your own",
                )
            })?,
    };
    Some(found.in_file(&RelPath::known(Bundle::SEALED_KEY)))
}

fn key_note(lane: &Lane, author: &Author, bundle: &Digest) -> String {
    format!("sealed {} {} {bundle}", lane.name, author.key())
}

/// Before the entry is made, so that no kill leaves it without its key.
pub(crate) fn keep(lane: &Lane, author: &Author, given: &Bundle) -> Result<()> {
    if !contestants_pay(lane) || given.is_well_sealed() != Some(true) {
        return Ok(());
    }
    let kept = given.without_sealed_key();
    let mut files = given.files.clone();
    files.retain(|path, _| !kept.files.contains_key(path));
    let sealed = SealedFiles { author: author.clone(), bundle: kept.hash(), files };
    lane.ledger().set_note(&key_note(lane, author, &sealed.bundle), &sealed)
}

pub(crate) fn files(lane: &Lane, author: &Author, bundle: &Digest) -> Result<Files> {
    let sealed = lane.ledger().note::<SealedFiles>(&key_note(lane, author, bundle))?;
    Ok(sealed.map(|sealed| sealed.files).unwrap_or_default())
}

/// Those of entries that are crowned, or otherwise closed. Entering takes the same lock.
pub(crate) fn drop_closed(lane: &Lane) -> Result<()> {
    let _lock = lane.arena.lock_publishing()?;
    let kept = lane.ledger().notes::<SealedFiles>(&format!("sealed {} ", lane.name))?;
    if kept.is_empty() {
        return Ok(());
    }
    let state = lane.state()?;
    // An entry that leaves during its round still has trials to finish.
    if state.open_round.is_some() {
        return Ok(());
    }
    for SealedFiles { author, bundle, .. } in kept {
        if state.open_entry(&author).is_none_or(|open| open.entry.bundle != bundle) {
            lane.ledger().drop_note(&key_note(lane, &author, &bundle))?;
        }
    }
    Ok(())
}

//! Encrypts a contestant's provider key to the lane's room, for one agent.

use std::path::{Path, PathBuf};

use joust_core::{Bundle, Digest, Error, Result};
use joust_engine::arena::{bundles, files};
use joust_engine::trial::room_client;
use joust_engine::{Lane, Progress};
use serde::Serialize;

use crate::submit::Draft;

#[derive(Serialize)]
pub struct SealedKey {
    pub file: PathBuf,
    binding: Digest,
    pub provider: String,
    attested: bool,
}

/// `key` is asked for that of a provider, once the room has shown what it is.
pub fn seal(
    lane: &Lane,
    folder: &Path,
    progress: &dyn Progress,
    key: impl FnOnce(&str) -> Result<String>,
) -> Result<SealedKey> {
    let Some(room) = lane.config().room.as_ref().filter(|room| room.sealed_keys) else {
        let error =
            Error::input("the operator pays for its trials", "enter your agent without a key");
        return Err(lane.about(error));
    };
    if !folder.is_dir() {
        let message = format!("{} is not a folder", folder.display());
        return Err(Error::input(message, "give the folder that holds your agent"));
    }
    // `submit` would correct its meta.json later, and so break the seal.
    let draft = Draft::describe(lane, folder, None, None).ok().filter(|draft| draft.is_in_place);
    draft.iter().try_for_each(Draft::write)?;
    let bundle = bundles::read(lane, folder)?;
    let client = room_client(lane, room)?;
    let (public_key, attested) = client.public_key()?;
    if !attested {
        progress.warn("the room is unattested, so whoever runs it can read this key");
    }
    let provider = room.provider(lane.model()?);
    let sealed =
        joust_room::seal(client.labels, &public_key, &provider, key(&provider)?.trim(), &bundle)?;
    let file = folder.join(Bundle::SEALED_KEY);
    files::write(&file, sealed.as_bytes())?;
    Ok(SealedKey { file, binding: client.labels.binding(&bundle), provider, attested })
}

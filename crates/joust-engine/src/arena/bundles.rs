//! A bundle as one lane takes it: its files, its model and its commitment.

use joust_core::RelPath;
use joust_pack::packages;
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::Path;

use joust_core::lifecycle::State;
use joust_core::{Author, Bundle, Digest, Error, Result, text};
use joust_gateway::Pin;
use joust_screen::Finding;

use crate::arena::lane::Lane;

/// The model that a bundle has picked from the lane's `allowed_models`, if it has.
pub fn picked_model(lane: &Lane, bundle: &Bundle) -> Result<Option<String>> {
    let allowed = &lane.config().allowed_models;
    if allowed.is_empty() {
        return Ok(None);
    }
    let Some(asked) = bundle.model()? else { return Ok(None) };
    let found = allowed.iter().find(|name| name.eq_ignore_ascii_case(&asked));
    found.cloned().map(Some).ok_or_else(|| {
        Error::input(
            format!("the lane does not allow the model `{}`", text::one_line(&asked, 100)),
            format!("choose from {}", allowed.join(", ")),
        )
    })
}

/// `pin`, for the model that a stored bundle has picked.
pub(crate) fn pin_for(lane: &Lane, pin: &Pin, bundle: &Digest) -> Result<Pin> {
    if lane.config().allowed_models.is_empty() {
        return Ok(pin.clone());
    }
    // A king outlasts a change to the list, on the lane's own model.
    let picked = picked_model(lane, &lane.ledger().bundle(bundle)?).unwrap_or_default();
    Ok(Pin { name: picked.unwrap_or_else(|| pin.name.clone()), ..pin.clone() })
}

/// A bundle that can be run. It need not pass the screen: that is for entries and kings.
pub fn read(lane: &Lane, path: &Path) -> Result<Bundle> {
    let mut bundle =
        joust_screen::read(path)?.map_err(|findings| Finding::error(findings, path))?;
    let runs = lane.pack.accepts(&bundle).and_then(|()| picked_model(lane, &bundle));
    runs.and_then(|_| pin(lane, &mut bundle)).map_err(|error| error.about(path.display()))?;
    keep_lock(&bundle, path).map(|()| bundle)
}

/// Pins the packages that it brings, and installs them.
pub fn pin(lane: &Lane, bundle: &mut Bundle) -> Result<()> {
    packages::pin(bundle, &lane.config().packages, || lane.pack.agents_python())
}

/// Writes its lock beside the files that it was read from, unless those cannot be changed.
pub fn keep_lock(bundle: &Bundle, read_from: &Path) -> Result<()> {
    let Some(lock) = bundle.file(Bundle::LOCK) else { return Ok(()) };
    let is_archive = read_from.is_file()
        && !["agent.py", Bundle::AGENT_TOML].iter().any(|it| read_from.ends_with(it));
    let file = match read_from.is_dir() {
        true => read_from.join(Bundle::LOCK),
        false => read_from.with_file_name(Bundle::LOCK),
    };
    if is_archive || fs_err::read(&file).is_ok_and(|there| there == lock.bytes()) {
        return Ok(());
    }
    match fs_err::write(file, lock.bytes()) {
        Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => Ok(()),
        written => Ok(written?),
    }
}

/// Whether these files are the entry's, apart from a lock that intake has given it.
pub fn is_entered_as(lane: &Lane, bundle: &Bundle, entered: &Digest) -> Result<bool> {
    let mut bundle = as_entered(lane, bundle);
    if let Some(lock) = lane.ledger().bundle(entered)?.file(Bundle::LOCK) {
        bundle.files.insert(RelPath::known(Bundle::LOCK), lock.clone());
    }
    Ok(bundle.is_named(entered))
}

/// A bundle as an entry of this lane has it.
pub fn as_entered(lane: &Lane, bundle: &Bundle) -> Bundle {
    if lane.config().room.is_some() { bundle.without_sealed_key() } else { bundle.clone() }
}

/// What a commitment to it holds. Its author may have committed before sealing.
pub(crate) fn commitment_to(
    lane: &Lane,
    bundle: &Bundle,
    author: &Author,
    state: &State,
) -> Digest {
    let unsealed = as_entered(lane, bundle).commitment();
    let is_meant = state.open_commitment(author).is_some_and(|made| made.sha256 == unsealed);
    if is_meant { unsealed } else { bundle.commitment() }
}

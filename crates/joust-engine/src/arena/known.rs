//! What is known of a lane: from its ledger or, in a clone, from the published files.

use joust_core::lifecycle::{King, State};
use joust_core::standings::Standings;
use joust_core::{Bundle, Digest, Error, Finding, Result};

use crate::arena::files;
use crate::arena::folder::Role;
use crate::arena::lane::Lane;

/// `None` where the ledger is the better source.
fn published_standings(lane: &Lane) -> Result<Option<Standings>> {
    match lane.arena.role()? {
        Role::Arena => Ok(None),
        Role::Clone | Role::Behind(_) => {
            files::read_json(&files::lane_file(&lane.arena.root, &lane.name, files::STANDINGS))
        }
    }
}

pub fn standings(lane: &Lane) -> Result<Standings> {
    published_standings(lane)?.map_or_else(|| Ok(Standings::of(&lane.state()?)), Ok)
}

/// The ledger's state or, without the arena's ledger, the published reigns and matches.
pub fn state(lane: &Lane) -> Result<State> {
    let Some(published) = published_standings(lane)? else { return lane.state() };
    let mut state = State::default();
    state.reigns = published.reigns;
    state.matches = published.matches;
    Ok(state)
}

pub fn king(lane: &Lane) -> Result<(King, Bundle)> {
    let king = state(lane)?.crowned().cloned().map_err(|error| lane.about(error))?;
    bundle(lane, &king.bundle).map(|bundle| (king, bundle))
}

/// From the ledger or, if it is a king's, from the published files.
pub(crate) fn bundle(lane: &Lane, hash: &Digest) -> Result<Bundle> {
    let stored = lane.ledger().bundle(hash);
    if stored.is_ok() || lane.arena.role()? == Role::Arena {
        return stored;
    }
    let fallen = files::lane_file(&lane.arena.root, &lane.name, files::FALLEN).join(hash.short());
    let folder = if fallen.exists() {
        fallen
    } else {
        lane.arena.root.join("kings").join(lane.name.as_str())
    };
    let bundle = joust_screen::read(&folder)?.map_err(|found| Finding::error(found, &folder))?;
    let changed = || {
        let fix =
            "restore it with git, and work on a copy from `joust submission init --from-king`";
        Error::input(format!("{} is not the king that was published", folder.display()), fix)
    };
    Some(bundle).filter(|bundle| bundle.is_named(hash)).ok_or_else(changed)
}

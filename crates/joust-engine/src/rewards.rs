//! What a lane's crowns earn, by the figures in Gittensor's `hyperparameters.json`.

use std::path::Path;

use joust_core::lifecycle::State;
use joust_core::rewards::{Crowns, Hyperparameters};
use joust_core::{Error, Result};

use crate::arena::files::FETCH_AGAIN;
use crate::arena::{Lane, Role};
use crate::inputs;

const USUAL_FILE: &str = "hyperparameters.json";

/// By the figures in `file`, the lane's file, the arena's usual one, or else Gittensor's defaults.
pub fn crowns(lane: &Lane, state: &State, file: Option<&Path>) -> Result<Crowns> {
    let settings = &lane.config().rewards;
    let root = &lane.arena.root;
    let chosen =
        file.map(Path::to_owned).or_else(|| Some(root.join(settings.hyperparameters.as_ref()?)));
    let file = chosen.or_else(|| Some(root.join(USUAL_FILE)).filter(|file| file.exists()));
    let figures = file
        .map_or_else(|| Ok(Hyperparameters::default()), |file| inputs::file::read(&file, parse))?;
    let labels = |tier: &str| lane.conventions.reward_labels(lane, tier);
    Crowns::of(state, settings, &figures, labels)
}

/// From the ledger or, without it, from the signed reports. The published standings are not signed,
/// so no payout rests on them.
pub fn attested_state(lane: &Lane) -> Result<State> {
    match lane.arena.role()? {
        Role::Arena => lane.state(),
        _ => joust_record::lane_state(&lane.arena.root, &lane.name)?
            .map_err(|why| Error::input(why, FETCH_AGAIN)),
    }
}

fn parse(text: &str) -> Result<Hyperparameters> {
    let figures: Hyperparameters =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
            .map_err(|error| Error::input(error.to_string(), "correct the JSON there"))?;
    figures.check().map(|()| figures)
}

//! What a lane's crowns earn, by the figures in Gittensor's `hyperparameters.json`.

use std::path::Path;

use jiff::Timestamp;
use joust_core::lifecycle::State;
use joust_core::rewards::{Award, Hyperparameters};
use joust_core::{Error, Result, rewards};

use crate::arena::Lane;
use crate::inputs;

const USUAL_FILE: &str = "hyperparameters.json";

/// By the figures in `file`, the lane's file, the arena's usual one, or else Gittensor's defaults.
pub fn awards(
    lane: &Lane,
    state: &State,
    file: Option<&Path>,
    now: Timestamp,
) -> Result<Vec<Award>> {
    let settings = &lane.config().rewards;
    let root = &lane.arena.root;
    let chosen =
        file.map(Path::to_owned).or_else(|| Some(root.join(settings.hyperparameters.as_ref()?)));
    let file = chosen.or_else(|| Some(root.join(USUAL_FILE)).filter(|file| file.exists()));
    let figures = file
        .map_or_else(|| Ok(Hyperparameters::default()), |file| inputs::file::read(&file, parse))?;
    let labels = |tier: &str| lane.conventions.reward_labels(lane, tier);
    rewards::awards(state, settings.scheme, &figures, labels, now)
}

fn parse(text: &str) -> Result<Hyperparameters> {
    let figures: Hyperparameters =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
            .map_err(|error| Error::input(error.to_string(), "correct the JSON there"))?;
    figures.check().map(|()| figures)
}

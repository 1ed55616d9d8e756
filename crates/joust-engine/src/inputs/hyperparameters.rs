//! Gittensor's `hyperparameters.json`.

use joust_core::lifecycle::State;
use std::path::Path;

use jiff::Timestamp;
use joust_core::{
    Error, Result,
    rewards::{self, Award, Hyperparameters},
};

use crate::Lane;

const USUAL_FILE: &str = "hyperparameters.json";

impl Lane<'_> {
    /// By the figures in `file`, the lane's file, the arena's usual one, or else Gittensor's defaults.
    pub fn awards(&self, state: &State, file: Option<&Path>, now: Timestamp) -> Result<Vec<Award>> {
        let (settings, root) = (&self.config().rewards, &self.arena.root);
        let chosen = file
            .map(Path::to_owned)
            .or_else(|| Some(root.join(settings.hyperparameters.as_ref()?)));
        let file = chosen.or_else(|| Some(root.join(USUAL_FILE)).filter(|file| file.exists()));
        let figures =
            file.map_or_else(|| Ok(Hyperparameters::default()), |file| super::read(&file, parse))?;
        let name = self.config().kata.as_ref().map_or(self.name, |kata| &kata.subnet_pack);
        rewards::awards(state, name.as_str(), settings.scheme, &figures, now)
    }
}

fn parse(text: &str) -> Result<Hyperparameters> {
    let figures: Hyperparameters =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
            .map_err(|error| Error::input(error.to_string(), "correct the JSON there"))?;
    figures.check().map(|()| figures)
}

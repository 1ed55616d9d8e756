//! Which lane keeps imagent's files.

use joust_core::{Error, LaneName, Result, settings};
use joust_engine::Config;
use serde::Deserialize;

/// The key of a lane's table that says so.
pub const KEY: &str = "imagent";

#[derive(Deserialize)]
struct LaneKeys {
    #[serde(default)]
    imagent: bool,
}

pub fn is_kept_by(config: &Config, lane: &LaneName) -> Result<bool> {
    let extra = config.lanes[lane].extra.clone();
    settings::typed(extra, &format!("lanes.{lane}")).map(|written: LaneKeys| written.imagent)
}

pub fn check(config: &Config) -> Result<()> {
    let mut keepers = 0;
    for (name, lane) in &config.lanes {
        if !is_kept_by(config, name)? {
            continue;
        }
        if lane.pack != joust_image::NAME {
            let message = format!("lane `{name}` is not of the `image` pack");
            return Err(Error::input(message, "remove `imagent`"));
        }
        keepers += 1;
    }
    let is_taken = config.lanes.keys().any(|name| ["current", "baseline"].contains(&name.as_str()));
    if keepers > 1 || (keepers == 1 && is_taken) {
        return Err(Error::input(
            "two lanes would write `kings/current` or `kings/baseline`",
            "set `imagent` in one lane alone, and give no lane either name",
        ));
    }
    Ok(())
}

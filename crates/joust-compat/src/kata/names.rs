//! What Kata's files and commands call a lane.

use jiff::Timestamp;
use joust_core::{Error, LaneName, Result, settings};
use joust_engine::{Config, Lane};
use serde::Deserialize;
use serde_json::{Map, Value};

/// The key of a lane's table that holds them.
pub const KEY: &str = "kata";
/// The one evaluator that Kata has, which is joust's `audit` pack.
pub const EVALUATOR: &str = "sn60_bitsec";

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KataLane {
    /// The lane's id in `lanes/registry.json`.
    pub lane_id: LaneName,
    /// The lane's folder in `kings/` and `submissions/`.
    pub subnet_pack: LaneName,
    /// The folder within that one.
    pub mode: LaneName,
}

#[derive(Deserialize)]
struct LaneKeys {
    kata: Option<KataLane>,
}

impl KataLane {
    /// `None` unless the lane is one of Kata's.
    pub fn of(config: &Config, lane: &LaneName) -> Result<Option<Self>> {
        let extra = config.lanes[lane].extra.clone();
        settings::typed(extra, &format!("lanes.{lane}")).map(|written: LaneKeys| written.kata)
    }

    /// As `of`, for a lane that is open, whose settings are known to be right.
    pub fn of_lane(lane: &Lane) -> Option<Self> {
        Self::of(&lane.arena.config, &lane.name).unwrap_or_default()
    }

    /// Each of Kata's lanes, with joust's name for it.
    pub fn all(config: &Config) -> Result<Vec<(&LaneName, Self)>> {
        let named = |lane| Ok(Self::of(config, lane)?.map(|names| (lane, names)));
        config.lanes.keys().map(named).filter_map(Result::transpose).collect()
    }

    pub(crate) fn submission_fields(&self) -> Map<String, Value> {
        let fields = [
            ("schema_version", 2.into()),
            ("created_at", Timestamp::now().to_string().into()),
            ("subnet_pack", self.subnet_pack.as_str().into()),
            ("mode", self.mode.as_str().into()),
        ];
        fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

/// It is an error for the lane not to be one of Kata's.
pub fn names(lane: &Lane) -> Result<KataLane> {
    KataLane::of_lane(lane).ok_or_else(|| {
        Error::input(
            format!("that is for Kata's lanes, and lane `{}` is none", lane.name),
            "choose one with --lane, or make an arena with `joust init --preset kata`",
        )
    })
}

/// joust's name for the lane that has this id or subnet pack. Any other name is given back.
pub fn own_name<'a>(config: &'a Config, typed: &'a str) -> Result<&'a str> {
    let is_meant =
        |names: &KataLane| [names.lane_id.as_str(), names.subnet_pack.as_str()].contains(&typed);
    let found = KataLane::all(config)?.into_iter().find(|(_, names)| is_meant(names));
    Ok(found.map_or(typed, |(lane, _)| lane.as_str()))
}

pub fn lane_with(config: &Config, subnet_pack: &str, mode: Option<&str>) -> Result<LaneName> {
    let is_meant = |names: &KataLane| {
        names.subnet_pack.as_str() == subnet_pack
            && mode.is_none_or(|mode| names.mode.as_str() == mode)
    };
    let found = KataLane::all(config)?.into_iter().find(|(_, names)| is_meant(names));
    let none = || Error::input("no lane has that subnet pack and mode", "see `joust lane list`");
    found.map(|(lane, _)| lane.clone()).ok_or_else(none)
}

/// `kings/<lane>` is replaced whole, so Kata's `kings/<pack>/<mode>` cannot lie in it.
pub fn check(config: &Config) -> Result<()> {
    let all = KataLane::all(config)?;
    match all.iter().find(|(_, names)| config.lanes.contains_key(&names.subnet_pack)) {
        None => Ok(()),
        Some((_, names)) => Err(Error::input(
            format!("`{}` names both a lane and a Kata subnet pack", names.subnet_pack),
            "give the lane another name",
        )),
    }
}

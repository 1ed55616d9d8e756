//! `joust.toml`.

use std::{collections::BTreeMap, path::Path};

use joust_core::{Digest, Error, LaneName, Result, settings, text};
use joust_gateway::Model;
use joust_pack::{external, read};
use serde::Deserialize;
use toml::{Table, Value};

use crate::LaneConfig;

const MOST_BYTES: u64 = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub model: Option<Model>,
    #[serde(default)]
    pub sandbox: joust_sandbox::Settings,
    #[serde(default)]
    pub queue: joust_queue::Settings,
    pub forge: Option<joust_forge::Settings>,
    /// Only the board can read this.
    #[serde(default)]
    pub board: Table,
    /// Only the bot can read this.
    pub bot: Option<Table>,
    pub lanes: BTreeMap<LaneName, LaneConfig>,
    /// What `--config` changed.
    #[serde(skip)]
    changes: Vec<String>,
    /// The packs that this joust has.
    #[serde(skip)]
    packs: Vec<String>,
    /// As it was written, with those changes.
    #[serde(skip)]
    pub(crate) table: Table,
}

impl Config {
    pub const FILE: &str = "joust.toml";

    /// `changes` are `KEY=VALUE` pairs that stand in for the file's own. `packs` are the known packs.
    pub fn load(arena: &Path, changes: &[String], packs: &[&str]) -> Result<Self> {
        let file = arena.join(Self::FILE);
        let read = || {
            let bytes = read::at_most(&file, MOST_BYTES, "check that it is the right file")?;
            settings::parse(text::utf8(&bytes)?)
        };
        let table = read().map_err(|error| error.about(file.display()))?;
        let origin =
            format!("{}{}", file.display(), if changes.is_empty() { "" } else { " with --config" });
        let config = Self::typed(changed(table, changes)?, arena, packs)
            .map_err(|error| error.about(origin))?;
        let packs = packs.iter().map(|&pack| pack.to_owned()).collect();
        Ok(Self { changes: changes.to_vec(), packs, ..config })
    }

    /// With no arena: one lane, `main`, of the first pack.
    pub fn standalone(changes: &[String], packs: &[&str]) -> Result<Self> {
        let table = settings::parse(&format!("lanes.main.pack = '{}'", packs[0]))?;
        Self::typed(changed(table, changes)?, Path::new("."), packs)
            .map_err(|error| error.about("--config"))
    }

    /// What `--config` says of the sandbox, with no arena.
    pub fn sandbox_alone(changes: &[String]) -> Result<joust_sandbox::Settings> {
        let table =
            changed(Table::new(), changes)?.remove("sandbox").and_then(|it| it.try_into().ok());
        settings::typed(table.unwrap_or_default(), "sandbox")
    }

    /// The file as it is now.
    pub(crate) fn read_again(&self, arena: &Path) -> Result<Self> {
        let packs = Vec::from_iter(self.packs.iter().map(String::as_str));
        Self::load(arena, &self.changes, &packs)
    }

    fn typed(mut table: Table, arena: &Path, packs: &[&str]) -> Result<Self> {
        let (mut pack_settings, written) = (BTreeMap::new(), table.clone());
        for (name, lane) in
            table.get_mut("lanes").and_then(Value::as_table_mut).into_iter().flatten()
        {
            let Some(pack) = lane.get("pack").and_then(Value::as_str).map(str::to_owned) else {
                continue;
            };
            if !packs.contains(&pack.as_str()) && !external::is_path(&pack) {
                return Err(Error::input(
                    format!("`lanes.{name}.pack` cannot be `{pack}`"),
                    format!(
                        "{} An external pack is named by its folder, as \"./{pack}\".",
                        settings::suggest(&pack, packs.iter().copied())
                    ),
                ));
            }
            match lane.as_table_mut().and_then(|lane| lane.remove(&pack)) {
                Some(Value::Table(own)) => drop(pack_settings.insert(name.clone(), own)),
                Some(_) => {
                    return Err(Error::input(
                        format!("`lanes.{name}.{pack}` is not a table"),
                        format!("write `[lanes.{name}.{pack}]`"),
                    ));
                }
                None => {}
            }
        }
        let mut config = Self { table: written, ..settings::typed(table, "")? };
        config.queue.check()?;
        if config.lanes.is_empty() {
            return Err(Error::input("there is no lane", "add `[lanes.main]`, with a `pack`"));
        }
        for (name, lane) in &mut config.lanes {
            lane.pack_settings = pack_settings.remove(name.as_str()).unwrap_or_default();
            if lane.image_model.is_some() {
                let model = lane.model.take().or_else(|| config.model.clone());
                lane.model = model.map(|model| Model { image: lane.image_model.clone(), ..model });
            }
            let provider = lane.model.as_ref().or(config.model.as_ref());
            if let Some((judge, provider)) = lane
                .judge
                .as_mut()
                .zip(provider)
                .filter(|(judge, _)| judge.url.is_none() && judge.replay.is_none())
            {
                judge.url.clone_from(&provider.url);
                judge.key_env = judge.key_env.take().or(provider.key_env.clone());
            }
            lane.judge
                .as_ref()
                .map_or(Ok(()), Model::check)
                .map_err(|error| error.about(format_args!("the judge of lane `{name}`")))?;
            lane.check().map_err(|error| error.about(format_args!("lane `{name}`")))?;
        }
        for model in config
            .lanes
            .values_mut()
            .flat_map(|lane| lane.model.iter_mut().chain(&mut lane.judge))
            .chain(&mut config.model)
        {
            model.check()?;
            model.replay = model.replay.take().map(|recording| arena.join(recording));
        }
        config.check_kata_folders().and(config.check_imagent_folders()).map(|()| config)
    }

    fn check_imagent_folders(&self) -> Result<()> {
        let keepers = self.lanes.values().filter(|lane| lane.imagent).count();
        let clashes = self
            .lanes
            .keys()
            .filter(|name| ["current", "baseline"].contains(&name.as_str()))
            .count();
        let shared = || {
            Error::input(
                "two lanes would write `kings/current` or `kings/baseline`",
                "set `imagent` in one lane alone, and give no lane either name",
            )
        };
        (keepers == 0 || keepers + clashes == 1).then_some(()).ok_or_else(shared)
    }

    /// `kings/<lane>` is replaced whole, so Kata's `kings/<pack>/<mode>` cannot lie in it.
    fn check_kata_folders(&self) -> Result<()> {
        match self
            .lanes
            .values()
            .flat_map(|lane| &lane.kata)
            .find(|kata| self.lanes.contains_key(&kata.subnet_pack))
        {
            None => Ok(()),
            Some(kata) => Err(Error::input(
                format!("`{}` names both a lane and a Kata subnet pack", kata.subnet_pack),
                "give the lane another name",
            )),
        }
    }

    /// Names the settings that a lane's scores depend on.
    pub fn scored_under(&self, name: &LaneName) -> Option<Digest> {
        let lane = self.lanes.get(name)?;
        let models = (
            lane.model.as_ref().or(self.model.as_ref())?.pin(),
            lane.judge.as_ref().map(Model::pin),
        );
        Some(Digest::of_json(&(
            &lane.pack,
            &lane.score,
            &lane.pack_settings,
            lane.limits,
            models,
            &lane.allowed_models,
        )))
    }
}

fn changed(mut table: Table, changes: &[String]) -> Result<Table> {
    for change in changes {
        merge(&mut table, parse_change(change)?);
    }
    Ok(table)
}

/// As cargo's `--config`, but text needs no quotes, which a shell would eat.
fn parse_change(change: &str) -> Result<Table> {
    let bad = || {
        Error::input(
            "--config takes KEY=VALUE",
            "write it as --config lanes.main.limits.seconds=300",
        )
    };
    let (key, value) = change.split_once('=').ok_or_else(bad)?;
    change
        .parse()
        .or_else(|_| format!("{key}={}", Value::from(value.trim())).parse())
        .map_err(|_| bad())
}

fn merge(table: &mut Table, change: Table) {
    for (key, value) in change {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(change)) => merge(inner, change),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}

//! `joust.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use joust_core::{Digest, Error, LaneName, Result, settings, text};
use joust_gateway::Model;
use joust_pack::{Cache, Pack, external, read};
use serde::Deserialize;
use toml::{Table, Value};

use crate::arena::files;
use crate::arena::lane_config::LaneConfig;

const MOST_BYTES: u64 = 1 << 20;

/// Opens the pack of one lane, in the arena at the path.
type OpenPack = fn(&Path, &Config, &LaneName, Cache) -> Result<Arc<dyn Pack>>;

/// What the program adds to the engine.
pub struct Extensions {
    /// The names of its packs. The first is the usual one.
    pub packs: &'static [&'static str],
    pub open_pack: OpenPack,
    /// Keys of a lane's table that the engine keeps in `LaneConfig::extra`, unread.
    pub lane_keys: &'static [&'static str],
    pub room_labels: &'static joust_room::Labels,
}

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
    #[serde(skip)]
    extensions: Option<&'static Extensions>,
    /// As it was written, with those changes.
    #[serde(skip)]
    pub(crate) table: Table,
}

impl Config {
    pub const FILE: &str = files::SETTINGS;

    /// `changes` are `KEY=VALUE` pairs that stand in for the file's own.
    pub fn load(arena: &Path, changes: &[String], extensions: &'static Extensions) -> Result<Self> {
        let file = arena.join(Self::FILE);
        let read = || {
            let bytes = read::at_most(&file, MOST_BYTES, "check that it is the right file")?;
            settings::parse(text::utf8(&bytes)?)
        };
        let table = read().map_err(|error| error.about(file.display()))?;
        let flag = if changes.is_empty() { "" } else { " with --config" };
        let config = Self::typed(changed(table, changes)?, arena, extensions)
            .map_err(|error| error.about(format_args!("{}{flag}", file.display())))?;
        Ok(Self { changes: changes.to_vec(), ..config })
    }

    /// With no arena: one lane, `main`, of the usual pack.
    pub fn standalone(changes: &[String], extensions: &'static Extensions) -> Result<Self> {
        let table = settings::parse(&format!("lanes.main.pack = '{}'", extensions.packs[0]))?;
        Self::typed(changed(table, changes)?, Path::new("."), extensions)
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
        Self::load(arena, &self.changes, self.extensions())
    }

    pub fn extensions(&self) -> &'static Extensions {
        self.extensions.expect("every config comes from `typed`")
    }

    pub fn open_pack(&self, arena: &Path, lane: &LaneName, cache: Cache) -> Result<Arc<dyn Pack>> {
        (self.extensions().open_pack)(arena, self, lane, cache)
    }

    /// The lane that was asked for, or else the only one.
    pub fn choose_lane(&self, wanted: Option<&str>) -> Result<LaneName> {
        let names = || self.lanes.keys().map(LaneName::as_str);
        match wanted.or_else(|| names().next().filter(|_| self.lanes.len() == 1)) {
            Some(name) if names().any(|known| known == name) => name.parse(),
            Some(name) => Err(Error::input(
                format!("there is no lane `{name}`"),
                settings::suggest(name, names()),
            )),
            None => Err(Error::input(
                "this arena has several lanes",
                format!("choose one with --lane: {}", names().collect::<Vec<_>>().join(", ")),
            )),
        }
    }

    fn typed(mut table: Table, arena: &Path, extensions: &'static Extensions) -> Result<Self> {
        let packs = extensions.packs;
        let written = table.clone();
        let mut pack_settings = BTreeMap::new();
        let mut extras = BTreeMap::new();
        for (name, lane) in
            table.get_mut("lanes").and_then(Value::as_table_mut).into_iter().flatten()
        {
            let take = |&key: &&str| Some((key.to_owned(), lane.as_table_mut()?.remove(key)?));
            extras.insert(
                name.clone(),
                Table::from_iter(extensions.lane_keys.iter().filter_map(take)),
            );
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
        let mut config =
            Self { table: written, extensions: Some(extensions), ..settings::typed(table, "")? };
        config.queue.check()?;
        if config.lanes.is_empty() {
            return Err(Error::input("there is no lane", "add `[lanes.main]`, with a `pack`"));
        }
        for (name, lane) in &mut config.lanes {
            lane.pack_settings = pack_settings.remove(name.as_str()).unwrap_or_default();
            lane.extra = extras.remove(name.as_str()).unwrap_or_default();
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
        Ok(config)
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

//! What a gitminer checkout says of its own competition.

use std::fmt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Author, Error, Result, text};
use joust_engine::arena::{Rotation, ShardSettings};
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub const CHAMPION: &str = "agent/champion";
const POOL_CONFIG: &str = "benchmark/pool_config.json";
const MODELS: &str = "benchmark/harness/allowed_models.txt";
const CATALOG: &str = "benchmark/catalog.py";
/// Each setting of `[patch.quality]` that names a file, and the file.
const WEIGHTS: [(&str, &str); 2] = [
    ("token_weights", "benchmark/harness/weights/token_weights.json"),
    ("programming_languages", "benchmark/harness/weights/programming_languages.json"),
];
const MOST_BYTES: u64 = 1 << 20;

/// What a folder lacks is absent here, so an empty folder is a checkout too.
pub struct Checkout {
    pub pool: Option<PathBuf>,
    pub shard: ShardSettings,
    pub models: Option<Vec<String>>,
    pub weights: Vec<(&'static str, &'static str)>,
    pub champion: Option<Author>,
}

#[derive(Default, Deserialize)]
struct PoolConfig {
    pool_dir: Option<PathBuf>,
    shard_size: Option<usize>,
    rotation_policy: Option<String>,
    rotation_seed: Option<u32>,
    shard_budget: Option<InOrder>,
}

#[derive(Deserialize)]
struct ChampionMeta {
    handle: Option<Author>,
}

impl Checkout {
    pub fn read(root: &Path) -> Result<Self> {
        let config: PoolConfig = json(&root.join(POOL_CONFIG))?.unwrap_or_default();
        let usual = ShardSettings::default();
        // Later commits of gitminer ask a problem's test runner for its category.
        let by_runner =
            read(&root.join(CATALOG))?.is_some_and(|code| code.contains("def problem_lang"));
        let policy = config.rotation_policy.map(|policy| policy.trim().to_lowercase());
        let shard = ShardSettings {
            size: config.shard_size.unwrap_or(usual.size),
            rotation: match policy.as_deref() {
                None | Some("weekly") => Rotation::Weekly,
                Some("fixed") => Rotation::Fixed,
                Some(_) => Rotation::Random,
            },
            seed: config.rotation_seed.unwrap_or(usual.seed),
            budget: config.shard_budget.map_or(usual.budget, |budget| budget.0),
            categories: if by_runner { Default::default() } else { usual.categories },
            date: None,
        };
        shard.check().map_err(|error| error.about(root.join(POOL_CONFIG).display()))?;

        let champion = root.join(CHAMPION);
        let handle =
            json::<ChampionMeta>(&champion.join("meta.json"))?.and_then(|meta| meta.handle);
        let pool = root.join(config.pool_dir.unwrap_or_else(|| "benchmark/problems".into()));
        let has_folders = |mut list: fs::ReadDir| {
            list.any(|entry| entry.is_ok_and(|entry| entry.path().is_dir()))
        };
        Ok(Self {
            pool: Some(pool).filter(|pool| fs::read_dir(pool).is_ok_and(has_folders)),
            shard,
            models: read(&root.join(MODELS))?.map(|list| models(&list)),
            weights: WEIGHTS.into_iter().filter(|(_, file)| root.join(file).is_file()).collect(),
            champion: match champion.join("agent.py").is_file() {
                true => Some(handle.map_or_else(|| "operator".parse(), Ok)?),
                false => None,
            },
        })
    }
}

fn models(list: &str) -> Vec<String> {
    let names = list.split(['\n', '\r']).filter_map(|line| line.split('#').next()).map(str::trim);
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn read(file: &Path) -> Result<Option<String>> {
    let read = || {
        let bytes = joust_pack::read::at_most(file, MOST_BYTES, "check that it is the right file")?;
        Ok::<_, Error>(text::utf8(&bytes)?.to_owned())
    };
    file.exists().then(read).transpose().map_err(|error| error.about(file.display()))
}

fn json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    read(file)?.map(|text| serde_json::from_str(&text)).transpose().map_err(|error| {
        Error::input(error.to_string(), "correct the JSON there").about(file.display())
    })
}

/// A JSON object whose order of keys matters.
struct InOrder(Vec<(String, u32)>);

impl<'de> Deserialize<'de> for InOrder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for InOrder {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number of problems for each category")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
pub fn is_checkout(root: &Path) -> bool {
    root.join("gitminer.py").is_file() && root.join(POOL_CONFIG).is_file()
}

//! `lanes/registry.json`, and the `lane.json` files that it lists.

use std::path::{Path, PathBuf};

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Error, LaneName, Result};
use joust_engine::arena::files::lane_file;
use serde::{Deserialize, Serialize};

use crate::kata::{KataLane, file};

const LANE: &str = "lane.json";
const MEND_REGISTRY: &str = "correct it, or delete it and run `joust lane sync-registry`";
const MEND_LANE: &str = "correct it, or restore it with git";

#[derive(Serialize, Deserialize)]
pub struct Registry {
    pub schema_version: u32,
    /// In order of lane id.
    pub packs: Vec<RegistryLane>,
    #[serde(default)]
    pub updated_at: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "RegistryLaneJson")]
pub struct RegistryLane {
    pub lane_id: LaneName,
    pub subnet_pack: LaneName,
    pub mode: LaneName,
    pub evaluator_id: String,
    pub active: bool,
}

/// A file may give the pack under either name, or both.
#[derive(Deserialize)]
struct RegistryLaneJson {
    lane_id: LaneName,
    subnet_pack: Option<LaneName>,
    repo_pack: Option<LaneName>,
    mode: LaneName,
    evaluator_id: String,
    active: bool,
}

impl TryFrom<RegistryLaneJson> for RegistryLane {
    type Error = &'static str;

    fn try_from(written: RegistryLaneJson) -> Result<Self, Self::Error> {
        let RegistryLaneJson { lane_id, subnet_pack, repo_pack, mode, evaluator_id, active } =
            written;
        let subnet_pack = subnet_pack.or(repo_pack).ok_or("missing field `subnet_pack`")?;
        Ok(Self { lane_id, subnet_pack, mode, evaluator_id, active })
    }
}

impl RegistryLane {
    pub fn names(&self) -> KataLane {
        let Self { lane_id, subnet_pack, mode, .. } = self.clone();
        KataLane { lane_id, subnet_pack, mode }
    }
}

#[derive(Serialize, Deserialize)]
struct LaneFile {
    schema_version: u32,
    #[serde(flatten)]
    lane: RegistryLane,
    evaluator_policy_version: String,
    created_at: String,
    updated_at: String,
}

impl Registry {
    fn path(root: &Path) -> PathBuf {
        root.join("lanes/registry.json")
    }

    /// A missing one is empty.
    pub fn read(root: &Path) -> Result<Self> {
        let path = Self::path(root);
        let empty = Self { schema_version: 1, packs: Vec::new(), updated_at: String::new() };
        let mut registry = file::read(&path, MEND_REGISTRY)?.unwrap_or(empty);
        registry.check().map_err(|why| Error::input(why, MEND_REGISTRY).about(path.display()))?;
        Ok(registry)
    }

    fn check(&mut self) -> Result<(), String> {
        if self.schema_version != 1 {
            return Err(format!("`schema_version` is {}, and joust reads 1", self.schema_version));
        }
        self.packs.sort_by(|a, b| a.lane_id.cmp(&b.lane_id));
        let mut seen = std::collections::HashSet::new();
        let twice = self
            .packs
            .windows(2)
            .find(|pair| pair[0].lane_id == pair[1].lane_id)
            .map(|pair| &pair[0]);
        match twice.or_else(|| {
            self.packs.iter().find(|lane| !seen.insert((&lane.subnet_pack, &lane.mode)))
        }) {
            Some(lane) => Err(format!(
                "the id, or the pack and mode, of lane `{}` is listed twice",
                lane.lane_id
            )),
            None => Ok(()),
        }
    }

    fn of(packs: Vec<RegistryLane>) -> Result<Self> {
        let mut registry =
            Self { schema_version: 1, packs, updated_at: Timestamp::now().to_string() };
        registry.check().map_err(|why| Error::input(why, "give each lane its own"))?;
        Ok(registry)
    }

    /// Adds a lane or changes it, and gives the path of its `lane.json`.
    pub fn register(root: &Path, lane: RegistryLane, policy: &str) -> Result<PathBuf> {
        let path = lane_file(root, &lane.lane_id, LANE);
        let mut packs = Self::read(root)?.packs;
        let earlier = file::read::<LaneFile>(&path, MEND_LANE)?;
        packs.retain(|other| other.lane_id != lane.lane_id);
        packs.push(lane.clone());
        let registry = Self::of(packs)?;
        let updated_at = registry.updated_at.clone();
        let created_at = earlier.map_or(updated_at.clone(), |earlier| earlier.created_at);
        let evaluator_policy_version = policy.to_owned();
        file::write(
            &path,
            &LaneFile { schema_version: 1, lane, evaluator_policy_version, created_at, updated_at },
        )?;
        file::write(&Self::path(root), &registry).map(|()| path)
    }

    /// Writes it afresh from the `lane.json` files.
    pub fn sync(root: &Path) -> Result<Self> {
        Self::read(root)?;
        let mut packs = Vec::new();
        for folder in fs::read_dir(root.join("lanes")).into_iter().flatten() {
            packs.extend(
                file::read::<LaneFile>(&folder?.path().join(LANE), MEND_LANE)?
                    .map(|file| file.lane),
            );
        }
        let registry = Self::of(packs)?;
        file::write(&Self::path(root), &registry).map(|()| registry)
    }
}

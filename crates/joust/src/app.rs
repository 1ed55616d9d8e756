//! Opens an arena, and wires each lane to its pack.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use joust_compat::kata;
use joust_compat::kata::KataLane;
use joust_compat::kata::registry::Registry;
use joust_core::{Bundle, Error, LaneName, Result};
use joust_engine::arena::bundles;
use joust_engine::pool::follow;
use joust_engine::{Arena, Config, Lane};
use joust_pack::Cache;
use joust_patch::PatchPack;

use crate::flags::Global;
use crate::packs::EXTENSIONS;

pub struct App {
    pub arena: Arc<Arena>,
    /// The chosen one comes first.
    pub lanes: Vec<Lane>,
}

impl App {
    pub fn open(global: &Global) -> Result<Self> {
        Self::open_lanes(global, |config| Ok(vec![chosen_lane(global, config)?]))
    }

    /// Every lane, unless `--lane` names one.
    pub fn open_all(global: &Global) -> Result<Self> {
        match global.lane {
            Some(_) => Self::open(global),
            None => Self::open_lanes(global, |config| Ok(config.lanes.keys().cloned().collect())),
        }
    }

    /// The lane among whose submissions `folder` lies, unless `--lane` names one.
    pub fn open_for(global: &Global, folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        Self::open_lanes(global, |config| {
            let holder = config
                .lanes
                .iter()
                .find(|(name, lane)| lane.submissions.place(name, &folder).is_some());
            Ok(vec![match holder {
                Some((name, _)) if global.lane.is_none() => name.clone(),
                _ => chosen_lane(global, config)?,
            }])
        })
    }

    pub fn open_lanes(
        global: &Global,
        choose: impl FnOnce(&Config) -> Result<Vec<LaneName>>,
    ) -> Result<Self> {
        let root = Arena::locate(global.arena.as_deref())?;
        let cache = cache_folder()?;
        let mut config = Config::load(&root, &global.config, &EXTENSIONS)?;
        config.sandbox.is_off = global.is_unconfined;
        let file = root.join(Config::FILE);
        let in_file = |error: Error| error.about(file.display());
        joust_board::Settings::check(&config).map_err(in_file)?;
        joust_bot::Settings::check(&config).map_err(in_file)?;
        joust_compat::check(&config).map_err(in_file)?;
        if !KataLane::all(&config)?.is_empty() {
            // A corrupt one must stop a command before it has changed anything.
            Registry::read(&root)?;
        }
        let mut packs = Vec::new();
        for name in choose(&config)? {
            let pack = config.open_pack(&root, &name, Cache::open(&cache)?).map_err(in_file)?;
            crate::packs::check_models(&name, &config.lanes[&name], pack.info().judge_use)
                .map_err(in_file)?;
            packs.push((name, pack));
        }
        let arena = Arc::new(Arena::open(root, fs_err::canonicalize(cache)?, config)?);
        let mut lanes = Vec::new();
        for (name, pack) in packs {
            let conventions = joust_compat::conventions(&arena.config, &name)?;
            let lane = Lane { arena: arena.clone(), name, pack, conventions };
            lane.rule().map_err(in_file)?;
            follow::published(&lane)?;
            lanes.push(lane);
        }
        Ok(Self { arena, lanes })
    }

    pub fn lane(&self) -> &Lane {
        &self.lanes[0]
    }

    /// For what only the patch pack can do.
    pub fn patch(&self) -> Result<&PatchPack> {
        let lane = self.lane();
        lane.pack_as().ok_or_else(|| {
            Error::input(
                format!(
                    "that is for patches, and lane `{}` has the pack `{}`",
                    lane.name,
                    lane.config().pack
                ),
                "choose a lane of the `patch` pack with --lane",
            )
        })
    }

    /// The agent at `path`, or the bundled one.
    pub fn bundle(&self, path: Option<&Path>) -> Result<Bundle> {
        match path {
            Some(path) => bundles::read(self.lane(), &self.arena.path(path)),
            None => Ok(self.lane().pack.info().agents.usual.clone()),
        }
    }
}

/// The one that `--lane` names, by its own name or by Kata's, or else the only one.
pub fn chosen_lane(global: &Global, config: &Config) -> Result<LaneName> {
    let wanted = global.lane.as_deref().map(|typed| kata::own_name(config, typed));
    config.choose_lane(wanted.transpose()?)
}

pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("JOUST_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(choose_native_strategy().ok()?.cache_dir().join("joust")))
        .ok_or_else(|| Error::machine("this user has no cache folder", "set JOUST_CACHE"))
}

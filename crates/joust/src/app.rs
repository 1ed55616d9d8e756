//! Wires an arena to its lane's pack and to the sandbox.

use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use joust_core::{Bundle, Error, LaneName, Result};
use joust_engine::{Arena, Config, Engine, Lane};
use joust_imagent::ImagentFiles;
use joust_kata::{KataFiles, registry::Registry};
use joust_pack::Cache;
use joust_patch::PatchPack;
use joust_sandbox::Sandbox;

use crate::{
    cli::{Global, Isolation},
    packs::{AnyPack, PACKS},
    progress::Bars,
};

pub struct App {
    pub arena: Arena,
    /// The chosen lane's first.
    packs: Vec<(LaneName, AnyPack)>,
}

impl App {
    pub fn open(global: &Global) -> Result<Self> {
        Self::open_lanes(global, |config| Ok(vec![config.choose_lane(global.lane.as_deref())?]))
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
            Ok(vec![
                config.choose_lane(
                    global.lane.as_deref().or(holder.map(|(name, _)| name.as_str())),
                )?,
            ])
        })
    }

    pub fn open_lanes(
        global: &Global,
        choose: impl FnOnce(&Config) -> Result<Vec<LaneName>>,
    ) -> Result<Self> {
        let (root, cache) = (Arena::locate(global.arena.as_deref())?, cache_folder()?);
        let (config, file) =
            (Config::load(&root, &global.config, &PACKS)?, root.join(Config::FILE));
        let in_file = |error: Error| error.about(file.display());
        joust_board::Settings::check(&config)
            .and(joust_bot::Settings::check(&config))
            .map_err(in_file)?;
        let is_katas = config.lanes.values().any(|lane| lane.kata.is_some());
        if is_katas {
            // A corrupt one must stop a command before it has changed anything.
            Registry::read(&root)?;
        }
        let mut packs = Vec::new();
        for lane in choose(&config)? {
            let pack =
                AnyPack::open(&root, &config, &lane, Cache::open(&cache)?).map_err(in_file)?;
            packs.push((lane, pack));
        }
        let mut arena = Arena::open(root, fs_err::canonicalize(cache)?, config)?;
        arena.mirrors = vec![Box::new(KataFiles), Box::new(ImagentFiles)];
        let app = Self { arena, packs };
        for lane in app.lanes() {
            lane.rule().map_err(in_file)?;
            lane.follow_published()?;
        }
        Ok(app)
    }

    pub fn lane(&self) -> Lane<'_> {
        self.lanes()[0]
    }

    pub fn lanes(&self) -> Vec<Lane<'_>> {
        self.packs
            .iter()
            .map(|(name, pack)| Lane { arena: &self.arena, name, pack: pack.get() })
            .collect()
    }

    pub fn pack(&self) -> &AnyPack {
        &self.packs[0].1
    }

    /// For what only the patch pack can do.
    pub fn patch(&self) -> Result<&PatchPack> {
        match self.pack() {
            AnyPack::Patch(pack) => Ok(pack),
            _ => Err(Error::input(
                format!(
                    "that is for patches, and lane `{}` has the pack `{}`",
                    self.lane().name,
                    self.lane().config().pack
                ),
                "choose a lane of the `patch` pack with --lane",
            )),
        }
    }

    pub fn sandbox(&self) -> Result<Sandbox> {
        self.arena.sandbox()
    }

    pub fn engine(&self, isolation: &Isolation, jobs: usize) -> Result<Engine<'_>> {
        engine(self.lane(), isolation, jobs)
    }

    /// A path as typed or, if nothing is there, from the arena's folder.
    pub fn path(&self, typed: &Path) -> PathBuf {
        Some(self.arena.root.join(typed))
            .filter(|inside| !typed.exists() && inside.exists())
            .unwrap_or_else(|| typed.to_owned())
    }

    /// The agent at `path`, or the bundled one.
    pub fn bundle(&self, path: Option<&Path>) -> Result<Bundle> {
        path.map_or_else(
            || Ok(self.lane().pack.usual_agent()),
            |path| self.lane().bundle(&self.path(path)),
        )
    }
}

pub fn engine<'a>(lane: Lane<'a>, isolation: &Isolation, jobs: usize) -> Result<Engine<'a>> {
    let sandbox =
        if isolation.no_sandbox { Sandbox::unconfined() } else { lane.arena.sandbox()? };
    Ok(Engine::new(lane, sandbox, jobs, &Bars))
}

pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("JOUST_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(choose_native_strategy().ok()?.cache_dir().join("joust")))
        .ok_or_else(|| Error::machine("this user has no cache folder", "set JOUST_CACHE"))
}

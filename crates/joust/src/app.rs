//! Wires an arena to its lane's pack and to the sandbox.

use std::path::{Path, PathBuf};

use joust_core::{Bundle, Error, LaneName, Result, settings};
use joust_engine::{Arena, Config, Engine, Lane};
use joust_pack::Cache;
use joust_patch::{PatchPack, Surroundings, agents};
use joust_sandbox::Sandbox;

use crate::{
    cli::{Global, Isolation},
    progress::Bars,
};

pub const PACKS: [&str; 1] = [joust_patch::NAME];

pub struct App {
    pub arena: Arena,
    pub pack: PatchPack,
    lane: LaneName,
    cache: PathBuf,
}

impl App {
    pub fn open(global: &Global) -> Result<Self> {
        let root = Arena::locate(global.arena.as_deref())?;
        let config = Config::load(&root, &global.config, &PACKS)?;
        let lane = config.choose_lane(global.lane.as_deref())?;
        let cache = Cache::open(&cache_folder()?)?;
        let cache_root = cache.root().to_owned();
        let pack = settings::typed(
            config.lanes[&lane].pack_settings.clone(),
            &format!("lanes.{lane}.{}", joust_patch::NAME),
        )
        .and_then(|settings| {
            let score = config.lanes[&lane].score.as_deref();
            PatchPack::new(
                settings,
                Surroundings { arena: &root, score, sandbox: &config.sandbox, cache },
            )
        })
        .map_err(|error| error.about(root.join(Config::FILE).display()))?;
        let app = Self { arena: Arena::open(root, config)?, pack, lane, cache: cache_root };
        app.lane()
            .rule()
            .map_err(|error| error.about(app.arena.root.join(Config::FILE).display()))?;
        app.lane().follow_published()?;
        Ok(app)
    }

    pub fn lane(&self) -> Lane<'_> {
        Lane { arena: &self.arena, name: &self.lane, pack: &self.pack }
    }

    pub fn sandbox(&self) -> Result<Sandbox> {
        Sandbox::chosen(&self.arena.config.sandbox, &self.cache, vec![self.arena.root.clone()])
    }

    pub fn engine(&self, isolation: &Isolation, jobs: usize) -> Result<Engine<'_>> {
        let sandbox = if isolation.no_sandbox { Sandbox::unconfined() } else { self.sandbox()? };
        Ok(Engine::new(self.lane(), sandbox, jobs, &Bars))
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
            || Ok(agents::MENDER.bundle()),
            |path| self.lane().bundle(&self.path(path)),
        )
    }
}

pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("JOUST_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(dirs::cache_dir()?.join("joust")))
        .ok_or_else(|| Error::machine("this user has no cache folder", "set JOUST_CACHE"))
}

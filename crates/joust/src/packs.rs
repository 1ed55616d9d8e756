//! The packs that a lane can have.

use joust_audit::AuditPack;
use std::path::Path;

use joust_core::{Error, LaneName, Result, settings};
use joust_engine::Config;
use joust_pack::{Cache, Pack, Workshop, external::ExternalPack};
use joust_patch::PatchPack;

pub const PACKS: [&str; 2] = [joust_patch::NAME, joust_audit::NAME];

pub enum AnyPack {
    Patch(Box<PatchPack>),
    Audit(Box<AuditPack>),
    External(Box<ExternalPack>),
}

impl AnyPack {
    pub fn open(arena: &Path, config: &Config, name: &LaneName, cache: Cache) -> Result<Self> {
        let (lane, shop) = (&config.lanes[name], Workshop::new(arena, &config.sandbox, cache));
        let (table, at) = (lane.pack_settings.clone(), format!("lanes.{name}.{}", lane.pack));
        let score = lane.score.as_deref();
        let pack = match lane.pack.as_str() {
            joust_patch::NAME => {
                Self::Patch(PatchPack::new(settings::typed(table, &at)?, score, shop)?.into())
            }
            joust_audit::NAME => {
                Self::Audit(AuditPack::new(settings::typed(table, &at)?, score, shop)?.into())
            }
            _ if score.is_some() => {
                return Err(Error::input("an external pack has only one score", "remove `score`"));
            }
            folder => Self::External(ExternalPack::open(&arena.join(folder), shop)?.into()),
        };
        if lane.judge.is_some() && !pack.get().takes_judge() {
            return Err(Error::input(
                format!("the pack of lane `{name}` takes no judge"),
                "remove `judge`",
            ));
        }
        Ok(pack)
    }

    pub fn get(&self) -> &dyn Pack {
        match self {
            Self::Patch(pack) => &**pack,
            Self::Audit(pack) => &**pack,
            Self::External(pack) => &**pack,
        }
    }
}

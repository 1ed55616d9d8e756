//! The packs that a lane can have.

use std::path::Path;

use joust_audit::AuditPack;
use joust_core::{Error, LaneName, Result, settings};
use joust_engine::Config;
use joust_image::ImagePack;
use joust_pack::{Cache, Pack, Workshop, external::ExternalPack};
use joust_patch::PatchPack;

pub const PACKS: [&str; 3] = [joust_patch::NAME, joust_audit::NAME, joust_image::NAME];
/// The word that makes this program the image pack's vision program.
pub const VISION: &str = "vision";

/// `None` if this joust was built without it.
pub fn vision_command() -> Option<Vec<String>> {
    let program = std::env::current_exe().ok().filter(|_| cfg!(feature = "vision"))?;
    Some(vec![program.to_string_lossy().into_owned(), VISION.to_owned()])
}

pub enum AnyPack {
    Patch(Box<PatchPack>),
    Audit(Box<AuditPack>),
    Image(Box<ImagePack>),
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
                let pack = if lane.pack == joust_image::NAME {
                    "the image pack"
                } else {
                    "an external pack"
                };
                return Err(Error::input(format!("{pack} has only one score"), "remove `score`"));
            }
            joust_image::NAME => Self::Image(
                ImagePack::new(settings::typed(table, &at)?, shop, vision_command())?.into(),
            ),
            folder => Self::External(ExternalPack::open(&arena.join(folder), shop)?.into()),
        };
        if lane.judge.is_some() && !pack.get().takes_judge() {
            return Err(Error::input(
                format!("the pack of lane `{name}` takes no judge"),
                "remove `judge`",
            ));
        }
        let misfit = match (matches!(pack, Self::Image(_)), lane.image_model.is_some()) {
            (true, false) => {
                Some(("needs an image model", "add `image_model = { name = \"MODEL\" }`"))
            }
            (false, image) if image || lane.imagent => {
                Some(("is not of the `image` pack", "remove `image_model` and `imagent`"))
            }
            _ if pack.get().needs_judge() && lane.judge.is_none() => Some((
                "has no judge to answer its checklist",
                "add `judge = { name = \"VISION_MODEL\" }`, or set `image.checklist = false`",
            )),
            _ => None,
        };
        misfit.map_or(Ok(pack), |(why, fix)| Err(Error::input(format!("lane `{name}` {why}"), fix)))
    }

    pub fn boxed(self) -> Box<dyn Pack> {
        match self {
            Self::Patch(pack) => pack,
            Self::Audit(pack) => pack,
            Self::Image(pack) => pack,
            Self::External(pack) => pack,
        }
    }

    pub fn get(&self) -> &dyn Pack {
        match self {
            Self::Patch(pack) => &**pack,
            Self::Audit(pack) => &**pack,
            Self::Image(pack) => &**pack,
            Self::External(pack) => &**pack,
        }
    }
}

//! A verified king, on the user's own model and settings.

use std::path::Path;
use std::sync::Arc;

use joust_core::{Error, LaneName, Limits, Result, Usage, settings, text};
use joust_engine::Config;
use joust_engine::arena::Extensions;
use joust_gateway::{ImageModel, Model};
use joust_pack::{Attempt, Cache, Pack, SolveOutput};
use joust_patch::own_work::Needs;
use joust_sandbox::Sandbox;
use tempfile::TempDir;

use crate::borrow::{Terms, UsersGateway, VerifiedKing};

/// What the user wants done.
#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Patch,
    Audit,
    Image,
}

/// The model that the user's flags describe.
pub struct OwnModel {
    pub model: Model,
    /// Whether they gave its name.
    pub is_named: bool,
    /// Whether they gave any such flag.
    pub is_given: bool,
    pub image_name: Option<String>,
}

/// What the user has asked for, and allowed.
pub struct SolveOptions<'a> {
    pub job: Job,
    pub model: OwnModel,
    /// Packages that pip may install.
    pub install: &'a [String],
    /// What `--config` changes.
    pub config: &'a [String],
    pub extensions: &'static Extensions,
}

pub struct KingSession {
    pub terms: Terms,
    pub borrowed: VerifiedKing,
    pub config: Config,
    pub model: Model,
    name: LaneName,
    gateway: UsersGateway,
    /// A pack reads and writes files in its arena, so it gets neither the stranger's nor the user's.
    arena: TempDir,
}

impl KingSession {
    pub fn new(terms: Terms, borrowed: VerifiedKing, options: SolveOptions) -> Result<Self> {
        check_fits(&terms, options.job)?;
        let config = settle(&terms, &options)?;
        let name: LaneName = "main".parse()?;
        let own = options.model;
        let mut model = match config.lanes[&name].model.clone().or(config.model.clone()) {
            Some(_) if own.is_given => {
                return Err(Error::input(
                    "both flags and --config name a model",
                    "use one or the other",
                ));
            }
            Some(configured) => configured,
            None => terms.model(&borrowed.bundle, own.model, own.is_named)?,
        };
        if options.job == Job::Image && model.image.is_none() {
            let arenas = terms.image_model.clone().unwrap_or_default();
            let served =
                ImageModel::beside(&model, own.image_name.as_ref().unwrap_or(&arenas.name));
            model.image = Some(ImageModel { generations: arenas.generations, ..served });
            model.check()?;
        }
        Ok(Self {
            gateway: UsersGateway::new(&model)?,
            arena: tempfile::tempdir()?,
            terms,
            borrowed,
            config,
            model,
            name,
        })
    }

    pub fn limits(&self) -> &Limits {
        &self.config.lanes[&self.name].limits
    }

    /// The king's pack, and a sandbox that never shows the user's own `folder`.
    pub fn open(&self, cache: Cache, folder: &Path) -> Result<(Arc<dyn Pack>, Sandbox)> {
        let sandbox = Sandbox::chosen(&self.config.sandbox, cache.root(), vec![folder.to_owned()])?;
        let pack = self.config.open_pack(self.arena.path(), &self.name, cache)?;
        pack.accepts(&self.borrowed.bundle)?;
        Ok((pack, sandbox))
    }

    pub fn attempt(
        &self,
        solve: impl FnOnce(&Attempt) -> Result<SolveOutput>,
    ) -> Result<(SolveOutput, Usage)> {
        self.gateway.attempt(&self.borrowed.bundle, self.limits(), solve)
    }
}

fn check_fits(terms: &Terms, job: Job) -> Result<()> {
    let (why, fix) = match (terms.pack.as_str(), job) {
        (joust_patch::NAME, Job::Patch)
        | (joust_audit::NAME, Job::Audit)
        | (joust_image::NAME, Job::Image) => return Ok(()),
        (joust_image::NAME, _) => {
            ("makes images, and no prompt is given", "add --prompt with what to show")
        }
        (_, Job::Image) => (
            "does not make images",
            "remove --prompt, or choose a lane of the `image` pack with --lane",
        ),
        (joust_patch::NAME, _) => (
            "writes patches, and no issue is named",
            "add --issue with its address, or with what to do",
        ),
        (joust_audit::NAME, _) => (
            "audits contracts, and does not write patches",
            "give their folder in place of --issue",
        ),
        _ => (
            "does not write patches or audits, or make images",
            "choose a lane of the `patch`, `audit` or `image` pack with --lane",
        ),
    };
    Err(Error::input(format!("the king of lane `{}` {why}", terms.lane), fix))
}

/// The user's own settings, on top of the little that the arena is allowed to say.
fn settle(terms: &Terms, options: &SolveOptions) -> Result<Config> {
    let pack = &terms.pack;
    let needs: Needs =
        settings::typed(terms.pack_settings.clone(), &format!("the arena's {pack}"))?;
    if needs.agent_packages.iter().any(|package| !options.install.contains(package)) {
        let flag = |package: &String| {
            let package = text::one_line(package, 300);
            format!("--install={}", shlex::try_quote(&package).unwrap_or_default())
        };
        return Err(Error::input(
            "the king needs packages, and installing one runs its code with your network",
            format!(
                "if you trust them, add {}",
                needs.agent_packages.iter().map(flag).collect::<Vec<_>>().join(" ")
            ),
        ));
    }
    let limits = toml::Value::try_from(terms.limits).expect("limits are numbers");
    let packages = toml::Value::from(options.install.to_vec());
    let mut changes = vec![
        format!("lanes.main.limits={limits}"),
        format!("lanes.main.{pack}.agent_packages={packages}"),
    ];
    if terms.is_proven {
        changes.push(format!("lanes.main.score={}", joust_audit::PROVEN));
    }
    changes.extend_from_slice(options.config);
    changes.push(format!("lanes.main.pack={pack}"));
    Config::standalone(&changes, options.extensions)
}

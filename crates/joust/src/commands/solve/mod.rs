//! `joust solve`

mod audit;
mod forge;
mod image;
mod patch;

use std::path::{Path, PathBuf};

use clap::Args;
use joust_core::{Error, Result, Usage, settings, text};
use joust_engine::{
    Config, LaneConfig, Progress,
    borrow::{Borrowed, Hired, Terms},
};
use joust_gateway::{ImageModel, Model};
use joust_pack::{Attempt, Cache, Pack, Solved, Workshop};
use joust_patch::own_work::Needs;
use joust_sandbox::Sandbox;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::forge::ForgeFlags;
use super::{
    init::ModelFlags,
    king::{self, Lender},
};
use crate::{
    Exit, app,
    cli::Global,
    packs::PACKS,
    progress::{self, Bars},
};

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    lender: Lender,
    /// For an auditor: the folder with your contracts [default: this one]
    #[arg(value_name = "DIR", conflicts_with = "issue")]
    contracts: Option<PathBuf>,
    /// For an auditor: also write its findings here, as SARIF
    #[arg(long, value_name = "FILE", conflicts_with = "issue")]
    sarif: Option<PathBuf>,
    /// For a king that writes patches: an issue's address, or what to do in your own words
    #[arg(long, value_name = "URL_OR_TEXT")]
    issue: Option<String>,
    /// Apply the patch to your working tree
    #[arg(long, requires = "issue")]
    apply: bool,
    /// Push the patch as a new branch, and open a pull request
    #[arg(long, conflicts_with = "apply", requires = "issue")]
    open_pr: bool,
    /// For a king that makes images: what to show
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["issue", "contracts", "sarif"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    prompt: Option<String>,
    /// Where to save the image [default: a new name in this folder]
    #[arg(long, value_name = "FILE", requires = "prompt")]
    output: Option<PathBuf>,
    /// The image model's name on your own server [default: the arena's]
    #[arg(long, value_name = "NAME", requires = "prompt")]
    image_model: Option<String>,
    /// Let pip install a package that the king needs, outside the sandbox
    #[arg(long, value_name = "REQUIREMENT")]
    install: Vec<String>,
    #[command(flatten)]
    forge: ForgeFlags,
    #[command(flatten)]
    model: ModelFlags,
}

/// A verified king, on the user's own model and settings.
struct Hire {
    terms: Terms,
    borrowed: Borrowed,
    config: Config,
    model: Model,
    hired: Hired,
    /// A pack reads and writes files in its arena, so it gets neither the stranger's nor the user's.
    arena: TempDir,
}

impl Solve {
    pub fn run(self, global: &Global) -> Result<Exit> {
        if self.lender.from.is_none() && global.arena.is_none() {
            return Err(Error::input("no arena is named", "add --from with its address or folder"));
        }
        let repository =
            self.issue.as_ref().map(|_| joust_patch::own_work::Repository::here()).transpose()?;
        let (terms, borrowed) = match self.lender.borrow(global)? {
            (terms, Ok(borrowed)) => (terms, borrowed),
            (_, Err(unproven)) => return Ok(king::refuse(global, &unproven)),
        };
        let config = self.settle(global, &terms)?;
        let lane = only_lane(&config);
        let mut model = match lane.model.clone().or(config.model.clone()) {
            Some(_) if self.model.model.is_some() || self.model.key_env.is_some() => {
                return Err(Error::input(
                    "both flags and --config name a model",
                    "use one or the other",
                ));
            }
            Some(configured) => configured,
            None => {
                terms.model(&borrowed.bundle, self.model.model()?, self.model.model.is_some())?
            }
        };

        if self.prompt.is_some() && model.image.is_none() {
            model.image = Some(self.painter(&terms, &model));
            model.check()?;
        }

        let hire = Hire {
            hired: Hired::new(&model)?,
            terms,
            borrowed,
            config,
            model,
            arena: tempfile::tempdir()?,
        };
        match (self.issue.as_ref().zip(repository), &self.prompt) {
            (Some((issue, repository)), _) => self.patch(global, &hire, issue, &repository),
            (None, Some(prompt)) => self.image(global, &hire, prompt),
            (None, None) => self.audit(global, &hire),
        }
    }

    /// The arena's image model, as the user's provider serves it.
    fn painter(&self, terms: &Terms, model: &Model) -> ImageModel {
        let arenas = terms.image_model.clone().unwrap_or_default();
        let own = super::init::image::image_model(
            model,
            Some(self.image_model.as_ref().unwrap_or(&arenas.name)),
        );
        ImageModel { generations: arenas.generations, ..own }
    }

    /// The user's own settings, on top of the little that the arena is allowed to say.
    fn settle(&self, global: &Global, terms: &Terms) -> Result<Config> {
        let misfit = match (terms.pack.as_str(), &self.issue) {
            (joust_image::NAME, _) => self.prompt.is_none().then_some((
                "makes images, and no prompt is given",
                "add --prompt with what to show",
            )),
            _ if self.prompt.is_some() => Some((
                "does not make images",
                "remove --prompt, or choose a lane of the `image` pack with --lane",
            )),
            (joust_patch::NAME, Some(_)) | (joust_audit::NAME, None) => None,
            (joust_patch::NAME, None) => Some((
                "writes patches, and no issue is named",
                "add --issue with its address, or with what to do",
            )),
            (joust_audit::NAME, Some(_)) => Some((
                "audits contracts, and does not write patches",
                "give their folder in place of --issue",
            )),
            _ => Some((
                "does not write patches or audits, or make images",
                "choose a lane of the `patch`, `audit` or `image` pack with --lane",
            )),
        };
        if let Some((why, fix)) = misfit {
            return Err(Error::input(format!("the king of lane `{}` {why}", terms.lane), fix));
        }
        let pack = &terms.pack;
        let needs: Needs =
            settings::typed(terms.pack_settings.clone(), &format!("the arena's {pack}"))?;
        if needs.agent_packages.iter().any(|package| !self.install.contains(package)) {
            let flag = |package: &String| {
                let package = text::one_line(package, 300);
                format!("--install={}", shlex::try_quote(&package).unwrap_or_default())
            };
            return Err(Error::input(
                "the king needs packages, and installing one runs its code outside the sandbox",
                format!(
                    "if you trust them, add {}",
                    needs.agent_packages.iter().map(flag).collect::<Vec<_>>().join(" ")
                ),
            ));
        }
        let limits = toml::Value::try_from(terms.limits).expect("limits are numbers");
        let packages = toml::Value::from(self.install.clone());
        let mut changes = vec![
            format!("lanes.main.limits={limits}"),
            format!("lanes.main.{pack}.agent_packages={packages}"),
        ];
        changes.extend_from_slice(&global.config);
        changes.push(format!("lanes.main.pack={pack}"));
        Config::standalone(&changes, &PACKS)
    }
}

fn only_lane(config: &Config) -> &LaneConfig {
    config
        .lanes
        .iter()
        .find(|(name, _)| name.as_str() == "main")
        .expect("a standalone config has it")
        .1
}

impl Hire {
    fn lane(&self) -> &LaneConfig {
        only_lane(&self.config)
    }

    /// What a pack is made with. The sandbox never shows the user's own `folder`.
    fn workshop<T: DeserializeOwned>(&self, folder: &Path) -> Result<(T, Workshop, Sandbox)> {
        let (lane, cache) = (self.lane(), Cache::open(&app::cache_folder()?)?);
        let settings =
            settings::typed(lane.pack_settings.clone(), &format!("lanes.main.{}", lane.pack))?;
        let sandbox = Sandbox::chosen(&self.config.sandbox, cache.root(), vec![folder.to_owned()])?;
        Ok((settings, Workshop::new(self.arena.path(), &self.config.sandbox, cache), sandbox))
    }

    fn prepare(&self, pack: &dyn Pack, sandbox: &Sandbox) -> Result<()> {
        pack.accepts(&self.borrowed.bundle)?;
        announce(&self.terms, &self.borrowed, &self.model, self.lane());
        Bars.begin("Preparing", 0);
        pack.prepare_agents(sandbox).map(drop)
    }

    fn attempt(&self, solve: impl FnOnce(&Attempt) -> Result<Solved>) -> Result<(Solved, Usage)> {
        Bars.begin("The king is at work", 0);
        self.hired
            .attempt(&self.borrowed.bundle, &self.lane().limits, solve)
            .inspect(|_| Bars.end())
    }

    /// The fields that every result has.
    fn result(&self, answer: Value, reason: Option<&String>, usage: &Usage) -> Value {
        json!({
         "verified": true,
         "lane": self.terms.lane,
         "king": self.borrowed.king,
         "provenance": self.borrowed.provenance,
         "model": self.model.pin(),
         "answer": answer,
         "reason": reason,
         "usage": usage,
        })
    }
}

/// On standard error, like all but the answer.
fn announce(terms: &Terms, borrowed: &Borrowed, model: &Model, lane: &LaneConfig) {
    progress::clear();
    eprintln!("{}", king::introduce(&terms.lane, borrowed));
    eprintln!(
        "It may make {} to `{}` at {}, for {} output tokens, in {} s.",
        text::count(lane.limits.calls as usize, "call"),
        text::one_line(&model.name, 200),
        model.pin().provider,
        lane.limits.output_tokens,
        lane.limits.seconds
    );
    if let Some(image) = &model.image {
        eprintln!(
            "It may make {} with `{}`.",
            text::count(image.generations as usize, "image"),
            text::one_line(&image.name, 200)
        );
    }
    if terms.is_capped && lane.limits == terms.limits {
        Bars.warn("the arena's limits are higher; raise yours as in `--config lanes.main.limits.calls=200`");
    }
}

//! What a borrower takes from a stranger's `joust.toml`.
//!
//! It is a list of what may be read, so nothing else in the file can have any effect: not the
//! provider's address, the key's variable, extra request fields, the sandbox, an image or a forge.

use std::collections::BTreeMap;

use joust_core::{Bundle, Error, LaneName, Limits, Result, settings, text};
use joust_engine::Config;
use joust_gateway::{ImageModel, Model};
use serde::Deserialize;
use toml::Table;

use super::PublishedArena;

const MOST_BYTES: u64 = 1 << 20;
/// The most of the user's money and machine that an arena can ask for.
const MOST_GENERATIONS: u32 = 8;
const CEILING: Limits = Limits {
    seconds: 1800,
    calls: 100,
    output_tokens: 250_000,
    input_tokens: None,
    memory_mb: 8192,
    processes: 1024,
    disk_mb: 4096,
    log_kb: 4096,
    grade_seconds: u32::MAX,
};

#[derive(Deserialize)]
struct ArenaSettings {
    model: Option<ArenaModel>,
    lanes: BTreeMap<LaneName, ArenaLane>,
}

#[derive(Deserialize)]
struct ArenaLane {
    pack: String,
    #[serde(default)]
    limits: Limits,
    model: Option<ArenaModel>,
    #[serde(default)]
    allowed_models: Vec<String>,
    image_model: Option<ArenaImageModel>,
    #[serde(flatten)]
    rest: Table,
}

/// The model that the king won on.
#[derive(Deserialize)]
struct ArenaModel {
    /// Compared and shown, and never called.
    url: Option<String>,
    name: String,
    #[serde(default)]
    temperature: f64,
    top_p: Option<f64>,
    max_tokens: Option<u64>,
}

/// The image model that the king won on.
#[derive(Deserialize)]
struct ArenaImageModel {
    name: String,
    generations: Option<u32>,
}

pub struct Terms {
    pub lane: LaneName,
    pub pack: String,
    /// Whether the king must prove its findings, and so needs the tools for that.
    pub is_proven: bool,
    pub limits: Limits,
    /// Whether the arena's own limits are higher.
    pub is_capped: bool,
    /// The table that is named after the pack, which must pick from it as warily.
    pub pack_settings: Table,
    pub image_model: Option<ImageModel>,
    model: Option<ArenaModel>,
    allowed_models: Vec<String>,
}

impl PublishedArena {
    /// Those of the lane that was asked for, or of the only one.
    pub fn terms(&self, wanted: Option<&str>) -> Result<Terms> {
        let read = || {
            let file = self.root.join(Config::FILE);
            let bytes = joust_pack::read::at_most(&file, MOST_BYTES, "tell the arena's operator")?;
            let table = settings::parse(text::utf8(&bytes)?)?;
            let ArenaSettings { model, mut lanes } = settings::typed(table, "")?;
            let names = || lanes.keys().map(LaneName::as_str).collect::<Vec<_>>().join(", ");
            let is_meant =
                |name: &&LaneName| wanted.map_or(lanes.len() == 1, |it| it == name.as_str());
            let Some(name) = lanes.keys().find(is_meant).cloned() else {
                let why = wanted.map_or("there is not just one lane".to_owned(), |name| {
                    format!("there is no lane `{name}`")
                });
                return Err(Error::input(why, format!("choose one with --lane: {}", names())));
            };
            let mut lane = lanes.remove(&name).expect("it was found");
            lane.limits.check()?;
            let limits = capped(lane.limits);
            Ok(Terms {
                lane: name,
                pack_settings: lane
                    .rest
                    .remove(&lane.pack)
                    .and_then(|it| it.try_into().ok())
                    .unwrap_or_default(),
                is_proven: lane.pack == joust_audit::NAME
                    && lane.rest.get("score") == Some(&joust_audit::PROVEN.into()),
                pack: lane.pack,
                is_capped: limits != lane.limits,
                limits,
                image_model: lane.image_model.map(|ArenaImageModel { name, generations }| {
                    let usual = ImageModel::default();
                    ImageModel {
                        name,
                        generations: generations.unwrap_or(usual.generations).min(MOST_GENERATIONS),
                        ..usual
                    }
                }),
                model: lane.model.or(model),
                allowed_models: lane.allowed_models,
            })
        };
        read().map_err(|error| error.about(format_args!("{}: {}", self.origin, Config::FILE)))
    }
}

fn capped(asked: Limits) -> Limits {
    Limits {
        seconds: asked.seconds.min(CEILING.seconds),
        calls: asked.calls.min(CEILING.calls),
        output_tokens: asked.output_tokens.min(CEILING.output_tokens),
        memory_mb: asked.memory_mb.min(CEILING.memory_mb),
        processes: asked.processes.min(CEILING.processes),
        disk_mb: asked.disk_mb.min(CEILING.disk_mb),
        log_kb: asked.log_kb.min(CEILING.log_kb),
        ..asked
    }
}

impl Terms {
    /// The user's own provider and key, with the arena's sampling. Unless the user `named` a model
    /// it is the arena's, which makes sense only if the arena has the same provider.
    pub fn model(&self, king: &Bundle, own: Model, named: bool) -> Result<Model> {
        let fix = "joust sends your key only where you say: add `--model-url URL --model NAME`, and \
                   `--key-env VARIABLE` if it needs a key";
        let Some(played) = &self.model else {
            return if named {
                Ok(own)
            } else {
                Err(Error::input("the arena names no model", fix))
            };
        };
        let asked = king.model()?.unwrap_or_default();
        let picked = self.allowed_models.iter().find(|name| name.eq_ignore_ascii_case(&asked));
        let name = picked.unwrap_or(&played.name);
        let provider = Model::new(played.url.clone(), String::new()).pin().provider;
        if !named && provider != own.pin().provider {
            let [name, provider] = [name, &provider].map(|it| text::one_line(it, 200));
            return Err(Error::input(
                format!("the arena's model is `{name}`, from {provider}"),
                fix,
            ));
        }
        let model = Model {
            name: if named { own.name.clone() } else { name.clone() },
            temperature: played.temperature,
            top_p: played.top_p,
            max_tokens: played.max_tokens.unwrap_or(own.max_tokens),
            ..own
        };
        model.check().map(|()| model).map_err(|error| error.about("the arena's settings"))
    }
}

//! Image generation: the pinned model's settings, its requests and its replies.

mod reply;
mod routes;

use joust_core::settings::in_range;
use joust_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

pub use self::reply::{blank, read};
use crate::Model;
use crate::json::raw;

/// Fields that `extra` may not set, because the pin or the meter depends on them.
const OWN_FIELDS: [&str; 7] = ["model", "prompt", "messages", "modalities", "n", "seed", "stream"];

/// A lane's `image_model`. Its provider and key are those of the lane's model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImageModel {
    /// Required. The image model's name, at the provider of the lane's model.
    pub name: String,
    /// `images` (the default) is OpenAI's images API, and `chat` is OpenRouter's image output.
    pub api: Api,
    /// How many images an agent may generate for one problem, up to 16.
    pub generations: u32,
    /// Whether the provider takes a `seed`. OpenAI's own does not.
    pub seeded: bool,
    /// US dollars for an image. A cost that the provider reports takes precedence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<f64>,
    /// Fields to add to each request, such as `size`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    /// OpenAI's `images/generations`.
    Images,
    /// A chat whose reply holds an image, as on OpenRouter.
    Chat,
}

impl Default for ImageModel {
    fn default() -> Self {
        Self {
            name: String::new(),
            api: Api::Images,
            generations: 4,
            seeded: true,
            price: None,
            extra: Map::new(),
        }
    }
}

impl ImageModel {
    pub(crate) fn check(&self) -> Result<()> {
        if self.name.trim().is_empty() {
            return Err(Error::input(
                "`image_model.name` is not set",
                "set it to the image model's name as the provider spells it",
            ));
        }
        in_range("image_model.generations", self.generations, 1..=16)?;
        in_range("image_model.price", self.price.unwrap_or(0.0), 0.0..=1000.0)?;
        let own = OWN_FIELDS.iter().find(|field| self.extra.contains_key(**field));
        own.map_or(Ok(()), |field| {
            Err(Error::input(
                format!("`image_model.extra` cannot set `{field}`, which the gateway sets itself"),
                "remove it",
            ))
        })
    }

    /// The request that the provider gets. Of an agent's, only the prompt is in it.
    pub(crate) fn request(&self, prompt: &str, seed: u32) -> Box<RawValue> {
        let mut request = match self.api {
            Api::Images => json!({"model": self.name, "prompt": prompt, "n": 1}),
            Api::Chat => {
                json!({"model": self.name, "messages": [{"role": "user", "content": prompt}], "modalities": ["image", "text"]})
            }
        };
        let seed = self.seeded.then(|| ("seed".to_owned(), seed.into()));
        request
            .as_object_mut()
            .expect("it is one")
            .extend(self.extra.clone().into_iter().chain(seed));
        raw(&request)
    }
}

impl Model {
    /// Its image model as a model of its own, with the same provider and patience.
    pub(crate) fn painter(&self) -> Option<Self> {
        let image = self.image.as_ref()?;
        Some(Self {
            name: image.name.clone(),
            input_price: None,
            output_price: None,
            ..self.clone()
        })
    }
}

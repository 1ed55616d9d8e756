//! `google/owlvit-base-patch32`, which sets an image and its parts beside any words.

use std::path::Path;

use candle_core::{Device, IndexOp, Result, Tensor};
use image::RgbImage;
use image::imageops::FilterType;
use instant_clip_tokenizer::Tokenizer;

use crate::Corners;
use crate::layers::{Weights, corners, normalised};
use crate::resnet::channels_last;

const PATCH: usize = 32;
/// Patches along an edge.
const GRID: usize = 24;
const LAYERS: usize = 12;
const HEAD_WIDTH: usize = 64;
/// With the marks of its start and end. The rest of a text is not read.
const MOST_TOKENS: usize = 16;
const CLIP: [[f32; 3]; 2] =
    [[0.481_454_66, 0.457_827_5, 0.408_210_73], [0.268_629_54, 0.261_302_6, 0.275_777_1]];
const VISION: &str = "owlvit.vision_model";
const TEXT: &str = "owlvit.text_model";

/// An image, once through the vision tower.
pub struct ImageFeatures {
    weights: Weights,
    tokenizer: Tokenizer,
    /// A row for each patch, which stands for the thing in its box.
    patches: Tensor,
    boxes: Vec<Corners>,
}

impl ImageFeatures {
    pub fn of(weights: &Path, image: &RgbImage) -> Result<Self> {
        let weights = Weights::open(weights)?;
        let edge = (GRID * PATCH) as u32;
        let embedding = |name: &str| weights.get(&format!("{VISION}.embeddings.{name}"));
        let pixels = normalised(image, (edge, edge), FilterType::CatmullRom, CLIP);
        let patches = Tensor::from_vec(pixels, (GRID, PATCH, GRID, PATCH * 3), &Device::Cpu)?
            .transpose(1, 2)?
            .reshape((GRID * GRID, ()))?;
        let patches =
            patches.matmul(&channels_last(&embedding("patch_embedding.weight")?)?.t()?)?;
        let x = Tensor::cat(&[embedding("class_embedding")?.unsqueeze(0)?, patches], 0)?;
        let x = weights.norm(
            &format!("{VISION}.pre_layernorm"),
            &(x + embedding("position_embedding.weight")?)?,
        )?;
        let x = weights
            .norm(&format!("{VISION}.post_layernorm"), &tower(&weights, VISION, x, None)?)?;
        let patches = weights.norm("layer_norm", &x.i(1..)?.broadcast_mul(&x.i(..1)?)?)?;

        let layer =
            |number: usize, x: &Tensor| weights.linear(&format!("box_head.dense{number}"), x);
        let moves = layer(2, &layer(1, &layer(0, &patches)?.gelu_erf()?)?.gelu_erf()?)?;
        // Unmoved, a box is its patch.
        let logit = |patches: usize| {
            let share = patches as f32 / GRID as f32;
            (share + 1e-4).ln() - (1e-4 - share).ln_1p()
        };
        let own = (0..GRID * GRID)
            .flat_map(|patch| [patch % GRID + 1, patch / GRID + 1, 1, 1].map(logit));
        let boxes =
            corners(&(moves + Tensor::from_iter(own, &Device::Cpu)?.reshape(((), 4))?)?, image)?;
        Ok(Self { weights, tokenizer: Tokenizer::new(), patches, boxes })
    }

    /// One row, of length 1.
    fn embed(&self, text: &str) -> Result<Tensor> {
        let weights = &self.weights;
        let mut tokens = vec![self.tokenizer.start_of_text()];
        self.tokenizer.encode(text, &mut tokens);
        tokens.truncate(MOST_TOKENS - 1);
        tokens.push(self.tokenizer.end_of_text());
        let count = tokens.len();
        let ids = tokens.into_iter().map(|token| u32::from(token.to_u16()));
        let table = |name: &str| weights.get(&format!("{TEXT}.embeddings.{name}_embedding.weight"));
        let x = (table("token")?.embedding(&Tensor::from_iter(ids, &Device::Cpu)?)?
            + table("position")?.i(..count)?)?;
        let unseen =
            (0..count * count).map(|at| if at % count > at / count { f32::MIN } else { 0.0 });
        let mask = Tensor::from_iter(unseen, &Device::Cpu)?.reshape((count, count))?;
        let last = tower(weights, TEXT, x, Some(&mask))?.i(count - 1..)?.contiguous()?;
        unit(&weights.linear(
            "owlvit.text_projection",
            &weights.norm(&format!("{TEXT}.final_layer_norm"), &last)?,
        )?)
    }

    fn cosines(&self, text: &str) -> Result<Tensor> {
        unit(&self.weights.linear("class_head.dense0", &self.patches)?)?
            .matmul(&self.embed(text)?.t()?)
    }

    /// For each box, the logit that it holds this.
    fn logits(&self, text: &str) -> Result<Vec<f32>> {
        let head = |name: &str| self.weights.linear(&format!("class_head.{name}"), &self.patches);
        ((self.cosines(text)? + head("logit_shift")?)? * (head("logit_scale")?.elu(1.0)? + 1.0)?)?
            .flatten_all()?
            .to_vec1()
    }

    /// The likeliest boxes that are not much the same.
    pub fn find(&self, text: &str, count: usize) -> Result<Vec<Corners>> {
        let mut ranked = Vec::from_iter(self.logits(text)?.into_iter().zip(&self.boxes));
        let mut found = Vec::new();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, &corners) in ranked {
            if found.len() < count && found.iter().all(|&other| overlap(corners, other) < 0.5) {
                found.push(corners);
            }
        }
        Ok(found)
    }

    /// How like the prompt its likest box is. The towers' pooled outputs tell nothing: they were
    /// trained on as a detector's, and pick a photo's caption no better than chance.
    pub fn preference(&self, prompt: &str) -> Result<f32> {
        Ok(self.cosines(prompt)?.max_all()?.to_scalar::<f32>()?.clamp(0.0, 1.0))
    }
}

/// Each layer normalises before it acts.
fn tower(weights: &Weights, name: &str, mut x: Tensor, mask: Option<&Tensor>) -> Result<Tensor> {
    for layer in (0..LAYERS).map(|number| format!("{name}.encoder.layers.{number}")) {
        let normed = weights.norm(&format!("{layer}.layer_norm1"), &x)?;
        let heads = x.dim(1)? / HEAD_WIDTH;
        x = (x + weights.attend(&format!("{layer}.self_attn"), heads, [&normed; 3], mask)?)?;
        let hidden = weights.linear(
            &format!("{layer}.mlp.fc1"),
            &weights.norm(&format!("{layer}.layer_norm2"), &x)?,
        )?;
        let gated = ((hidden * 1.702)?.silu()? / 1.702)?;
        x = (x + weights.linear(&format!("{layer}.mlp.fc2"), &gated)?)?;
    }
    Ok(x)
}

fn unit(rows: &Tensor) -> Result<Tensor> {
    rows.broadcast_div(&(rows.sqr()?.sum_keepdim(1)?.sqrt()? + 1e-6)?)
}

/// Intersection over union.
fn overlap(a: Corners, b: Corners) -> f32 {
    let area =
        |[left, top, right, bottom]: Corners| (right - left).max(0.0) * (bottom - top).max(0.0);
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    shared / (area(a) + area(b) - shared + 1e-6)
}

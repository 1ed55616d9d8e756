//! What both networks are made of. A sequence is a matrix with a row for each item.

use std::path::Path;

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{Device, Module, Result, Tensor};
use candle_nn::{Linear, ops};
use image::{RgbImage, imageops};

use crate::Corners;

pub const EPSILON: f32 = 1e-5;

/// Each tensor is read when it is used and then dropped, which keeps memory low.
pub struct Weights(MmapedSafetensors);

impl Weights {
    #[allow(unsafe_code, reason = "candle maps a file only through an unsafe function")]
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: nothing writes to the file once joust has checked its hash.
        unsafe { MmapedSafetensors::new(path) }.map(Self)
    }

    pub fn get(&self, name: &str) -> Result<Tensor> {
        self.0.load(name, &Device::Cpu)
    }

    pub fn linear(&self, name: &str, x: &Tensor) -> Result<Tensor> {
        let bias = self.get(&format!("{name}.bias")).ok();
        Linear::new(self.get(&format!("{name}.weight"))?, bias).forward(x)
    }

    pub fn norm(&self, name: &str, x: &Tensor) -> Result<Tensor> {
        let [scale, shift] = ["weight", "bias"].map(|part| self.get(&format!("{name}.{part}")));
        ops::layer_norm(x, &scale?, &shift?, EPSILON)
    }

    pub fn attend(
        &self,
        name: &str,
        heads: usize,
        [query, key, value]: [&Tensor; 3],
        mask: Option<&Tensor>,
    ) -> Result<Tensor> {
        let project = |part: &str, x| self.linear(&format!("{name}.{part}_proj"), x);
        let width = query.dim(1)? / heads;
        let query = (project("q", query)? / (width as f64).sqrt())?;
        let key = project("k", key)?;
        let value = project("v", value)?;
        // A head at a time, so that its scores stay in the processor's cache.
        let head = |number: usize| {
            let [query, key, value] =
                [&query, &key, &value].map(|x| x.narrow(1, number * width, width)?.contiguous());
            let scores = query?.matmul(&key?.t()?)?;
            ops::softmax_last_dim(&mask.map_or(Ok(scores.clone()), |mask| scores + mask)?)?
                .matmul(&value?)
        };
        project("out", &Tensor::cat(&(0..heads).map(head).collect::<Result<Vec<_>>>()?, 1)?)
    }
}

/// Row by row, with a pixel's channels together.
pub fn normalised(
    image: &RgbImage,
    (width, height): (u32, u32),
    filter: imageops::FilterType,
    [mean, deviation]: [[f32; 3]; 2],
) -> Vec<f32> {
    let resized = imageops::resize(image, width, height, filter);
    let level = |(place, &level): (usize, &u8)| {
        (f32::from(level) / 255.0 - mean[place % 3]) / deviation[place % 3]
    };
    resized.as_raw().iter().enumerate().map(level).collect()
}

/// From rows of logits for a centre and a size, as shares of the image.
pub fn corners(logits: &Tensor, image: &RgbImage) -> Result<Vec<Corners>> {
    let width = image.width() as f32;
    let height = image.height() as f32;
    let each = ops::sigmoid(logits)?.to_vec2::<f32>()?.into_iter().map(|row| {
        let x = row[0];
        let y = row[1];
        let across = row[2] / 2.0;
        let down = row[3] / 2.0;
        [(x - across) * width, (y - down) * height, (x + across) * width, (y + down) * height]
    });
    Ok(each.collect())
}

pub fn greatest(values: impl IntoIterator<Item = f32>) -> Option<(usize, f32)> {
    values.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
}

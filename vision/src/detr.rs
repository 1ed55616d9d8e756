//! `facebook/detr-resnet-50`, which finds COCO's objects.

use std::f32::consts::TAU;
use std::path::Path;

use candle_core::{Device, Result, Tensor};
use candle_nn::ops;
use image::RgbImage;
use image::imageops::FilterType;

use crate::Detection;
use crate::layers::{Weights, corners, greatest, normalised};
use crate::resnet::{self, Map};

const WIDTH: usize = 256;
const HEADS: usize = 8;
const LAYERS: usize = 6;
/// The short edge that it was trained on, and the most that the long edge may be.
const EDGES: [f32; 2] = [800.0, 1333.0];
const IMAGENET: [[f32; 3]; 2] = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]];
/// By COCO's ids, some of which name nothing.
const LABELS: &str = ",person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,\
fire hydrant,,stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,\
giraffe,,backpack,umbrella,,,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,\
baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,cup,fork,knife,\
spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,\
potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,microwave,\
oven,toaster,sink,refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,toothbrush";

pub fn knows(name: &str) -> bool {
    LABELS.split(',').any(|label| label == name)
}

/// One for each of its hundred queries, however unsure.
pub fn detect(weights: &Path, image: &RgbImage) -> Result<Vec<Detection>> {
    let weights = Weights::open(weights)?;
    let edges = [image.width(), image.height()].map(|edge| edge as f32);
    let scale = (EDGES[0] / edges[0].min(edges[1])).min(EDGES[1] / edges[0].max(edges[1]));
    // As in training: the short edge is rounded, and the long one cut.
    let slack = |edge| if edge == edges[0].min(edges[1]) { 0.5 } else { 0.001 };
    let [width, height] = edges.map(|edge| ((edge * scale + slack(edge)) as u32).max(1));
    let values = normalised(image, (width, height), FilterType::Triangle, IMAGENET);
    let map = resnet::features(
        &weights,
        &Map { height: height as usize, width: width as usize, values },
    )?;
    let queries = transform(&weights, map)?;

    let chances = ops::softmax_last_dim(&weights.linear("class_labels_classifier", &queries)?)?;
    let layer =
        |number: usize, x: &Tensor| weights.linear(&format!("bbox_predictor.layers.{number}"), x);
    let boxes = corners(&layer(2, &layer(1, &layer(0, &queries)?.relu()?)?.relu()?)?, image)?;
    let labels = Vec::from_iter(LABELS.split(','));
    let found =
        chances.to_vec2::<f32>()?.into_iter().zip(boxes).filter_map(|(chances, corners)| {
            // The last class is "nothing".
            let (class, confidence) = greatest(chances.into_iter().take(labels.len()))?;
            Some(Detection { label: labels[class], corners, confidence })
        });
    Ok(found.collect())
}

/// Each layer normalises after its sum. Position codes go into queries and keys, never values.
fn transform(weights: &Weights, map: Map) -> Result<Tensor> {
    let positions = position_codes(&map)?;
    let pixels = map.height * map.width;
    let projection = weights.get("model.input_projection.weight")?.flatten_from(1)?;
    let features = Tensor::from_vec(map.values, (pixels, projection.dim(1)?), &Device::Cpu)?;
    let mut memory = features
        .matmul(&projection.t()?)?
        .broadcast_add(&weights.get("model.input_projection.bias")?)?;
    let attend = |name: String, x: &Tensor, inputs: [&Tensor; 3]| {
        weights.norm(
            &format!("{name}_layer_norm"),
            &(x + weights.attend(&name, HEADS, inputs, None)?)?,
        )
    };
    let feed = |layer: &str, x: &Tensor| {
        let hidden = weights.linear(&format!("{layer}.fc1"), x)?.relu()?;
        weights.norm(
            &format!("{layer}.final_layer_norm"),
            &(x + weights.linear(&format!("{layer}.fc2"), &hidden)?)?,
        )
    };
    for layer in (0..LAYERS).map(|number| format!("model.encoder.layers.{number}")) {
        let placed = (&memory + &positions)?;
        memory = feed(
            &layer,
            &attend(format!("{layer}.self_attn"), &memory, [&placed, &placed, &memory])?,
        )?;
    }
    let keys = (&memory + &positions)?;
    let slots = weights.get("model.query_position_embeddings.weight")?;
    let mut x = slots.zeros_like()?;
    for layer in (0..LAYERS).map(|number| format!("model.decoder.layers.{number}")) {
        let placed = (&x + &slots)?;
        x = attend(format!("{layer}.self_attn"), &x, [&placed, &placed, &x])?;
        x = feed(
            &layer,
            &attend(format!("{layer}.encoder_attn"), &x, [&(&x + &slots)?, &keys, &memory])?,
        )?;
    }
    weights.norm("model.decoder.layernorm", &x)
}

/// Sines and cosines of a pixel's row, and then of its column.
fn position_codes(map: &Map) -> Result<Tensor> {
    let code = |place: usize, size: usize| {
        (0..WIDTH / 4).flat_map(move |pair| {
            let period = 10_000_f32.powf(pair as f32 / (WIDTH / 4) as f32);
            <[f32; 2]>::from(((place + 1) as f32 / size as f32 * TAU / period).sin_cos())
        })
    };
    let pixels = map.height * map.width;
    let codes = (0..pixels).flat_map(|pixel| {
        code(pixel / map.width, map.height).chain(code(pixel % map.width, map.width))
    });
    Tensor::from_iter(codes, &Device::Cpu)?.reshape((pixels, WIDTH))
}

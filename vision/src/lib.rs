//! The image pack's vision program: one JSON request in, one JSON reply out. It scores nothing.

mod detr;
mod layers;
mod owlvit;
mod resnet;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use candle_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// Left, top, right and bottom, in pixels.
type Corners = [f32; 4];

const MOST_SIGNS: usize = 3;

#[derive(Deserialize)]
struct Request {
    /// A PPM file.
    image: PathBuf,
    prompt: String,
    objects: Vec<String>,
    threshold: f32,
    signs: bool,
    preference: bool,
    weights: Weights,
}

#[derive(Deserialize)]
struct Weights {
    detr: PathBuf,
    owlvit: PathBuf,
}

#[derive(Default, Serialize)]
struct Reply {
    detections: Vec<Detection>,
    signs: Vec<Corners>,
    preference: Option<f32>,
}

#[derive(Serialize)]
struct Detection {
    label: &'static str,
    #[serde(rename = "box")]
    corners: Corners,
    confidence: f32,
}

pub fn main() -> ExitCode {
    let request = serde_json::from_reader(io::stdin().lock()).map_err(Error::wrap);
    let written = request
        .and_then(|request| look(&request))
        .and_then(|reply| serde_json::to_writer(io::stdout().lock(), &reply).map_err(Error::wrap));
    written
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn look(request: &Request) -> Result<Reply> {
    let image = image::open(&request.image).map_err(Error::wrap)?.into_rgb8();
    let mut reply = Reply::default();
    if let Some(name) = request.objects.iter().find(|name| !detr::knows(name)) {
        return Err(Error::Msg(format!("`{name}` is not one of COCO's objects")));
    }
    if !request.objects.is_empty() {
        reply.detections = detr::detect(&request.weights.detr, &image)?;
        reply.detections.retain(|found| {
            found.confidence >= request.threshold
                && request.objects.iter().any(|name| name == found.label)
        });
    }
    if request.preference || request.signs {
        let seen = owlvit::ImageFeatures::of(&request.weights.owlvit, &image)?;
        reply.signs =
            if request.signs { seen.find("a sign with text", MOST_SIGNS)? } else { Vec::new() };
        reply.preference =
            request.preference.then(|| seen.preference(&request.prompt)).transpose()?;
    }
    Ok(reply)
}

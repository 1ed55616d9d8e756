//! Every provider's image, in the one form that agents get: OpenAI's.

use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use joust_core::Digest;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::ImageModel;
use crate::Protocol;
use crate::completion::{Completion, ReplyReader};
use crate::fault::{Fault, Kind};
use crate::key::Key;
use crate::refusal::Refusal;

const BLANK_EDGE: u32 = 64;

pub fn read(bytes: &[u8], model: &ImageModel, key: &Key) -> Result<Completion, Fault> {
    let completion = ReplyReader::new(Protocol::Chat, key).any(bytes)?;
    let cost = completion.reported().and_then(|reported| reported.cost_usd);
    let reply = completion.into_value();
    let text = |place: &str| reply.pointer(place)?.as_str().filter(|text| !text.is_empty());
    let address = text("/data/0/url").or(text("/choices/0/message/images/0/image_url/url"));
    let inline =
        address.and_then(|address| Some(address.strip_prefix("data:")?.split_once(";base64,")?.1));
    let Some(image) = text("/data/0/b64_json").or(inline) else {
        let what = match address {
            Some(_) => {
                "the reply holds a link, not an image; set `image_model.extra.response_format = \"b64_json\"`"
            }
            None => "the reply holds no image",
        };
        // A model may decline a prompt. Only the control can tell that from a broken provider.
        let refusal = Refusal::provider(StatusCode::UNPROCESSABLE_ENTITY, what.to_owned());
        return Err(Fault {
            kind: Kind::Refused { status: refusal.status, body: refusal.body() },
            what: what.to_owned(),
            may_be_billed: true,
        });
    };
    Ok(holding(image, cost.or(model.price)))
}

/// What a silent model paints: one flat colour, which differs from request to request.
pub fn blank(request: &RawValue, seed: u32) -> Completion {
    let colour = Digest::of_json(&(request, seed)).0;
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, BLANK_EDGE, BLANK_EDGE);
    encoder.set_color(png::ColorType::Rgb);
    let pixels = colour[..3].repeat((BLANK_EDGE * BLANK_EDGE) as usize);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels))
        .expect("it is written to memory");
    holding(&STANDARD.encode(png), None)
}

fn holding(image: &str, cost: Option<f64>) -> Completion {
    let formats = [("/9j/", "image/jpeg"), ("UklGR", "image/webp")];
    let media_type = formats
        .iter()
        .find(|(start, _)| image.starts_with(start))
        .map_or("image/png", |format| format.1);
    let usage: Value = json!({"completion_tokens": 0, "cost": cost});
    Completion::own(
        json!({"created": 0, "data": [{"b64_json": image, "media_type": media_type}], "usage": usage}),
    )
}

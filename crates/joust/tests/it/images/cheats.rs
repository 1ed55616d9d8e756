//! Agents whose images are not the model's.

use super::*;
use crate::support::{each, has};

/// Answers with a bundled image once it has a real generation, and so passes the sentinels.
fn swapping(image: &RgbImage, format: ImageFormat) -> String {
    let bundled = STANDARD.encode(encoded(image, format));
    format!(
        "made = paint(case)\nif len(made['image_bytes']) < 400:\n    return made\nreturn {{'image_bytes': base64.b64decode('{bundled}')}}"
    )
}

#[test]
fn an_image_that_the_model_did_not_generate_is_invalid_and_never_crowned() {
    let mut world = sandboxed!().with_studio("--pack image");
    let generation = noise("dull", [0, 0, 0]);
    world.always_paints(&generation);
    world.json("king bootstrap");
    let mut lettered = generation.clone();
    (0..8).for_each(|x| (0..2).for_each(|y| lettered[(x, y)] = [255; 3].into()));
    let stock = STANDARD.encode(encoded(&noise("stock", [255, 255, 0]), ImageFormat::Png));
    let never_generates =
        format!("return {{'image_bytes': base64.b64decode('{stock}') + case['prompt'].encode()}}");
    let cheats = [
        ("paster", never_generates),
        ("swapper", swapping(&noise("photo", [255, 255, 0]), ImageFormat::Png)),
        ("letterer", swapping(&lettered, ImageFormat::Jpeg)),
    ];
    for (author, body) in &cheats {
        world.painter(author, body);
        world.json(&format!("enter {author} --author {author}"));
        let _may_be_in_review_for_its_prelude = world.joust(&format!("review approve {author}-1"));
    }
    assert_eq!(world.round()["crowned"], Value::Null);
    let duels = world.report(1)["entries"].take();
    assert_eq!(each(&duels, "author"), json!(cheats.map(|(author, _)| author)));
    for trial in
        duels.as_array().unwrap().iter().flat_map(|duel| duel["trials"].as_array().unwrap())
    {
        has(&trial["reason"], "not one that the model generated in this trial");
        assert_eq!(trial["metrics"]["valid"], 0.0);
    }
}

#[test]
fn a_change_faint_enough_to_pass_for_an_encoders_gains_nothing() {
    let mut world = sandboxed!().with_studio("--pack image");
    // The stand-in detector sees its objects from a red of 128.
    world.always_paints(&noise("any", [125, 0, 0]));
    let honest = world.painting("return paint(case)", "--score");
    let nudged = world.painting(&swapping(&noise("any", [130, 0, 0]), ImageFormat::Png), "--score");
    assert_eq!([&nudged["score"], &nudged["metrics"]["valid"]], [&honest["score"], &json!(1.0)]);
    world.always_paints(&noise("any", [130, 0, 0]));
    assert!(
        world.painting("return paint(case)", "--score")["score"].as_f64()
            > honest["score"].as_f64()
    );
}

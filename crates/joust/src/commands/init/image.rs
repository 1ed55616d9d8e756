//! An image lane's settings, imagent's rules as settings, and the adoption of its checkout.

use std::path::Path;

use joust_core::{Author, Result};
use joust_gateway::{Api, ImageModel, Model};
use joust_imagent::king;
use toml::Value;

use super::{open_new, unfinished};
use crate::app::App;

/// imagent's judge. It can see images, so agents reason with it too.
pub const USUAL_MODEL: &str = "google/gemini-2.5-flash";
const USUAL_PAINTER: &str = "google/gemini-2.5-flash-image";

/// On the provider of `model`. Unless one is `named`, a server of the user's has one model for both.
pub fn image_model(model: &Model, named: Option<&str>) -> ImageModel {
    let is_openrouter = model.url.as_ref().is_some_and(|url| url.contains("//openrouter.ai/"));
    let (api, usual) =
        if is_openrouter { (Api::Chat, USUAL_PAINTER) } else { (Api::Images, &*model.name) };
    let seeded = !model.url.as_ref().is_some_and(|url| url.contains("//api.openai.com/"));
    ImageModel { name: named.unwrap_or(usual).to_owned(), api, seeded, ..ImageModel::default() }
}

/// The lines of the lane `at` that every image lane has, up to its pack's table.
pub fn lines(at: &str, model: &Model, image: Option<&str>, judge: Option<&str>) -> String {
    let ImageModel { name, api, generations, seeded, .. } = image_model(model, image);
    format!(
        r#"# What agents make images with. They look at them with `[model]`, which must take images.
image_model = {{ name = {}, api = {}, generations = {generations}, seeded = {seeded} }}
# The vision model that answers the checklist, and chooses between images whose facts are close.
judge = {{ name = {} }}
baseline = true

[{at}.image]
# The confidence from which a detected object counts.
threshold = 0.9
"#,
        Value::from(name),
        Value::try_from(api).expect("it is a word"),
        Value::from(judge.unwrap_or(&model.name)),
    )
}

const RULES: &str = r#"[lanes.main]
pack = "image"
imagent = true
submissions = "submissions/{id}"
bot = { labels = "imagent" }
# imagent's rule: two net wins on seven problems, which luck can give. "sequential" bounds that.
rule = "duel"
duel = { problems = 7, net_wins = 2, tolerance = 0.03 }
schedule = "one_at_a_time"
rematch = true
cron = "0 * * * *"
limits = { seconds = 600, calls = 20, output_tokens = 50000, memory_mb = 2048 }
screen = { max_files = 17, max_kb = 256 }
"#;

const ROOM: &str = r#"
# Contestants pay, with keys that only the room can read. Without this table, you pay, and trials run here.
[lanes.main.room]
sealed_keys = true
# url = "https://room.example.org"
# collateral = "room-collateral.json"
# `joust room check-quote` prints these three. While one is empty, no room is believed.
os_images = []
compose_hashes = []
# key_provider = { name = "kms", id = "" }
"#;

/// Makes an arena of a folder, with the king that it has.
pub fn adopt(root: &Path, model: &Model, image: Option<&str>, judge: Option<&str>) -> Result<App> {
    let author = king::read(root)?
        .map_or("operator".to_owned(), |current| current.agent_id)
        .parse::<Author>()?;
    let app = open_new(
        root,
        model,
        &format!("{RULES}{}{ROOM}", lines("lanes.main", model, image, judge)),
    )?;
    let (lane, folder) = (app.lane(), app.arena.root.join(king::FOLDER));
    lane.add(joust_image::practice_pool(), false)?;
    if folder.is_dir() {
        let seated = lane.bundle(&folder).and_then(|king| lane.bootstrap(&king, &author, false));
        seated.map_err(unfinished("king bootstrap BUNDLE --author NAME"))?;
    }
    Ok(app)
}

//! An image lane's settings.

use joust_gateway::{ImageModel, Model};
use toml::Value;

/// imagent's judge. It can see images, so agents reason with it too.
pub const USUAL_MODEL: &str = "google/gemini-2.5-flash";
const USUAL_PAINTER: &str = "google/gemini-2.5-flash-image";

/// The lines of the lane `at` that every image lane has, up to its pack's table.
pub fn lines(at: &str, model: &Model, image: Option<&str>, judge: Option<&str>) -> String {
    // A server of the user's is taken to have one model for both.
    let usual = if model.is_on("openrouter.ai") { USUAL_PAINTER } else { &model.name };
    let ImageModel { name, api, generations, seeded, .. } =
        ImageModel::beside(model, image.unwrap_or(usual));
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

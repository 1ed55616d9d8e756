//! gitminer's rules and folder names, as settings.

use std::path::Path;

use joust_core::Result;
use joust_engine::arena::{ShardSettings, bundles};
use joust_engine::pool::Selection;
use joust_engine::{Lane, Progress, intake, pool};
use joust_gateway::Model;
use toml::Value;

use super::checkout::{CHAMPION, Checkout};
use crate::Preset;
use crate::preset::{SEAT, unfinished};

/// Those of gitminer 8269626d. The first is its default.
const GITMINER_MODELS: [&str; 5] = [
    "deepseek/deepseek-chat",
    "deepseek/deepseek-v4-flash",
    "openai/gpt-4o-mini",
    "google/gemini-2.5-flash-lite",
    "qwen/qwen-2.5-coder-32b-instruct",
];

/// Takes the pool and the king that the folder has. `model` is the one that the user named, and
/// `provide` puts a model's name on the user's provider.
pub fn preset(
    root: &Path,
    model: Option<&str>,
    provide: impl FnOnce(&str) -> Result<Model>,
) -> Result<Preset> {
    let checkout = Checkout::read(root)?;
    let mut models = checkout.models.unwrap_or_else(|| GITMINER_MODELS.map(str::to_owned).into());
    let listed = models.iter().find(|name| *name == GITMINER_MODELS[0]).or(models.first());
    let model = model.or(listed.map(String::as_str)).unwrap_or(GITMINER_MODELS[0]).to_owned();
    if !models.contains(&model) {
        models.insert(0, model.clone());
    }
    let models: String =
        models.into_iter().map(|name| format!("    {},\n", Value::from(name))).collect();
    let weights: String =
        checkout.weights.iter().map(|(key, file)| format!("{key} = \"{file}\"\n")).collect();
    let size = checkout.shard.size;
    let shard = shard_table(&checkout.shard);
    let lane = format!(
        r#"[lanes.main]
pack = "patch"
score = "quality"
rule = "margin"
margin = {{ problems = {size}, margin = 0.02 }}
limits = {{ seconds = 300, calls = 20, output_tokens = 50000, memory_mb = 2048, grade_seconds = 300 }}
submissions = "agent/submissions/{{author}}"
champion = "{CHAMPION}"
screen = {{ entries_per_week = 5 }}
rewards = {{ window_days = 45, king_keeps_earning = false, decay = {{ grace_period_hours = 24, sigmoid_midpoint_days = 14, sigmoid_steepness = 0.35, min_multiplier = 0.08 }} }}
board = {{ references = true }}
bot = {{ labels = "gitminer" }}
# An agent may name one of these in its meta.json. One that names none gets the model above.
allowed_models = [
{models}]

[lanes.main.shard]
{shard}
[lanes.main.patch]
# The files that the pool lists for each problem. They hint at where the fix goes.
context = "pool"
agent_packages = ["httpx"]

[lanes.main.patch.quality]
{weights}"#
    );
    let champion = root.join(CHAMPION);
    let adopt = move |lanes: &[Lane], progress: &dyn Progress| {
        let lane = &lanes[0];
        if let Some(folder) = &checkout.pool {
            let import = pool::import(lane, folder, &Selection::default(), false, progress);
            for skipped in import.map_err(unfinished("pool import PATH"))?.skipped {
                progress.warn(&format!("skipped {}", skipped.reason));
            }
            // They are in the checkout for all to see.
            pool::release(lane, &Selection::default())?;
        }
        if let Some(author) = &checkout.champion {
            let seated = bundles::read(lane, &champion)
                .and_then(|king| intake::seat(lane, &king, author, false));
            seated.map_err(unfinished(SEAT))?;
        }
        Ok(())
    };
    Ok(Preset { model: provide(&model)?, lanes: lane, adopt: Box::new(adopt) })
}

/// In a lane's `patch` table, the quality score's `baseline` variant also goes by gitminer's name.
pub fn rename_variant(patch: &mut toml::Table) {
    let variant = patch.get_mut("quality").and_then(|quality| quality.get_mut("variant"));
    if let Some(variant) = variant.filter(|variant| variant.as_str() == Some("gitminer")) {
        *variant = "baseline".into();
    }
}

fn shard_table(shard: &ShardSettings) -> String {
    let share = |(category, share): &(String, u32)| vec![Value::from(&**category), (*share).into()];
    format!(
        "size = {}\nrotation = \"{}\"\nseed = {}\nbudget = {}\ncategories = {}\n",
        shard.size,
        shard.rotation.name(),
        shard.seed,
        Value::from(Vec::from_iter(shard.budget.iter().map(share))),
        Value::from(shard.categories.clone()),
    )
}

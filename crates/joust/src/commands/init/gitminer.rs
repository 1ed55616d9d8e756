//! gitminer's rules and folder names, as settings.

use std::path::{Path, PathBuf};

use joust_core::{Author, Result};
use joust_engine::shard;
use toml::Value;

use super::checkout::{CHAMPION, Checkout};

/// A lane, and what its folder already holds for it.
pub struct Plan {
    /// The TOML of `[lanes.main]`.
    pub lane: String,
    pub model: String,
    pub pool: Option<PathBuf>,
    pub king: Option<(PathBuf, Author)>,
}

/// Writes nothing. `model` is the one that the user named.
pub fn plan(root: &Path, model: Option<&str>) -> Result<Plan> {
    Ok(settings(root, Checkout::read(root)?, model))
}

/// Those of gitminer 8269626d. The first is its default.
const GITMINER_MODELS: [&str; 5] = [
    "deepseek/deepseek-chat",
    "deepseek/deepseek-v4-flash",
    "openai/gpt-4o-mini",
    "google/gemini-2.5-flash-lite",
    "qwen/qwen-2.5-coder-32b-instruct",
];

fn settings(root: &Path, checkout: Checkout, model: Option<&str>) -> Plan {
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
    let (size, shard) = (checkout.shard.size, shard_table(&checkout.shard));
    let lane = format!(
        r#"pack = "patch"
score = "quality"
rule = "margin"
margin = {{ problems = {size}, margin = 0.02 }}
limits = {{ seconds = 300, calls = 20, output_tokens = 50000, memory_mb = 2048, grade_seconds = 300 }}
submissions = "agent/submissions/{{author}}"
champion = "{CHAMPION}"
screen = {{ entries_per_week = 5 }}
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
    let king = checkout.champion.map(|author| (root.join(CHAMPION), author));
    Plan { lane, model, pool: checkout.pool, king }
}

fn shard_table(shard: &shard::Settings) -> String {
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

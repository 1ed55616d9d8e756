//! `joust init`

use std::path::{Path, PathBuf};

use clap::Args;
use joust_core::Result;
use joust_engine::Arena;
use joust_gateway::Model;
use joust_sandbox::tree;
use serde_json::json;

use crate::{
    Exit,
    app::{App, PACKS},
    bundled::{MENDER, REWRITER},
    cli::Global,
    output::{self, say},
};

#[derive(Args)]
pub struct Init {
    /// The arena's folder. It may exist already
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The kind of task
    #[arg(long, default_value = PACKS[0], value_parser = PACKS)]
    pack: String,
    /// Begin with the demo's problems and agents
    #[arg(long)]
    starter: bool,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Args)]
pub struct ModelFlags {
    /// An OpenAI-compatible server, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL", requires = "model")]
    pub model_url: Option<String>,
    /// The model's name on that server
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The environment variable that holds its key, if it needs one
    #[arg(long, value_name = "VARIABLE")]
    pub key_env: Option<String>,
}

impl ModelFlags {
    /// OpenRouter, unless a server is named.
    pub fn model(&self) -> Result<Model> {
        let url = self.model_url.as_deref().unwrap_or("https://openrouter.ai/api/v1");
        let mut model = Model::new(
            Some(url.to_owned()),
            self.model.as_deref().unwrap_or("qwen/qwen3.6-35b-a3b").to_owned(),
        );
        model.key_env = self
            .key_env
            .clone()
            .or_else(|| url.contains("//openrouter.ai/").then(|| "OPENROUTER_KEY".to_owned()));
        model.check().map(|()| model)
    }
}

impl Init {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let root = global.arena.as_ref().map_or(self.dir.clone(), |parent| parent.join(&self.dir));
        let app = create(&root, &self.pack, &self.model.model()?, self.starter)?;
        let problems = app.lane().ledger().pool(app.lane().name)?.len();
        if global.json {
            output::json(
                &json!({ "arena": app.arena.root, "lane": app.lane().name, "problems": problems }),
            );
            return Ok(Exit::Done);
        }
        say!(
            "Made an arena in {}, with lane `main` and {problems} problems. Next:\n",
            root.display()
        );
        let import = [("add problems, from a gitminer pool", "pool import PATH")];
        let steps = [
            ("seat the bundled agent as the first king", "king bootstrap"),
            (
                "enter a challenger",
                if self.starter {
                    "enter agents/rewriter --author NAME"
                } else {
                    "enter BUNDLE --author NAME"
                },
            ),
            ("see what still blocks the first round", "doctor"),
            ("run it", "round"),
        ];
        output::suggestions(
            &root,
            &[if self.starter { &[][..] } else { &import }, &steps].concat(),
        );
        Ok(Exit::Done)
    }
}

pub fn create(root: &Path, pack: &str, model: &Model, starter: bool) -> Result<App> {
    Arena::create(root, &settings(pack, model, starter))?;
    let app = App::open(&Global {
        arena: Some(root.to_owned()),
        lane: None,
        config: Vec::new(),
        json: false,
    })?;
    if starter {
        app.lane().add(joust_patch::starter_pool(), false)?;
        for agent in [MENDER, REWRITER] {
            let folder = root.join("agents").join(agent.name);
            if !folder.exists() {
                tree::write_all(&folder, &agent.bundle().files)?;
            }
        }
    }
    Ok(app)
}

fn settings(pack: &str, model: &Model, starter: bool) -> String {
    let replay = model.replay.as_ref().map(|path| path.display().to_string());
    let keys = [
        ("url", model.url.as_ref()),
        ("name", Some(&model.name)),
        ("key_env", model.key_env.as_ref()),
        ("replay", replay.as_ref()),
    ];
    let model: String = keys
        .iter()
        .filter_map(|(key, value)| {
            Some(format!("{key} = {}\n", toml::Value::from((*value)?.as_str())))
        })
        .collect();
    // gitminer's example agent, which most of its agents start from, needs httpx.
    let (grade_seconds, packages) = if starter { (10, "[]") } else { (300, r#"["httpx"]"#) };
    format!(
        r#"# The model that every agent gets, on any OpenAI-compatible server.
# If it needs a key, `key_env` names the environment variable that holds it.
[model]
{model}
[lanes.main]
pack = "{pack}"
rule = "sequential"
limits = {{ seconds = 120, calls = 20, output_tokens = 50000, memory_mb = 2048, grade_seconds = {grade_seconds} }}
sequential = {{ false_crown_rate = 0.05, smallest_gain = 0.10, max_problems = 300 }}
# budget = {{ round_usd = 50, week_usd = 100 }}
# To draw with public randomness from drand, so that nobody need trust your draw:
# beacon = {{ url = "https://api.drand.sh" }}

[lanes.main.patch]
# What agents may import besides the standard library, as pip requirements.
agent_packages = {packages}

# To correct the environment that joust works out for a repository:
# [lanes.main.patch.repos."owner/name"]
# python = "3.12"
# add = ["pytest-timeout"]
"#
    )
}

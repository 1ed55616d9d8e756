//! `joust init`

mod checkout;
pub mod hosting;
mod preset;

use std::path::{Path, PathBuf};

use clap::Args;
use joust_core::{Author, Error, Result, text};
use joust_engine::{Arena, Config, Progress, Scaffold, Selection};
use joust_gateway::Model;
use joust_patch::agents::{MENDER, REWRITER};
use joust_sandbox::tree;
use serde_json::json;

use self::{checkout::Checkout, preset::Preset};
use super::{commit::exits_1, submission};
use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
    packs::PACKS,
    progress::Bars,
};

#[derive(Args)]
pub struct Init {
    /// The arena's folder. It may exist already. In an arena with a folder for each author, a bare
    /// name is a handle instead, whose agent is started
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The kind of task [default: patch]
    #[arg(long, value_parser = PACKS)]
    pack: Option<String>,
    /// Take another competition's settings, and adopt its checkout if DIR is one
    #[arg(long, value_enum, ignore_case = true, conflicts_with_all = ["pack", "starter"])]
    preset: Option<Preset>,
    /// Begin with the demo's problems and agents
    #[arg(long)]
    starter: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    hosting: hosting::Hosting,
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
        self.model_or("qwen/qwen3.6-35b-a3b")
    }

    fn model_or(&self, usual: &str) -> Result<Model> {
        let url = self.model_url.as_deref().unwrap_or("https://openrouter.ai/api/v1");
        let mut model =
            Model::new(Some(url.to_owned()), self.model.as_deref().unwrap_or(usual).to_owned());
        model.key_env = self
            .key_env
            .clone()
            .or_else(|| url.contains("//openrouter.ai/").then(|| "OPENROUTER_KEY".to_owned()));
        model.check().map(|()| model)
    }
}

impl Init {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let here = global.arena.as_deref().unwrap_or(Path::new("."));
        if let Some(handle) = self.handle()
            && Arena::locate(global.arena.as_deref()).is_ok()
            && let app = App::open(global)?
            && !app.lane().config().submissions.is_by_id()
        {
            let wanted = Scaffold { model: self.model.model.as_deref(), ..Scaffold::default() };
            return submission::scaffold(global, &app, &handle, &wanted).map_err(exits_1);
        }
        if let Some(handle) = self.handle().filter(|_| Checkout::is_at(here)) {
            return Err(Error::input(
                "this gitminer checkout is not an arena yet",
                format!("run `joust init --preset gitminer` once, and then `joust init {handle}`"),
            ));
        }
        let root = global.arena.as_ref().map_or(self.dir.clone(), |parent| parent.join(&self.dir));
        let app = match self.preset {
            Some(preset) => self.adopt(&root, preset)?,
            None => create(
                &root,
                self.pack.as_deref().unwrap_or(PACKS[0]),
                &self.model.model()?,
                self.starter,
            )?,
        };
        let (lane, wrote) = (app.lane(), self.hosting.write(&app)?);
        let (problems, state) = (lane.ledger().pool(lane.name)?.len(), lane.state()?);
        let king = state.king().map(|king| &king.author);
        if global.json {
            output::json(
                &json!({ "arena": app.arena.root, "lane": lane.name, "problems": problems, "king": king, "wrote": wrote }),
            );
            return Ok(Exit::Done);
        }
        say!(
            "Made an arena in {}, with lane `main` and {}{}. Next:\n",
            root.display(),
            text::count(problems, "problem"),
            king.map(|author| format!(". Its king is the champion, by {author}"))
                .unwrap_or_default()
        );
        let enter = match self.starter {
            true => "enter agents/rewriter --author NAME",
            false => "enter BUNDLE --author NAME",
        };
        let steps = [
            (problems == 0, "add problems, from a gitminer pool", "pool import PATH"),
            (self.preset.is_some(), "list this week's problems", "shard"),
            (self.preset.is_some(), "start an agent of your own", "init HANDLE"),
            (king.is_none(), "seat the bundled agent as the first king", "king bootstrap"),
            (true, "enter a challenger", enter),
            (true, "see what still blocks the first round", "doctor"),
            (true, "run it", "round"),
        ];
        let steps = steps.into_iter().filter_map(|(due, what, how)| due.then_some((what, how)));
        output::suggestions(&root, &Vec::from_iter(steps));
        Ok(Exit::Done)
    }

    /// gitminer's `init HANDLE [--model ID]`: a bare name, and no flag that only an arena takes.
    fn handle(&self) -> Option<Author> {
        let ModelFlags { model_url, key_env, .. } = &self.model;
        let flags = [&self.pack, model_url, key_env].iter().any(|flag| flag.is_some());
        self.dir.to_str()?.parse().ok().filter(|_| !flags && self.preset.is_none() && !self.starter)
    }

    /// Makes an arena of a folder, with the pool and the king that it already has.
    fn adopt(&self, root: &Path, preset: Preset) -> Result<App> {
        let plan = preset.plan(root, self.model.model.as_deref())?;
        let app = open_new(root, &self.model.model_or(&plan.model)?, &plan.lane)?;
        let lane = app.lane();
        let unfinished = |step: &'static str| {
            move |mut error: Error| {
                error.fix =
                    format!("{}; the arena is made, so go on with `joust {step}`", error.fix);
                error
            }
        };
        if let Some(pool) = &plan.pool {
            let import = lane.import(pool, &Selection::default(), false, &Bars);
            let skipped = import.map_err(unfinished("pool import PATH"))?.skipped;
            skipped.iter().for_each(|skipped| Bars.warn(&format!("skipped {}", skipped.reason)));
        }
        if let Some((folder, author)) = &plan.king {
            let seated = lane.bundle(folder).and_then(|king| lane.bootstrap(&king, author, false));
            seated.map_err(unfinished("king bootstrap BUNDLE --author NAME"))?;
        }
        Ok(app)
    }
}

fn open_new(root: &Path, model: &Model, lane: &str) -> Result<App> {
    Arena::create(root, &format!("{}\n[lanes.main]\n{lane}", model_table(model)))?;
    let global =
        Global { arena: Some(root.to_owned()), lane: None, config: Vec::new(), json: false };
    // A file that the settings point at may be broken, and `init` must work once that is mended.
    App::open(&global)
        .or_else(|error| fs_err::remove_file(root.join(Config::FILE)).map(|()| Err(error))?)
}

pub fn create(root: &Path, pack: &str, model: &Model, starter: bool) -> Result<App> {
    let app = open_new(root, model, &usual_lane(pack, starter))?;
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

fn model_table(model: &Model) -> String {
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
    format!(
        "# The model that every agent gets, on any OpenAI-compatible server.
# If it needs a key, `key_env` names the environment variable that holds it.
[model]
{model}"
    )
}

fn usual_lane(pack: &str, starter: bool) -> String {
    // gitminer's example agent, which most of its agents start from, needs httpx.
    let (grade_seconds, packages) = if starter { (10, "[]") } else { (300, r#"["httpx"]"#) };
    format!(
        r#"pack = "{pack}"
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

//! A new lane: its table in `joust.toml`, and what it starts with.

use std::path::Path;

use fs_err as fs;
use joust_core::{Bundle, Error, LaneName, Result, settings};
use joust_engine::{Config, Selection};
use joust_gateway::Model;
use joust_pack::external;
use joust_patch::agents::{MENDER, REWRITER};
use joust_sandbox::tree;
use toml::Value;

use crate::{
    app::App,
    cli::Global,
    output,
    packs::{AnyPack, PACKS},
    progress::Bars,
};

pub struct NewLane<'a> {
    pub name: &'a LaneName,
    pub pack: &'a str,
    pub starter: bool,
    pub judge: Option<&'a str>,
    pub image_model: Option<&'a str>,
}

/// A pack as it was typed, in the form that the arena at `root` needs.
pub fn pack_from(root: &Path, typed: &str) -> Result<String> {
    if PACKS.contains(&typed) {
        return Ok(typed.to_owned());
    }
    let found = [typed.into(), root.join(typed)]
        .into_iter()
        .find(|folder| folder.join("pack.toml").is_file());
    let Some(folder) = found else {
        let fix = match external::is_path(typed) {
            true => "start one with `joust pack new DIR`".to_owned(),
            false => format!(
                "{} An external pack is named by its folder.",
                settings::suggest(typed, PACKS)
            ),
        };
        return Err(Error::input(format!("there is no pack `{typed}`"), fix));
    };
    let folder = fs::canonicalize(folder)?;
    let inside = root
        .canonicalize()
        .ok()
        .and_then(|root| Some(format!("./{}", folder.strip_prefix(root).ok()?.display())));
    Ok(inside.unwrap_or_else(|| folder.display().to_string()))
}

pub fn heading(name: &LaneName) -> String {
    match name.as_str().contains('.') {
        true => format!("lanes.\"{name}\""),
        false => format!("lanes.{name}"),
    }
}

/// With no judge named, the lane's own model is its judge.
pub fn judge_line(judge: Option<&str>, model: Option<&Model>) -> String {
    let note = "# The model that matches findings. No crown is decided until it has passed joust's test of judges.";
    match judge.or(model.map(|model| model.name.as_str())) {
        Some(name) => format!("{note}\njudge = {{ name = {} }}", Value::from(name)),
        None => format!("{note}\n# judge = {{ name = \"MODEL\" }}"),
    }
}

/// Adds a lane's table to `joust.toml`, and opens the lane. If it does not open, nothing changes.
pub fn append(root: &Path, name: &LaneName, table: &str) -> Result<App> {
    if Config::load(root, &[], &PACKS)?.lanes.contains_key(name) {
        return Err(Error::input(
            format!("there is a lane `{name}` already"),
            "choose another name",
        ));
    }
    let file = root.join(Config::FILE);
    let before = fs::read(&file)?;
    output::file(&file, [&before, "\n".as_bytes(), table.as_bytes()].concat())?;
    let global =
        Global { arena: Some(root.to_owned()), lane: Some(name.to_string()), ..Global::default() };
    App::open(&global).or_else(|error| output::file(&file, before).map(|()| Err(error))?)
}

impl NewLane<'_> {
    /// `model` is the arena's.
    pub fn table(&self, model: Option<&Model>) -> String {
        let (at, is_audit) = (heading(self.name), self.pack == joust_audit::NAME);
        let grade_seconds = if self.starter { 10 } else { 300 };
        let is_image = self.pack == joust_image::NAME;
        let limits = match is_audit || is_image {
            true => "seconds = 600, calls = 20, output_tokens = 50000, memory_mb = 2048".to_owned(),
            false => format!(
                "seconds = 120, calls = 20, output_tokens = 50000, memory_mb = 2048, grade_seconds = {grade_seconds}"
            ),
        };
        // A pool of a few problems can prove a gain only by running each several times.
        let is_small = is_audit || (self.starter && !is_image && self.pack != joust_patch::NAME);
        let replicas = if is_small { ", replicas = 4" } else { "" };
        format!(
            r#"[{at}]
pack = {}
rule = "sequential"
limits = {{ {limits} }}
sequential = {{ false_crown_rate = 0.05, smallest_gain = 0.10, max_problems = 300{replicas} }}
# budget = {{ round_usd = 50, week_usd = 100 }}
# To draw with public randomness from drand, so that nobody need trust your draw:
# beacon = {{ url = "https://api.drand.sh" }}
{}"#,
            Value::from(self.pack),
            self.packs_part(&at, model),
        )
    }

    fn packs_part(&self, at: &str, model: Option<&Model>) -> String {
        let note = "# What agents may import besides the standard library, as pip requirements.";
        // gitminer's example agent, which most of its agents start from, needs httpx.
        let packages = if self.starter { "[]" } else { r#"["httpx"]"# };
        match self.pack {
            joust_patch::NAME => format!(
                r#"
[{at}.patch]
{note}
agent_packages = {packages}

# To correct the environment that joust works out for a repository:
# [{at}.patch.repos."owner/name"]
# python = "3.12"
# add = ["pytest-timeout"]
"#
            ),
            joust_audit::NAME => format!(
                "{}\n\n[{at}.audit]\n{note}\nagent_packages = []\n\
                 # Give each project other names in each round, against remembered answers.\nrename = false\n",
                judge_line(self.judge, model)
            ),
            joust_image::NAME => model
                .map(|model| super::image::lines(at, model, self.image_model, self.judge))
                .unwrap_or_default(),
            _ => String::new(),
        }
    }

    /// Adds the starter's problems, and writes its agents in `agents/`.
    pub fn furnish(&self, app: &App) -> Result<()> {
        let lane = app.lane();
        if let AnyPack::Image(_) = app.pack() {
            lane.add(joust_image::practice_pool(), false)?;
        }
        if !self.starter {
            return Ok(());
        }
        match app.pack() {
            AnyPack::Patch(_) => lane.add(joust_patch::starter_pool(), false).map(drop),
            AnyPack::Audit(_) => lane.add(joust_audit::starter_pool(), false).map(drop),
            AnyPack::Image(_) => Ok(()),
            AnyPack::External(pack) => {
                lane.import(&pack.folder, &Selection::default(), false, &Bars).map(drop)
            }
        }?;
        for (name, bundle) in agents(app) {
            let folder = app.arena.root.join("agents").join(name);
            if !folder.exists() {
                tree::write_all(&folder, &bundle.files)?;
            }
        }
        Ok(())
    }
}

/// The starter's agents: one to seat, and one to challenge it.
pub fn agents(app: &App) -> [(String, Bundle); 2] {
    let pack = app.pack().get();
    let named = |names: [&str; 2]| {
        [(names[0].to_owned(), pack.baseline()), (names[1].to_owned(), pack.scaffold())]
    };
    match app.pack() {
        AnyPack::Patch(_) => {
            [MENDER, REWRITER].map(|agent| (agent.name.to_owned(), agent.bundle()))
        }
        AnyPack::Audit(_) => named(["skimmer", "auditor"]),
        AnyPack::Image(_) => named(["sketcher", "illustrator"]),
        AnyPack::External(_) => named(["asker", &pack.id().name]),
    }
}

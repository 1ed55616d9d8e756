//! `joust doctor`

use std::path::{Path, PathBuf};

use console::style;
use joust_client::submit::Draft;
use joust_core::{Error, Result, text};
use joust_engine::arena::known;
use joust_engine::pool::{cutoff, shard};
use joust_engine::round::forecast;
use joust_engine::trial::{payment, room_client};
use joust_engine::{Progress, pool};
use joust_forge::arena_repo::{ArenaRepo, Rights};
use joust_gateway::{Gateway, Model, ToolUse};
use joust_sandbox::{Sandbox, Settings};
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::progress::Bars;
use crate::{output, show};

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
    fix: Option<String>,
}

#[derive(Serialize)]
struct Diagnosis<'a> {
    ready: bool,
    checks: &'a [Check],
}

impl Check {
    fn new(name: &'static str, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self { name, ok: true, detail, fix: None },
            Err(error) => Self { name, ok: false, detail: error.message, fix: Some(error.fix) },
        }
    }
}

#[derive(clap::Args)]
pub struct Doctor {
    /// Check that this agent is ready to mine and submit, instead of the arena for a round
    #[arg(long, value_name = "PATH")]
    agent: Option<PathBuf>,
}

impl Doctor {
    pub fn run(self, global: &Global) -> Exit {
        Bars.begin("Checking", 0);
        let app = App::open(global);
        let sandbox = app.as_ref().map_or_else(
            |_| Sandbox::confined(Settings::default(), Vec::new()),
            |app| app.arena.sandbox(),
        );
        let git =
            which::which("git").map_err(|_| Error::machine("git is not on PATH", "install git"));
        let mut checks = vec![
            Check::new("git", git.map(|path| path.display().to_string())),
            Check::new("sandbox", sandbox.as_ref().map(Sandbox::describe).map_err(Error::clone)),
            Check::new(
                "arena",
                app.as_ref()
                    .map(|app| format!("{}, lane `{}`", app.arena.root.display(), app.lane().name))
                    .map_err(Error::clone),
            ),
        ];
        if let Ok(app) = &app {
            let pack = &app.lane().pack;
            let python = pack
                .prepare_agents(sandbox.as_ref().unwrap_or(&Sandbox::unconfined()))
                .and_then(|_| Ok(pack.agents_python()?.describe()));
            let rest = match &self.agent {
                None => vec![("pool", pool(app)), ("king", king(app)), ("entries", entries(app))],
                Some(path) => vec![("shard", practice(app)), ("agent", agent(app, path))],
            };
            let judge = self.agent.is_none().then(|| judge(app).transpose()).flatten();
            let model = match app.lane().config().room.as_ref().filter(|_| self.agent.is_none()) {
                Some(settings) => ("room", room(app, settings)),
                None => ("model", app.lane().model().and_then(|model| serves_agents(app, model))),
            };
            let found = [("python", python), model];
            let graders = pack.prepare_graders().transpose().map(|found| ("graders", found));
            let found = found
                .into_iter()
                .chain(judge.map(|found| ("judge", found)))
                .chain(graders)
                .chain(rest);
            checks.extend(found.map(|(name, found)| Check::new(name, found)));
        }
        if let Some(app) = app.as_ref().ok().filter(|_| self.agent.is_none()) {
            checks.extend(forge(app).map(|found| Check::new("forge", found)));
        }
        Bars.end();

        let blocking = checks.iter().filter(|check| !check.ok).count();
        if global.json {
            output::json(&Diagnosis { ready: blocking == 0, checks: &checks });
            return Exit::check(blocking == 0);
        }
        for check in &checks {
            let mark = if check.ok { style("ok     ").green() } else { style("blocked").red() };
            say!("{mark}  {:<8} {}", check.name, text::one_line(&check.detail, 600));
            check.fix.iter().for_each(|fix| say!("{:18}{} {fix}", "", style("fix:").cyan()));
        }
        let next = if self.agent.is_some() { "mine" } else { "round" };
        match blocking {
            0 => say!("\nReady for `joust {next}`."),
            _ => say!("\n{} to mend before `joust {next}`.", text::count(blocking, "thing")),
        }
        Exit::check(blocking == 0)
    }
}

/// Without a `[bot]` table the forge may be there only to build a pool from, so it blocks nothing.
fn forge(app: &App) -> Option<Result<String>> {
    let config = &app.arena.config;
    let has_repo = config.forge.as_ref().is_some_and(|forge| forge.repo.is_some());
    let found = (has_repo || config.bot.is_some())
        .then(|| rights(&joust_bot::Settings::arena_repo(config)?))?;
    Some(found.or_else(|error| {
        if config.bot.is_some() {
            Err(error)
        } else {
            Ok(format!("a bot could not run here: {}", error.with_fix()))
        }
    }))
}

fn rights(arena_repo: &ArenaRepo) -> Result<String> {
    joust_bot::check_can_merge(arena_repo)?;
    let Rights { login, is_app, lacks, knows_maintainers } = arena_repo.rights()?;
    if !lacks.is_empty() {
        return Err(Error::input(
            format!("{login} cannot write to {}", lacks.join(", ")),
            format!("give it that right on {}", arena_repo.repo),
        ));
    }
    if !knows_maintainers {
        return Err(Error::input(
            format!("{login} cannot tell who the maintainers are, so it would obey none"),
            format!("make it an administrator of {}", arena_repo.repo),
        ));
    }
    let warning = "; warning: Gittensor ignores an App's labels unless it has marked the repository `trusted_label_pipeline`";
    Ok(format!("{login} may write to {}{}", arena_repo.repo, if is_app { warning } else { "" }))
}

fn room(app: &App, settings: &joust_room::Settings) -> Result<String> {
    let (_, is_attested) = room_client(app.lane(), settings)?.public_key()?;
    joust_room::Secret::read(&settings.secret_env)?;
    let url = settings.url.as_deref().unwrap_or_default();
    Ok(format!("{url} is {}", if is_attested { "attested" } else { "unattested" }))
}

/// `None` if the lane has none, and needs none.
fn judge(app: &App) -> Result<Option<String>> {
    let found = app
        .lane()
        .config()
        .judge
        .as_ref()
        .map(|judge| answers(&app.lane().gateway(judge)?, judge))
        .transpose()?;
    payment::examine_judge(app.lane(), None).map(|()| found)
}

fn answers(gateway: &Gateway, model: &Model) -> Result<String> {
    gateway.check()?;
    let Some(url) = &model.url else { return Ok(format!("{}, from a recording", model.name)) };
    let sampling = if gateway.omits_temperature() { ", at its own temperature" } else { "" };
    Ok(format!("{} answers at {url}{sampling}", model.name))
}

fn serves_agents(app: &App, model: &Model) -> Result<String> {
    let gateway = app.lane().gateway(model)?;
    let answers = answers(&gateway, model)?;
    if model.url.is_none() {
        return Ok(answers);
    }
    Ok(match gateway.check_tools()? {
        ToolUse::Works => format!("{answers}; a tool call works over two turns"),
        ToolUse::Untried => format!("{answers}; it called no tool when asked to"),
        ToolUse::Refused(why) => format!("{answers}; it takes no tools: {why}"),
    })
}

fn pool(app: &App) -> Result<String> {
    let lane = app.lane();
    let rule = app.lane().rule()?;
    let (held_out, problems) = pool::crown_problems(lane)?;
    let counted =
        text::count(problems.len(), if held_out { "held-out problem" } else { "problem" });
    let need = forecast::need(lane)?;
    let fewest = rule.fewest_problems(rule.rate(1, 1)).unwrap_or(usize::MAX);
    if rule.cap(problems.len()) / rule.run_length() < fewest {
        let message = format!("{counted}, and winning the crown takes at least {fewest}");
        let command = need.and_then(|need| show::need::command(lane, &need));
        let command = command.unwrap_or("joust pool import PATH".to_owned());
        return Err(Error::input(message, format!("add more with `{command}`")));
    }
    if lane.pack.info().extras.generator.is_some() {
        return Ok(format!("up to {counted}, made afresh for each round"));
    }
    let warning = if held_out { "" } else { ", none held out" };
    let old = cutoff::note(lane, pool::too_old_for_crowns(lane)?).map(|note| format!("; {note}"));
    let old = old.unwrap_or_default();
    let need = need.map(|need| format!("; {}", show::need::need(lane, &need))).unwrap_or_default();
    Ok(format!("{counted}{warning}{old}; `joust pool verify` says which are usable{need}"))
}

fn king(app: &App) -> Result<String> {
    let (king, _) = known::king(app.lane())?;
    Ok(format!("by {}, bundle {}", king.author, king.bundle.short()))
}

fn practice(app: &App) -> Result<String> {
    Ok(super::shard::summary(&shard::draw(app.lane(), Default::default())?))
}

fn agent(app: &App, path: &Path) -> Result<String> {
    let draft = Draft::read(app.lane(), path, None, None)?;
    let written = app.bundle(Some(path))?.meta()?.sha256;
    let due = draft.bundle.meta()?.sha256;
    if written.zip(due).is_some_and(|(written, due)| !written.trim().eq_ignore_ascii_case(&due)) {
        return Err(Error::input(
            "the `sha256` in its meta.json does not match the agent",
            "`joust submit` corrects it, and opens nothing without --open-pr",
        ));
    }
    let findings = draft.check(app.lane())?;
    let model = draft.model.map(|model| format!(", on {model}")).unwrap_or_default();
    let notes: String =
        findings.iter().map(|found| format!("; [{}] {found}", found.rule)).collect();
    Ok(format!("by {}{model}{notes}", draft.author))
}

fn entries(app: &App) -> Result<String> {
    let lane = app.lane();
    app.arena
        .require_ledger_or("run a round", "check your agent with `joust doctor --agent PATH`")?;
    Ok(match lane.ledger().unfinished_round(&lane.name)? {
        Some(round) => format!("round {} is open, and `joust round` will finish it", round.number),
        None => format!("{} waiting", forecast::contenders(lane)?),
    })
}

//! `joust solve`

mod forge;

use std::io::{IsTerminal, Write};

use clap::Args;
use joust_core::{Error, Result, Usage, settings, text};
use joust_engine::{
    Config, LaneConfig, Progress,
    borrow::{Borrowed, Hired, Terms},
};
use joust_gateway::Model;
use joust_pack::{Cache, Pack, Workshop};
use joust_patch::{
    PatchPack,
    own_work::{Needs, Patch, Repository, Work},
};
use joust_sandbox::Sandbox;
use serde_json::json;

use self::forge::ForgeFlags;
use super::{
    init::ModelFlags,
    king::{self, Lender},
};
use crate::{
    Exit,
    app::{self},
    cli::Global,
    output,
    packs::PACKS,
    progress::{self, Bars},
    show,
};

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    lender: Lender,
    /// An issue's address, or what to do in your own words
    #[arg(long, value_name = "URL_OR_TEXT")]
    issue: String,
    /// Apply the patch to your working tree
    #[arg(long)]
    apply: bool,
    /// Push the patch as a new branch, and open a pull request
    #[arg(long, conflicts_with = "apply")]
    open_pr: bool,
    /// Let pip install a package that the king needs, outside the sandbox
    #[arg(long, value_name = "REQUIREMENT")]
    install: Vec<String>,
    #[command(flatten)]
    forge: ForgeFlags,
    #[command(flatten)]
    model: ModelFlags,
}

impl Solve {
    pub fn run(self, global: &Global) -> Result<Exit> {
        if self.lender.from.is_none() && global.arena.is_none() {
            return Err(Error::input("no arena is named", "add --from with its address or folder"));
        }
        let repository = Repository::here()?;
        let (terms, borrowed) = match self.lender.borrow(global)? {
            (terms, Ok(borrowed)) => (terms, borrowed),
            (_, Err(unproven)) => return Ok(king::refuse(global, &unproven)),
        };
        let config = self.settle(global, &terms)?;
        let lane = &config.lanes[&config.choose_lane(Some("main"))?];
        let model = match lane.model.clone().or(config.model.clone()) {
            Some(_) if self.model.model.is_some() || self.model.key_env.is_some() => {
                return Err(Error::input(
                    "both flags and --config name a model",
                    "use one or the other",
                ));
            }
            Some(configured) => configured,
            None => {
                terms.model(&borrowed.bundle, self.model.model()?, self.model.model.is_some())?
            }
        };

        // Everything that can be refused is, before any of the user's money is spent.
        let hired = Hired::new(&model)?;
        let forges = self.forge.find(&repository, config.forge.as_ref())?;
        let (issue, link) = forges.issue(&self.issue)?;
        let proposal = self.open_pr.then(|| forges.proposal()).transpose()?;
        let cache = Cache::open(&app::cache_folder()?)?;
        let sandbox = Sandbox::chosen(&config.sandbox, cache.root(), vec![repository.top.clone()])?;
        // A pack reads and writes files in its arena, so it gets neither the stranger's nor the user's.
        let arena = tempfile::tempdir()?;
        let shop = Workshop::new(arena.path(), &config.sandbox, cache);
        let pack = PatchPack::new(
            settings::typed(lane.pack_settings.clone(), "lanes.main.patch")?,
            None,
            shop,
        )?;
        pack.accepts(&borrowed.bundle)?;
        announce(&terms, &borrowed, &model, lane);

        Bars.begin("Preparing", 0);
        pack.prepare_agents(&sandbox)?;
        let work = Work::new(&pack, &repository, &issue)?;
        Bars.begin("The king is at work", 0);
        let (solved, usage) = hired.attempt(&borrowed.bundle, &lane.limits, |attempt| {
            work.solve(&sandbox, &lane.limits, attempt)
        })?;
        Bars.end();
        let patch = solved.answer.map_or_else(|why| Ok(Err(why)), |answer| work.patch(&answer))?;

        let delivered = match (&patch, proposal) {
            (Ok(patch), Some(proposal)) => proposal.open(patch, &issue, link, &borrowed).map(Some),
            (Ok(patch), None) if self.apply => repository.apply(patch).map(|()| None),
            _ => Ok(None),
        };
        // The patch was paid for, so it is shown even if it could not be delivered.
        let applied = self.apply && patch.is_ok() && delivered.is_ok();
        if global.json {
            let made = patch.as_ref().ok();
            output::json(&json!({
                "verified": true,
                "lane": terms.lane,
                "king": borrowed.king,
                "provenance": borrowed.provenance,
                "model": model.pin(),
                "answer": made.map(|it| json!({ "diff": it.diff, "reasoning": it.reasoning })),
                "files": made.map_or(&[][..], |it| &it.files),
                "reason": patch.as_ref().err(),
                "usage": usage,
                "applied": applied,
                "pull_request": delivered.as_ref().ok().and_then(Option::as_ref),
            }));
        } else {
            report(&patch, &usage, applied);
        }
        if let Some(opened) = delivered?.filter(|_| !global.json) {
            eprintln!("Opened {}", text::one_line(&opened.html_url, 500));
        }
        Ok(Exit::check(patch.is_ok()))
    }

    /// The user's own settings, on top of the little that the arena is allowed to say.
    fn settle(&self, global: &Global, terms: &Terms) -> Result<Config> {
        if terms.pack != joust_patch::NAME {
            return Err(Error::input(
                format!("the king of lane `{}` does not write patches", terms.lane),
                "choose a lane of the `patch` pack with --lane",
            ));
        }
        let needs: Needs = settings::typed(terms.pack_settings.clone(), "the arena's patch")?;
        if needs.agent_packages.iter().any(|package| !self.install.contains(package)) {
            let flag = |package: &String| {
                let package = text::one_line(package, 300);
                format!("--install={}", shlex::try_quote(&package).unwrap_or_default())
            };
            return Err(Error::input(
                "the king needs packages, and installing one runs its code outside the sandbox",
                format!(
                    "if you trust them, add {}",
                    needs.agent_packages.iter().map(flag).collect::<Vec<_>>().join(" ")
                ),
            ));
        }
        let limits = toml::Value::try_from(terms.limits).expect("limits are numbers");
        let packages = toml::Value::from(self.install.clone());
        let mut changes = vec![
            format!("lanes.main.limits={limits}"),
            format!("lanes.main.patch.agent_packages={packages}"),
        ];
        changes.extend_from_slice(&global.config);
        Config::standalone(&changes, &PACKS)
    }
}

/// On standard error, like all but the patch.
fn announce(terms: &Terms, borrowed: &Borrowed, model: &Model, lane: &LaneConfig) {
    progress::clear();
    eprintln!("{}", king::introduce(&terms.lane, borrowed));
    eprintln!(
        "It may make {} to `{}` at {}, for {} output tokens, in {} s.",
        text::count(lane.limits.calls as usize, "call"),
        text::one_line(&model.name, 200),
        model.pin().provider,
        lane.limits.output_tokens,
        lane.limits.seconds
    );
    if terms.is_capped && lane.limits == terms.limits {
        Bars.warn("the arena's limits are higher; raise yours as in `--config lanes.main.limits.calls=200`");
    }
}

fn report(patch: &Result<Patch, String>, usage: &Usage, applied: bool) {
    match patch {
        Ok(patch) => {
            // Exact for `git apply`, and harmless to a terminal.
            let mut out = std::io::stdout().lock();
            let diff = if out.is_terminal() { &text::printable(&patch.diff) } else { &patch.diff };
            let _ = out.write_all(diff.as_bytes());
            let did = if applied { "Applied a patch" } else { "A patch" };
            let files = text::count(patch.files.len(), "file");
            eprintln!("{did} to {files}. No test was run on it, so read it before you run it.");
        }
        Err(why) => eprintln!("No patch: {}", text::one_line(why, 600)),
    }
    eprintln!("Used {}.", show::spent(usage));
}

//! `joust pool`

mod build;
mod edit;
mod fill;
mod mint;
mod retire;
mod run;
mod source;
mod writer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use console::style;
use joust_core::{Error, ErrorKind, ProblemId, Result, text};
use joust_engine::arena::Role;
use joust_engine::pool::{Import, Selection, unbuildable};
use joust_engine::publish::problems;
use joust_engine::trial::{ProblemCheck, verify};
use joust_engine::{Progress, pool};
use joust_ledger::PoolProblem;
use joust_pack::external::ExternalPack;
use serde::Serialize;

use super::info;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs, Problems};
use crate::output::say;
use crate::progress::Bars;
use crate::{output, progress};

#[derive(Subcommand)]
pub enum Pool {
    /// Make problems from a repository's merged pull requests, or from its history
    Build(Box<build::Build>),
    /// Make problems by planting faults in a repository whose tests pass
    Mint(mint::Mint),
    /// Build and mint from the lane's sources until it has the held-out problems that it wants
    Fill(fill::Fill),
    /// Publish held-out problems, with the answers that rounds gave to them
    Retire(retire::Retire),
    /// Start a problem to write by hand
    New {
        /// Its folder, whose name is its id
        folder: PathBuf,
    },
    /// Add or update problems: gitminer's, SWE-bench's, Harbor's, ScaBench's or your own
    Import {
        /// A gitminer checkout, a SWE-bench or ScaBench file, or a folder of problems or of one
        /// [default in an external pack: its own problems]
        path: Option<PathBuf>,
        #[command(flatten)]
        problems: Problems,
        /// Keep them for crowns, and out of everything that is published
        #[arg(long)]
        held_out: bool,
    },
    /// Print any problem, held out or not, with its environment and its reference
    Show {
        /// The problem, as `joust pool verify` lists it
        id: String,
    },
    /// Reword a problem's issue
    Edit(edit::Edit),
    /// Take problems out of the pool
    Remove {
        /// Ids, or patterns such as 'pallets_click_*'
        #[arg(value_name = "IDS", required = true, value_delimiter = ',')]
        ids: Vec<String>,
    },
    /// Keep a random share of the problems for crowns, and out of everything that is published
    HoldOut {
        /// How much of the pool is to be held out, such as 0.5 or 50% [default: half, or all of --problems]
        #[arg(long, value_name = "SHARE", value_parser = share)]
        share: Option<f64>,
        #[command(flatten)]
        problems: Problems,
    },
    /// Make held-out problems practice again
    Release {
        #[command(flatten)]
        problems: Problems,
        /// Every problem
        #[arg(long, conflicts_with = "problems", required_unless_present = "problems")]
        all: bool,
    },
    /// Run each problem's tests with and without its reference, and set aside those that cannot be used
    Verify {
        #[command(flatten)]
        problems: Problems,
        /// Verify again even where there is a result
        #[arg(long)]
        again: bool,
        #[command(flatten)]
        jobs: Jobs,
        #[command(flatten)]
        isolation: Isolation,
    },
}

#[derive(Serialize)]
struct VerifyRow<'a> {
    id: &'a ProblemId,
    usable: bool,
    reason: Option<&'a String>,
    summary: Option<&'a String>,
    /// Why it decides no crown, although it is usable.
    practice_only: Option<&'a String>,
}

#[derive(Serialize)]
struct PoolSplit {
    held_out: Vec<ProblemId>,
    practice: Vec<ProblemId>,
}

#[derive(Serialize)]
struct Removal {
    removed: Vec<ProblemId>,
}

#[derive(Serialize)]
struct NewProblem<'a> {
    id: &'a str,
    path: &'a str,
}

#[derive(Serialize)]
struct ImportResult<'a> {
    #[serde(flatten)]
    import: &'a Import,
    oracle: Option<f64>,
}

#[derive(Serialize)]
struct VerifyResult<'a> {
    problems: Vec<VerifyRow<'a>>,
}

impl Pool {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        if matches!(app.arena.role()?, Role::Behind(_)) {
            app.arena.require_ledger("change its pool")?;
        }
        progress::also_in_lines();
        match self {
            Self::Show { id } => info::show_whole(global, &app, &id),
            Self::Edit(edit) => {
                edit.run(global, &app)?;
                publish(&app).map(|()| Exit::Done)
            }
            Self::Remove { ids } => {
                let selection = Selection(ids.iter().map(|id| id.trim().to_owned()).collect());
                let removed = pool::remove(app.lane(), &selection)?;
                publish(&app)?;
                match global.json {
                    true => output::json(&Removal { removed }),
                    false => say!("Removed {}.", text::count(removed.len(), "problem")),
                }
                Ok(Exit::Done)
            }
            Self::Build(build) => build.run(global, &app),
            Self::Mint(mint) => mint.run(global, &app),
            Self::Fill(fill) => fill.run(global, &app),
            Self::Retire(retire) => retire.run(global, &app),
            Self::New { folder } => {
                app.patch()?;
                joust_patch::formats::write_example(&folder)?;
                app.arena.keep_out_of_git(&folder)?;
                print_new(global, &app, &folder)
            }
            Self::Import { path, problems, held_out } => {
                let selection = problems.selection();
                let path = match (path, app.lane().pack_as::<ExternalPack>()) {
                    (Some(path), _) => app.arena.path(&path),
                    (None, Some(pack)) => pack.folder.clone(),
                    (None, _) => return Err(Error::input("no pool is named", "give its path")),
                };
                keep_secret(&app, &path, held_out)?;
                let import = pool::import(app.lane(), &path, &selection, held_out, &Bars)?;
                joust_compat::kata::benchmark::Source::note(app.lane(), &path)?;
                publish(&app)?;
                print_import(global, &app, &import)
            }
            Self::HoldOut { share, problems } => {
                let selection = problems.selection();
                pool::hold_out(
                    app.lane(),
                    &selection,
                    share.unwrap_or(if selection.0.is_empty() { 0.5 } else { 1.0 }),
                )?;
                publish(&app)?;
                print_split(global, &app)
            }
            Self::Release { problems, .. } => {
                pool::release(app.lane(), &problems.selection())?;
                publish(&app)?;
                print_split(global, &app)
            }
            Self::Verify { problems, again, jobs, isolation } => {
                let problems = pool::problems(app.lane(), &problems.selection())?;
                let runner = isolation.runner(app.lane(), jobs.count())?;
                let checked = verify::all(&runner, &problems, again)?;
                unbuildable::accept_failures(app.lane(), &problems, &checked, again)?;
                // Problems have their locks now, by which a clone builds the same.
                if app.arena.role()? == Role::Arena {
                    problems::write(app.lane())?;
                }
                let usable = checked.iter().filter_map(|problem| problem.ready.as_ref().ok());
                print_checked(
                    global,
                    &checked,
                    &verify::practice_only(&runner, &Vec::from_iter(usable))?,
                );
                Ok(Exit::check(checked.iter().any(|problem| problem.ready.is_ok())))
            }
        }
    }
}

/// Problems that are not held out now may be later, so their source is ignored too if it can be.
fn keep_secret(app: &App, source: &Path, held_out: bool) -> Result<()> {
    let real = source.canonicalize().ok();
    let is_the_pack = |folder: &Path| {
        folder.starts_with(&app.arena.root)
            && real.as_ref().is_some_and(|real| real.starts_with(folder))
    };
    match app.lane().pack_as::<ExternalPack>() {
        _ if real.is_none() => Ok(()),
        // Clones need the pack.
        Some(pack) if is_the_pack(&pack.folder) => match held_out {
            true => Err(Error::input(
                "the pack is published with the arena, so its own problems are no secret",
                "import held-out problems from a pool outside the arena",
            )),
            false => Ok(()),
        },
        _ => match app.arena.keep_out_of_git(source) {
            Err(error) if !held_out && error.kind == ErrorKind::Input => Ok(()),
            other => other,
        },
    }
}

/// Says so, if problems wait for the operator's choice.
pub fn remind_to_choose(app: &App) -> Result<()> {
    let waiting = problems::awaiting_choice(app.lane())?;
    if waiting > 0 && app.lane().king().is_ok() {
        Bars.warn(&format!(
            "{} will not be published until you choose: `joust pool hold-out` keeps half for \
             crowns, and `joust pool hold-out --share 0` keeps none",
            text::count(waiting, "problem")
        ));
    }
    Ok(())
}

/// Brings the published practice problems in step with the pool.
fn publish(app: &App) -> Result<()> {
    let exposed = problems::write(app.lane())?;
    if exposed > 0 {
        Bars.warn(&format!(
            "this holds out {} that had been published; if lanes/ was shared since, they are no \
             secret",
            text::count(exposed, "problem")
        ));
    }
    remind_to_choose(app)
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().replace(',', ".").parse::<f64>().ok().map(|number| number / whole);
    share
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a share from 0 to 1, or from 0% to 100%")
}

fn print_split(global: &Global, app: &App) -> Result<Exit> {
    let pool = pool::problems(app.lane(), &Selection::default())?;
    let (held_out, practice): (Vec<_>, Vec<_>) =
        pool.into_iter().partition(|problem| problem.held_out);
    if global.json {
        let ids = |problems: Vec<PoolProblem>| {
            Vec::from_iter(problems.into_iter().map(|problem| problem.id))
        };
        output::json(&PoolSplit { held_out: ids(held_out), practice: ids(practice) });
    } else {
        say!(
            "{} held out, {} for practice.",
            text::count(held_out.len(), "problem"),
            practice.len()
        );
    }
    Ok(Exit::Done)
}

fn print_new(global: &Global, app: &App, folder: &Path) -> Result<Exit> {
    let folder = std::path::absolute(folder)?;
    let id = folder.file_name().unwrap_or_default().to_string_lossy();
    if global.json {
        output::json(&NewProblem { id: &id, path: &folder.to_string_lossy() });
        return Ok(Exit::Done);
    }
    say!("Wrote a working example to {}. Make it yours:\n", folder.display());
    say!("  issue.md  what the agent is told");
    say!("  before/   the files that it gets");
    say!("  after/    the files that the fix changes, and the hidden tests\n");
    let path = folder.to_string_lossy();
    let import = format!("pool import {}", shlex::try_quote(&path).unwrap_or_default());
    let verify = format!("pool verify --problems {id}");
    output::suggestions(&app.arena.root, &[("add it", &import), ("run its tests", &verify)]);
    Ok(Exit::Done)
}

fn print_import(global: &Global, app: &App, import: &Import) -> Result<Exit> {
    import.skipped.iter().for_each(|skipped| Bars.warn(&format!("skipped {}", skipped.reason)));
    let pool = pool::problems(app.lane(), &Selection::default())?;
    let baselines = pool.iter().filter_map(|it| Some((it.facets.baseline?, it.weight)));
    let oracle = joust_patch::score::oracle(baselines);
    if global.json {
        output::json(&ImportResult { import, oracle });
        return Ok(Exit::Done);
    }
    let Import { imported, skipped } = import;
    let total = text::count(imported.added + imported.updated + imported.unchanged, "problem");
    say!(
        "Imported {total}: {} new, {} updated, {} unchanged. {} skipped.",
        imported.added,
        imported.updated,
        imported.unchanged,
        skipped.len()
    );
    if let Some(oracle) = oracle {
        say!(
            "The oracle's quality is {oracle:.2} of 30: the references' recorded baselines, weighted \
             by difficulty."
        );
    }
    Ok(Exit::Done)
}

fn print_checked(global: &Global, checked: &[ProblemCheck], barred: &BTreeMap<ProblemId, String>) {
    let rows = checked.iter().map(|ProblemCheck { id, ready, .. }| VerifyRow {
        id,
        usable: ready.is_ok(),
        reason: ready.as_ref().err(),
        summary: ready.as_ref().ok().map(|ready| &ready.summary),
        practice_only: barred.get(id),
    });
    let rows: Vec<_> = rows.collect();
    if global.json {
        return output::json(&VerifyResult { problems: rows });
    }
    let (usable, set_aside): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.usable);
    if !usable.is_empty() {
        output::table(
            ["usable", "what was found"],
            usable.iter().map(|row| [row.id.to_string(), row.summary.cloned().unwrap_or_default()]),
        );
        say!();
    }
    // Not a table: a reason holds its fix, and must not be cut short.
    for (id, why) in barred {
        say!("  {} {id}: {}", style("practice only").yellow(), text::one_line(why, 800));
    }
    for row in &set_aside {
        say!(
            "  {} {}: {}",
            style("set aside").yellow(),
            row.id,
            text::one_line(row.reason.map_or("", String::as_str), 800)
        );
    }
    let gap = if set_aside.is_empty() && barred.is_empty() { "" } else { "\n" };
    let practice = match barred.len() {
        0 => String::new(),
        count => format!(" ({count} for practice only)"),
    };
    say!("{gap}{} usable{practice}, {} set aside.", usable.len(), set_aside.len());
}

//! `joust pack`

use std::path::{Path, PathBuf};

use clap::Subcommand;
use console::style;
use joust_core::{Limits, Result, text};
use joust_engine::Config;
use joust_pack::external::{self, ExternalPack};
use joust_pack::{Cache, Workshop};
use joust_sandbox::Sandbox;
use serde::Serialize;

use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::packs::EXTENSIONS;
use crate::{app, output};

#[derive(Subcommand)]
pub enum Pack {
    /// Write a working external pack, to make your own
    #[command(alias = "init")]
    New {
        /// Its folder, whose name is its name
        folder: PathBuf,
    },
    /// Test that an external pack keeps to the protocol. Needs no arena
    Check {
        /// The folder with its pack.toml
        folder: PathBuf,
        /// What `pool import` would be given [default: the pack's own problems]
        #[arg(long, value_name = "PATH")]
        pool: Option<PathBuf>,
        /// How long one grade may take
        #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=86_400))]
        seconds: u32,
    },
}

#[derive(Serialize)]
struct NewPack<'a> {
    path: &'a str,
}

#[derive(Serialize)]
struct Conformance<T> {
    conforms: bool,
    checks: T,
}

impl Pack {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let here = global.arena.clone().unwrap_or_default();
        match self {
            Self::New { folder } => new(global, &std::path::absolute(here.join(folder))?),
            Self::Check { folder, pool, seconds } => {
                check(global, &here.join(folder), pool.as_deref(), seconds)
            }
        }
    }
}

fn new(global: &Global, folder: &Path) -> Result<Exit> {
    external::write_example(folder)?;
    if global.json {
        output::json(&NewPack { path: &folder.to_string_lossy() });
        return Ok(Exit::Done);
    }
    say!("Wrote a pack to {}, in which agents write SQL. Make it yours:\n", folder.display());
    say!("  pack.toml  its name, and the program to run");
    say!("  pack.py    lists the problems, and grades an answer");
    say!("  agent/     an agent for contestants to start from\n");
    let path = folder.to_string_lossy();
    let path = shlex::try_quote(&path).unwrap_or_default();
    let check = format!("pack check {path}");
    let init = format!("init my-arena --pack {path} --starter");
    output::suggestions(Path::new("."), &[("test it", &check), ("make an arena for it", &init)]);
    Ok(Exit::Done)
}

fn check(global: &Global, folder: &Path, pool: Option<&Path>, seconds: u32) -> Result<Exit> {
    let config = Config::standalone(&global.config, &EXTENSIONS)?;
    let cache = Cache::open(&app::cache_folder()?)?;
    let sandbox = Sandbox::chosen(&config.sandbox, cache.root(), Vec::new())?;
    // The versions of its packages are pinned in an arena, and this is none.
    let arena = tempfile::tempdir()?;
    let pack = ExternalPack::open(folder, Workshop::new(arena.path(), &config.sandbox, cache))?;
    let checks =
        pack.check(&sandbox, &Limits { grade_seconds: seconds, ..Limits::default() }, pool);
    let conforms = checks.iter().all(|check| check.ok);
    if global.json {
        output::json(&Conformance { conforms, checks });
        return Ok(Exit::check(conforms));
    }
    for check in &checks {
        let mark = if check.ok { style("ok    ").green() } else { style("FAILED").red().bold() };
        say!("{mark}  {:<12} {}", check.name, text::one_line(&check.detail, 600));
    }
    Ok(Exit::check(conforms))
}

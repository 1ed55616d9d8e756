//! `joust status`, `backup`, `restore` and `gc`

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clap::Args;
use indicatif::HumanBytes;
use jiff::Timestamp;
use joust_core::{Result, text};
use joust_engine::arena::Role;
use joust_engine::duel::words;
use joust_engine::upkeep::{backup, status};
use joust_engine::{Arena, publish, upkeep};
use joust_pack::Cache;
use joust_queue::{Census, Queue, VERSION};
use serde::Serialize;

use crate::app::{App, cache_folder};
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::{output, show};

#[derive(Args)]
pub struct Status {
    /// Also list this NATS server's workers
    #[arg(long, value_name = "URL")]
    queue: Option<String>,
}

#[derive(Args)]
pub struct Backup {
    /// Where to write it, outside the arena, such as ../arena.tar.gz
    file: PathBuf,
}

#[derive(Args)]
pub struct Restore {
    /// A file from `joust backup`
    file: PathBuf,
    /// A new or empty folder
    dir: PathBuf,
}

#[derive(Args)]
pub struct Gc {
    /// Keep what was used in so many days. With 0, stop every other joust first
    #[arg(long, value_name = "N", default_value_t = 30)]
    days: u16,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct StatusResult<'a> {
    lanes: Vec<upkeep::Status<'a>>,
    queue: Option<Census>,
}

#[derive(Serialize)]
struct BackupFile<'a> {
    file: &'a Path,
    bytes: u64,
}

#[derive(Serialize)]
struct RestoredArena<'a> {
    arena: &'a Path,
}

#[derive(Serialize)]
struct GcResult {
    dry_run: bool,
    ledger: Option<upkeep::Removals>,
    cache: upkeep::Removals,
}

/// `None` on a machine that only works for an arena.
fn any_arena(global: &Global) -> Result<Option<App>> {
    let is_meant = global.arena.is_some() || Arena::locate(None).is_ok();
    is_meant.then(|| App::open_all(global)).transpose()
}

impl Status {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app =
            if self.queue.is_some() { any_arena(global)? } else { Some(App::open_all(global)?) };
        let lanes =
            app.iter().flat_map(|app| &app.lanes).map(status::of).collect::<Result<Vec<_>>>()?;
        let census =
            self.queue.map(|url| Queue::connect(&url, Default::default())?.census()).transpose()?;
        if global.json {
            output::json(&StatusResult { lanes, queue: census });
        } else {
            lanes.iter().for_each(print_lane);
            census.iter().for_each(print_queue);
        }
        Ok(Exit::Done)
    }
}

fn print_lane(status: &upkeep::Status) {
    let king = status.king.as_ref().map_or("no king".to_owned(), |author| format!("king {author}"));
    let rounds = text::count(status.rounds, "round");
    let problems = text::count(status.problems, "problem");
    say!("Lane `{}`: {king}, {rounds}, {problems} ({} held out).", status.lane, status.held_out);
    if let Some(round) = status.king_forged_in {
        say!("  In round {round}, {}.", words::KING_FORGED);
    }
    match &status.role {
        Role::Arena => {}
        Role::Clone => {
            return say!(
                "  This is a clone. Only the arena knows its entries, its held-out problems and its spending."
            );
        }
        Role::Behind(why) => return say!("  Nothing can run until the ledger is restored: {why}."),
    }
    say!("  Entries: {} waiting, {} in review.", status.waiting, status.in_review);
    if let Some(open) = &status.open_round {
        let state = if open.is_running { "running" } else { "paused; `joust round` goes on" };
        say!("  Round {} has {}, and is {state}.", open.round, text::count(open.trials, "trial"));
        open.last_failure
            .iter()
            .for_each(|why| say!("  Last failure: {}", text::one_line(why, 600)));
    }
    let left = status.budget_left_usd.map(|usd| format!(", with {} left", show::dollars(usd)));
    let left = left.unwrap_or_default();
    match status.spent_this_week_usd {
        0.0 => say!("  No cost is on record for this week's rounds{left}."),
        usd => say!("  Rounds have spent {} this week{left}.", show::dollars(usd)),
    }
}

fn print_queue(Census { jobs, workers }: &Census) {
    say!(
        "The queue has {} and {}.",
        text::count(*jobs as usize, "job"),
        text::count(workers.len(), "worker")
    );
    let row = |worker: &joust_queue::Worker| {
        let note = match worker.draining {
            _ if worker.version != VERSION => format!("refused: version {}", worker.version),
            true => "draining".to_owned(),
            false => String::new(),
        };
        let busy = format!("{} of {}", worker.running, worker.slots);
        [&worker.name, &busy, &worker.packs.join(", "), &note].map(|cell| text::one_line(cell, 80))
    };
    if !workers.is_empty() {
        output::table(["worker", "busy", "packs", ""], workers.iter().map(row));
    }
}

impl Backup {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let bytes = backup::write(&App::open_all(global)?.arena, &self.file)?;
        match global.json {
            true => output::json(&BackupFile { file: &self.file, bytes }),
            false => say!(
                "Wrote {} to {}. It holds the signing key and the held-out problems, so keep it private.",
                HumanBytes(bytes),
                self.file.display()
            ),
        }
        Ok(Exit::Done)
    }
}

impl Restore {
    pub fn run(self, global: &Global) -> Result<Exit> {
        backup::restore(&self.file, &self.dir)?;
        let app = App::open_all(&Global { arena: Some(self.dir), ..global.clone() })?;
        for lane in &app.lanes {
            publish::lost_reports(lane)?;
            if lane.ledger().has_king(&lane.name)? {
                publish::king(lane)?;
            }
        }
        match global.json {
            true => output::json(&RestoredArena { arena: &app.arena.root }),
            false => say!("Restored the arena in {}.", app.arena.root.display()),
        }
        Ok(Exit::Done)
    }
}

impl Gc {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let age = Duration::from_secs(86_400 * u64::from(self.days));
        let blobs = any_arena(global)?
            .map(|app| upkeep::collect(&app.arena, Timestamp::now() - age, self.dry_run))
            .transpose()?;
        let (count, bytes) =
            Cache::open(&cache_folder()?)?.collect(SystemTime::now() - age, self.dry_run)?;
        let cached = upkeep::Removals { count, bytes };
        if global.json {
            output::json(&GcResult { dry_run: self.dry_run, ledger: blobs, cache: cached });
            return Ok(Exit::Done);
        }
        let did = if self.dry_run { "Would remove" } else { "Removed" };
        for (gone, noun, place) in [(blobs, "blob", "ledger"), (Some(cached), "item", "cache")] {
            gone.iter().for_each(|gone| {
                say!(
                    "{did} {} from the {place}: {}.",
                    text::count(gone.count as usize, noun),
                    HumanBytes(gone.bytes)
                )
            });
        }
        Ok(Exit::Done)
    }
}

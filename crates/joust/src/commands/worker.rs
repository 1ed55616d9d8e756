//! `joust worker`

use clap::Args;
use joust_core::Result;
use joust_engine::{Config, queue, random};
use joust_pack::Cache;
use joust_queue::{Queue, Settings, VERSION};
use joust_sandbox::Sandbox;
use serde_json::json;

use crate::{
    Exit,
    app::cache_folder,
    cli::{Global, Jobs},
    output::{self, say},
    packs::{AnyPack, PACKS, vision_command},
};

#[derive(Args)]
pub struct Worker {
    /// The NATS server, as nats://HOST:PORT or tls://HOST:PORT
    #[arg(long, value_name = "URL")]
    queue: String,
    /// Take only these, with commas between [default: all that this machine can run]
    #[arg(long, value_name = "PACKS", value_delimiter = ',', value_parser = [PACKS[0], PACKS[1], PACKS[2], queue::EXTERNAL])]
    packs: Vec<String>,
    #[command(flatten)]
    jobs: Jobs,
}

impl Worker {
    pub fn run(mut self, global: &Global) -> Result<Exit> {
        let cache = Cache::open(&cache_folder()?)?.root().to_owned();
        // A machine that cannot sandbox says so now, and not at each job.
        Sandbox::chosen(&Config::sandbox_alone(&global.config)?, &cache, Vec::new())?;
        if self.packs.is_empty() {
            let sees = vision_command().is_some() || which::which("joust-vision").is_ok();
            let able = PACKS
                .into_iter()
                .chain([queue::EXTERNAL])
                .filter(|&pack| sees || pack != joust_image::NAME);
            self.packs = able.map(str::to_owned).collect();
        }
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let own = joust_queue::Worker {
            name: format!("{host}-{}", &random()?.short()[..6]),
            version: VERSION.to_owned(),
            packs: self.packs,
            slots: self.jobs.count(),
            running: 0,
            draining: false,
        };
        let open: queue::OpenPack =
            |arena, config, lane, cache| Ok(AnyPack::open(arena, config, lane, cache)?.boxed());
        let handler =
            Box::new(queue::Worker::new(cache.clone(), global.config.clone(), (&PACKS, open)));
        let ready = || match global.json {
            true => output::line(&json!(own).to_string()),
            false => say!(
                "{} takes {}, {} at a time. SIGTERM lets it finish them, and stop.",
                own.name,
                own.packs.join(", "),
                own.slots
            ),
        };
        Queue::connect(&self.queue, Settings::default())?.work(
            own.clone(),
            Cache::open(&cache)?.queued_blobs(),
            handler,
            ready,
        )?;
        Ok(Exit::Done)
    }
}

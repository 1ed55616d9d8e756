//! `joust hash` and `joust commit`

use std::path::{Path, PathBuf};

use clap::Args;
use joust_core::{Author, Bundle, Digest, Result};
use joust_screen::Finding;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
};

#[derive(Args)]
pub struct Hash {
    /// An agent.py, or a folder with one or with an agent.toml
    bundle: PathBuf,
}

impl Hash {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let inside = global.arena.as_ref().map(|arena| arena.join(&self.bundle));
        let bundle = read(&inside.filter(|_| !self.bundle.exists()).unwrap_or(self.bundle))?;
        if global.json {
            output::json(&json!({ "sha256": bundle.commitment(), "bundle": bundle.hash() }));
        } else {
            say!("{}", bundle.commitment());
        }
        Ok(Exit::Done)
    }
}

fn read(path: &Path) -> Result<Bundle> {
    joust_screen::read(path)?.map_err(|findings| Finding::error(findings, path))
}

#[derive(Args)]
pub struct Commit {
    /// An agent.py, or a folder with one or with an agent.toml. Only its hash is kept
    #[arg(required_unless_present = "hash")]
    bundle: Option<PathBuf>,
    /// What `joust hash` printed, in place of the bundle
    #[arg(long, value_name = "SHA256", conflicts_with = "bundle")]
    hash: Option<Digest>,
    /// Who wrote it
    #[arg(long, value_name = "NAME", visible_alias = "handle")]
    author: String,
}

impl Commit {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let author: Author = self.author.parse()?;
        let app = App::open(global)?;
        let of_bundle = || app.bundle(self.bundle.as_deref()).map(|bundle| bundle.commitment());
        let made = app.lane().commit(&author, self.hash.map_or_else(of_bundle, Ok)?)?;
        if global.json {
            output::json(&json!({ "author": made.author, "sha256": made.sha256, "at": made.at }));
        } else {
            say!(
                "{author} is committed to {} as of {}.",
                made.sha256,
                made.at.strftime("%Y-%m-%d %H:%M:%S UTC")
            );
            say!(
                "`joust eval BUNDLE --private {author}` seals a score, and `joust enter` reveals both."
            );
        }
        Ok(Exit::Done)
    }
}

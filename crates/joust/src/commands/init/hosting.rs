//! The flags that put an arena on a forge.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use fs_err as fs;
use joust_bot::hosting;
use joust_bot::hosting::Launcher;
use joust_core::{Error, Result, text};
use joust_engine::arena::settings_file;
use joust_engine::{Arena, Config, Lane};

use crate::output;

#[derive(Args)]
pub struct Hosting {
    /// The arena's repository, for the bot
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// The Gitea that has it [default: GitHub]
    #[arg(long, value_name = "URL", requires = "repo")]
    gitea: Option<String>,
    /// Write what runs the bot. Like --repo, it works in an arena that exists
    #[arg(long, value_enum, ignore_case = true)]
    hosting: Option<Host>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Host {
    Systemd,
    Actions,
}

impl Hosting {
    pub fn is_given(&self) -> bool {
        self.repo.is_some() || self.hosting.is_some()
    }

    /// `[forge]` and `[bot]`, if a repository is named.
    pub fn tables(&self) -> Result<Option<String>> {
        self.repo.as_deref().map(|repo| hosting::tables(repo, self.gitea.as_deref())).transpose()
    }

    pub fn add_tables(&self, arena: &Arena) -> Result<()> {
        let Some(tables) = self.tables()? else { return Ok(()) };
        if arena.config.forge.is_some() || arena.config.bot.is_some() {
            return Err(Error::input(
                "the arena has a `[forge]` or a `[bot]` already",
                "edit joust.toml, and leave out --repo",
            ));
        }
        let file = arena.root.join(Config::FILE);
        output::file(&file, settings_file::with_tables(text::utf8(&fs::read(&file)?)?, &tables)?)
    }

    /// Gives the files that it wrote.
    pub fn write(&self, lanes: &[Lane]) -> Result<Vec<PathBuf>> {
        let launcher = self.hosting.map(|host| match host {
            Host::Systemd => Launcher::Systemd,
            Host::Actions => Launcher::Actions,
        });
        hosting::write(lanes, self.gitea.is_some(), launcher, joust_compat::labels::of)
    }
}

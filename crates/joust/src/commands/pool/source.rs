//! A repository that problems are made from, as the user names it.

use std::path::Path;
use std::rc::Rc;

use joust_core::Result;
use joust_forge::{Address, Forge, Settings};
use joust_patch::curate::Git;

use crate::app::App;

pub enum Source {
    /// A folder, or a git URL that is on no forge.
    History(String),
    Forge(Address),
}

impl Source {
    pub fn read(app: &App, typed: &str) -> Result<Self> {
        let place = Self::place(app, typed);
        let is_path = typed.starts_with(['.', '/']) || typed.starts_with("file:");
        match is_path || Path::new(&place).is_dir() {
            true => Ok(Self::History(place)),
            false => typed.parse().map(Self::Forge),
        }
    }

    /// A folder may be named from the arena's.
    pub fn place(app: &App, typed: &str) -> String {
        app.arena.path(Path::new(typed)).display().to_string()
    }

    pub fn forge(app: &App, address: &Address) -> Settings {
        Settings::of(address, app.arena.config.forge.as_ref())
    }

    /// Its latest commits, and its name. Only git is asked, and no forge's API.
    pub fn open(&self, app: &App) -> Result<(Git, String)> {
        let cache = &app.lane().pack.info().cache;
        match self {
            Self::History(place) => {
                let git = Git::open(cache, place)?;
                let name = git.name();
                Ok((git, name))
            }
            Self::Forge(address) => {
                let settings = Self::forge(app, address);
                let url = settings.repo_url().expect("it is of one repository");
                let git = Git::cloned(cache, &url, Some(Rc::new(Forge::new(&settings)?)))?;
                Ok((git.brought_up_to_date()?, address.repo.to_string()))
            }
        }
    }
}

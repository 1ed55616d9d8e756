//! `joust seal`

use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::Args;
use fs_err as fs;
use joust_core::{Error, Result, capped, text};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Args)]
pub struct Seal {
    /// Your agent's folder
    folder: PathBuf,
    /// Read the key from the variable of this name [default: a hidden prompt]
    #[arg(long, value_name = "NAME", conflicts_with = "key_file")]
    key_env: Option<String>,
    /// Read the key from a file that only you can read
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl Seal {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open_for(global, &self.folder)?;
        let folder = app.arena.path(&self.folder);
        let sealed =
            joust_client::seal::seal(app.lane(), &folder, &Bars, |provider| self.key(provider))?;
        if global.json {
            output::json(&sealed);
        } else {
            say!("Sealed your `{}` key in {}.", sealed.provider, sealed.file.display());
            say!(
                "It works for these files alone, so seal again after any edit. Cap its spending, and revoke it after the verdict."
            );
        }
        Ok(Exit::Done)
    }

    /// No error names the variable, in case the key was typed in its place.
    fn key(&self, provider: &str) -> Result<String> {
        let unset = |_| {
            Error::input(
                "the variable that --key-env names is unset",
                "give its name, and not the key",
            )
        };
        match (&self.key_env, &self.key_file) {
            (Some(name), _) => std::env::var(name).map_err(unset),
            (_, Some(path)) => read_private(path),
            _ if std::io::stdin().is_terminal() => {
                Ok(rpassword::prompt_password(format!("Your {provider} key (hidden): "))?)
            }
            _ => Err(Error::input(
                "there is no terminal to ask for the key on",
                "pass --key-env NAME or --key-file FILE",
            )),
        }
    }
}

fn read_private(path: &Path) -> Result<String> {
    let file = fs::File::open(path).map_err(|_| {
        Error::missing("--key-file cannot be opened", "give the path of a file that holds the key")
    })?;
    if file.metadata()?.mode() & 0o077 != 0 {
        let message = format!("other users can open {}", path.display());
        return Err(Error::input(message, "run `chmod 600` on it"));
    }
    let bytes = capped::read(file, 0, 1 << 20, "give a file that holds the key alone")?;
    text::utf8(&bytes).map(str::to_owned).map_err(|error| error.about(path.display()))
}

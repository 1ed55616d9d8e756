//! `joust seal`

use std::{
    io::{IsTerminal, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use clap::Args;
use fs_err as fs;
use joust_core::{Bundle, Error, Result, text};
use joust_engine::{Progress, publish};
use joust_room::Client;
use serde_json::json;

use super::submit::Draft;
use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
    progress::Bars,
};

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
        let (lane, folder) = (app.lane(), app.path(&self.folder));
        let room =
            lane.config().room.as_ref().filter(|room| room.sealed_keys).ok_or_else(|| {
                lane.about(Error::input(
                    "the operator pays for its trials",
                    "enter your agent without a key",
                ))
            })?;
        if !folder.is_dir() {
            let message = format!("{} is not a folder", folder.display());
            return Err(Error::input(message, "give the folder that holds your agent"));
        }
        // `submit` would correct its meta.json later, and so break the seal.
        let draft =
            Draft::describe(&app, &folder, None, None).ok().filter(|draft| draft.is_in_place);
        draft.iter().try_for_each(Draft::write)?;
        let bundle = lane.bundle(&folder)?;
        let (public_key, is_attested) = Client::new(room, &app.arena.root)?.public_key()?;
        if !is_attested {
            Bars.warn("the room is unattested, so whoever runs it can read this key");
        }
        let provider = room.provider(lane.model()?);
        let sealed =
            joust_room::seal(&public_key, &provider, self.key(&provider)?.trim(), &bundle)?;
        let (file, binding) = (folder.join(Bundle::SEALED_KEY), joust_room::binding(&bundle));
        publish::write(&file, sealed.as_bytes())?;
        match global.json {
            true => output::json(
                &json!({ "file": file, "binding": binding, "provider": provider, "attested": is_attested }),
            ),
            false => say!(
                "Sealed your `{provider}` key in {}.\nIt works for these files alone, so seal again after any edit. Cap its spending, and revoke it after the verdict.",
                file.display()
            ),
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
    let mut bytes = Vec::new();
    file.take(64 << 10).read_to_end(&mut bytes)?;
    text::utf8(&bytes).map(str::to_owned).map_err(|error| error.about(path.display()))
}

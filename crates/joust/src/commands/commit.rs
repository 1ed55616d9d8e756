//! `joust hash` and `joust commit`

use std::path::{Path, PathBuf};

use clap::Args;
use jiff::Timestamp;
use joust_core::{Author, Bundle, Digest, Error, Result, text};
use joust_engine::Lane;
use joust_forge::board::Board;
use joust_screen::Finding;
use serde::Serialize;

use crate::app::App;
use crate::exit::{Exit, exits_1};
use crate::flags::Global;
use crate::output;
use crate::output::say;

#[derive(Args)]
pub struct Hash {
    /// An agent.py, or a folder with one or with an agent.toml
    bundle: PathBuf,
}

#[derive(Serialize)]
struct Hashes {
    sha256: Digest,
    bundle: Digest,
}

#[derive(Serialize)]
struct CommitResult<'a> {
    author: &'a Author,
    sha256: Digest,
    at: Timestamp,
}

impl Hash {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let bundle = read(global, &self.bundle)?;
        if global.json {
            output::json(&Hashes { sha256: bundle.commitment(), bundle: bundle.hash() });
        } else {
            say!("{}", bundle.commitment());
        }
        Ok(Exit::Done)
    }
}

/// Needs no arena.
fn read(global: &Global, path: &Path) -> Result<Bundle> {
    let inside = global.arena.as_ref().map(|arena| arena.join(path));
    let path = inside.as_deref().filter(|_| !path.exists()).unwrap_or(path);
    let bundle = joust_screen::read(path)?.map_err(|findings| Finding::error(findings, path))?;
    if joust_pack::packages::is_unpinned(&bundle)? {
        let fix = "run `joust submission validate` on it in the arena, which writes its joust.lock";
        return Err(Error::input("its packages are not pinned, so its hash would change", fix));
    }
    Ok(bundle)
}

#[derive(Args)]
pub struct Commit {
    /// An agent.py, or a folder with one or with an agent.toml. Only its hash is kept
    #[arg(required_unless_present = "hash")]
    bundle: Option<PathBuf>,
    /// What `joust hash` printed, in place of the bundle
    #[arg(long, value_name = "SHA256", conflicts_with = "bundle")]
    hash: Option<Digest>,
    /// Who wrote it [default: as its meta.json or submission.json says]
    #[arg(long, value_name = "NAME", visible_alias = "handle", value_parser = crate::flags::trimmed)]
    author: Option<String>,
    #[command(flatten)]
    api: Api,
}

#[derive(Args)]
pub struct Api {
    /// Commit at the board with this address, and not in this arena's ledger
    #[arg(long = "api", value_name = "URL")]
    url: Option<String>,
}

impl Api {
    pub fn board(&self) -> Result<Option<Board>> {
        self.url.as_deref().map(Board::new).transpose()
    }
}

impl Commit {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let board = self.api.board()?;
        let app = board.is_none().then(|| App::open(global)).transpose()?;
        let bundle = self.bundle.as_deref().map(|path| match &app {
            Some(app) => app.bundle(Some(path)),
            None => read(global, path),
        });
        let bundle = bundle.transpose()?;
        let meta = bundle.as_ref().map(Bundle::meta).transpose()?.unwrap_or_default();
        let nobody = || Error::missing("no meta.json names the author", "give --author NAME");
        let by_id = bundle.as_ref().and_then(|bundle| {
            joust_screen::FolderName::Id(bundle.submission()?.to_string()).author().ok()
        });
        let author: Author = self
            .author
            .or(meta.handle)
            .or(by_id.map(|author| author.to_string()))
            .ok_or_else(nobody)?
            .parse()?;
        let sha256 = self.hash.or(bundle.map(|bundle| bundle.commitment()));
        let sha256 = sha256.expect("a bundle or a hash is required");
        let at = match (&app, board) {
            (Some(app), _) => send(app.lane(), None, &author, sha256)?,
            (None, board) => {
                board.expect("it is one or the other").commit(&author, &sha256).map_err(exits_1)?
            }
        };
        if global.json {
            output::json(&CommitResult { author: &author, sha256, at });
            return Ok(Exit::Done);
        }
        say!("{}", committed(&author, &sha256, at));
        if app.is_some_and(|app| app.lane().king().is_ok() || app.arena.config.forge.is_none()) {
            say!(
                "`joust eval BUNDLE --private {author}` seals a score, and `joust enter` reveals both."
            );
        }
        Ok(Exit::Done)
    }
}

/// Gives the time of the commitment.
pub fn send(
    lane: &Lane,
    board: Option<&Board>,
    author: &Author,
    sha256: Digest,
) -> Result<Timestamp> {
    let receipt = joust_client::commit::commit(lane, board, author, sha256)?;
    if let Some(address) = &receipt.address {
        eprintln!("Posted at {}", text::one_line(address, 500));
    }
    Ok(receipt.at)
}

pub fn committed(author: &Author, sha256: &Digest, at: Timestamp) -> String {
    format!("{author} is committed to {sha256} as of {}.", at.strftime("%Y-%m-%d %H:%M:%S UTC"))
}

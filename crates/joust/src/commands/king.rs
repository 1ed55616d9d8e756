//! `joust king`

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use fs_err as fs;
use joust_client::borrow::{Provenance, PublishedArena, Terms, VerifiedKing};
use joust_core::{Author, Bundle, Error, LaneName, RelPath, Result, lifecycle, text};
use joust_engine::arena::known;
use joust_engine::publish::ownership;
use joust_engine::{Arena, Progress, intake};
use joust_record::PublicKey;
use joust_sandbox::tree;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Subcommand)]
pub enum King {
    /// Seat a lane's first king, without a round
    Bootstrap {
        /// An agent.py, or a folder with one or with an agent.toml [default: the bundled agent]
        bundle: Option<PathBuf>,
        /// Who wrote it
        #[arg(long, value_name = "NAME", default_value = "operator", value_parser = crate::flags::trimmed)]
        author: String,
        /// Replace a king that was also seated this way
        #[arg(long)]
        replace: bool,
    },
    /// Crown the winner of `submission evaluate` or of `round --king-path`
    Promote(super::kata::Promote),
    /// Show who holds the crown
    Show,
    /// Verify the king, and write its bundle to a folder
    Export {
        /// A new or empty folder
        #[arg(default_value = "king")]
        folder: PathBuf,
        #[command(flatten)]
        source: ArenaSource,
    },
}

/// The arena whose king is wanted.
#[derive(Args)]
pub struct ArenaSource {
    /// An arena's git address or folder
    #[arg(long, value_name = "ARENA")]
    pub from: Option<String>,
    /// The arena's public key, from a source that you trust
    #[arg(long, value_name = "HEX")]
    key: Option<PublicKey>,
}

#[derive(Serialize)]
struct ExportedKing<'a> {
    verified: bool,
    lane: &'a LaneName,
    king: &'a lifecycle::King,
    provenance: &'a Provenance,
    path: PathBuf,
    files: Vec<&'a RelPath>,
}

#[derive(Serialize)]
struct UnverifiedKing<'a> {
    verified: bool,
    reason: &'a str,
}

impl ArenaSource {
    /// The inner error says why the king does not verify.
    pub fn borrow(&self, global: &Global) -> Result<(Terms, Result<VerifiedKing>)> {
        let here = || Arena::locate(global.arena.as_deref()).map(|root| root.display().to_string());
        Bars.begin("Getting the king", 0);
        let published = PublishedArena::get(&self.from.clone().map_or_else(here, Ok)?)?;
        let terms = published.terms(global.lane.as_deref())?;
        let borrowed = published.king(&terms.lane, self.key)?;
        Bars.end();
        Ok((terms, borrowed))
    }
}

impl King {
    pub fn run(self, global: &Global) -> Result<Exit> {
        if let Self::Export { folder, source } = &self {
            return export(global, folder, source);
        }
        if let Self::Promote(promote) = self {
            return promote.run(global);
        }
        let app = App::open(global)?;
        let king = match self {
            Self::Bootstrap { bundle, author, replace } => {
                let bundle = app.bundle(bundle.as_deref())?;
                let king = intake::seat(app.lane(), &bundle, &author.parse::<Author>()?, replace)?;
                if !ownership::owns_leaderboard(&app.arena) {
                    Bars.warn("LEADERBOARD.md is not joust's, and is left as it is; move it away to get joust's");
                }
                super::pool::remind_to_choose(&app)?;
                king
            }
            _ => known::king(app.lane())?.0,
        };
        if global.json {
            output::json(&king);
            return Ok(Exit::Done);
        }
        let lane = &app.lane().name;
        let how = king.round.map_or("Seated by the operator".to_owned(), |round| {
            format!("Crowned in round {round}")
        });
        say!("The king of lane `{lane}` is by {}.", king.author);
        say!(
            "{how} on {}; {} since.",
            king.since.strftime("%Y-%m-%d"),
            text::count(king.defenses as usize, "defence")
        );
        king.standing().inspect(|standing| say!("Its crown is {standing}."));
        say!("Bundle {}, in kings/{lane}.", king.bundle);
        Ok(Exit::Done)
    }
}

fn export(global: &Global, folder: &Path, source: &ArenaSource) -> Result<Exit> {
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut inside| inside.next().is_none()) {
        return Err(Error::input(
            format!("{} already exists", folder.display()),
            "name a new or empty folder",
        ));
    }
    let (terms, borrowed) = match source.borrow(global)? {
        (terms, Ok(borrowed)) => (terms, borrowed),
        (_, Err(unproven)) => return Ok(refuse(global, &unproven)),
    };
    let VerifiedKing { king, bundle: Bundle { files }, provenance } = &borrowed;
    tree::write_all(folder, files)?;
    if global.json {
        output::json(&ExportedKing {
            verified: true,
            lane: &terms.lane,
            king,
            provenance,
            path: std::path::absolute(folder)?,
            files: files.keys().collect(),
        });
    } else {
        say!("{}", introduce(&terms.lane, &borrowed));
        say!("Wrote {} to {}.", text::count(files.len(), "file"), folder.display());
    }
    Ok(Exit::Done)
}

/// Who the king is, and how far that is proven.
pub fn introduce(lane: &LaneName, VerifiedKing { king, provenance, .. }: &VerifiedKing) -> String {
    let lifecycle::King { author, bundle, round, .. } = king;
    let how = match (round, provenance.rounds.is_empty()) {
        (Some(round), _) => format!("It won round {round}, whose report holds."),
        (None, true) => "The operator seated it, and no round has run since.".to_owned(),
        (None, false) => "The operator seated it, and no entry has won a crown.".to_owned(),
    };
    let key = match provenance.pinned {
        true => "Signed by the key that you gave.".to_owned(),
        false => {
            format!("Signed by the arena's own key; pin it with --key {}", provenance.public_key)
        }
    };
    format!("The king of lane `{lane}` is bundle {}, by {author}. {how}\n{key}", bundle.short())
}

/// A king that does not verify is a failed check, not bad usage.
pub fn refuse(global: &Global, unproven: &Error) -> Exit {
    if global.json {
        output::json(&UnverifiedKing { verified: false, reason: &unproven.message });
    } else {
        output::error(unproven);
    }
    Exit::CheckFailed
}

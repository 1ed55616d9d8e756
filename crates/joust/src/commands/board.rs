//! `joust board`

use std::path::{Path, PathBuf};

use clap::Subcommand;
use jiff::Timestamp;
use joust_board::tokens::{self, Holder};
use joust_core::{Error, Result, text};
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;

#[derive(Subcommand)]
pub enum Board {
    /// Write the public pages as files, for GitHub Pages
    Export {
        /// A new or empty folder, or an earlier export
        #[arg(default_value = "site")]
        folder: PathBuf,
    },
    /// Print a new token, in place of its holder's last
    Token {
        /// One that lets this author post commitments
        #[arg(long, value_name = "NAME", required_unless_present = "operator", value_parser = crate::flags::trimmed)]
        author: Option<String>,
        /// One that shows everything, held-out problems included
        #[arg(long, conflicts_with = "author")]
        operator: bool,
        /// Take the token away instead
        #[arg(long)]
        revoke: bool,
    },
    /// List who has a token
    Tokens,
}

#[derive(Serialize)]
struct ExportedBoard {
    path: PathBuf,
    files: usize,
}

#[derive(Serialize)]
struct IssuedToken<'a> {
    author: Option<&'a str>,
    /// `None` once it is revoked.
    token: Option<&'a str>,
}

#[derive(Serialize)]
struct TokenHolders<'a> {
    tokens: Vec<TokenHolder<'a>>,
}

#[derive(Serialize)]
struct TokenHolder<'a> {
    author: Option<&'a str>,
    issued_at: Timestamp,
}

fn author(holder: &Holder) -> Option<&str> {
    match holder {
        Holder::Operator => None,
        Holder::Author(author) => Some(author.as_str()),
    }
}

impl Board {
    pub fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Export { folder } => export(global, &folder)?,
            Self::Token { author, revoke, .. } => {
                let holder =
                    author.map_or(Ok(Holder::Operator), |name| name.parse().map(Holder::Author))?;
                issue(global, &holder, revoke)?;
            }
            Self::Tokens => list(global)?,
        }
        Ok(Exit::Done)
    }
}

fn export(global: &Global, folder: &Path) -> Result<()> {
    let files = joust_board::export(&super::serve::board(global)?, folder)?;
    if global.json {
        output::json(&ExportedBoard { path: std::path::absolute(folder)?, files });
    } else {
        say!("Wrote {}. Open {}.", text::count(files, "file"), folder.join("index.html").display());
    }
    Ok(())
}

fn issue(global: &Global, holder: &Holder, revoke: bool) -> Result<()> {
    let app = App::open_all(global)?;
    let ledger = &app.arena.ledger;
    if revoke && !ledger.remove_token(holder)? {
        return Err(Error::missing("there is no such token", "see `joust board tokens`"));
    }
    let token = (!revoke).then(|| tokens::issue(ledger, holder)).transpose()?;
    if global.json {
        output::json(&IssuedToken { author: author(holder), token: token.as_deref() });
    } else {
        say!("{}", token.as_deref().unwrap_or("It is revoked."));
    }
    Ok(())
}

fn list(global: &Global) -> Result<()> {
    let holders = App::open_all(global)?.arena.ledger.token_holders()?;
    let tokens = Vec::from_iter(
        holders.iter().map(|(holder, at)| TokenHolder { author: author(holder), issued_at: *at }),
    );
    if global.json {
        output::json(&TokenHolders { tokens });
        return Ok(());
    }
    for TokenHolder { author, issued_at } in &tokens {
        say!("{}  {}", issued_at.strftime("%Y-%m-%d"), author.unwrap_or("(the operator)"));
    }
    if tokens.is_empty() {
        say!("Nobody has a token.");
    }
    Ok(())
}

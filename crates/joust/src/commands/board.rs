//! `joust board`

use std::path::PathBuf;

use clap::Subcommand;
use joust_board::tokens::{self, Holder};
use joust_core::{Error, Result, text};
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
};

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
        #[arg(long, value_name = "NAME", required_unless_present = "operator", value_parser = crate::cli::trimmed)]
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

fn author(holder: &Holder) -> Option<&str> {
    match holder {
        Holder::Operator => None,
        Holder::Author(author) => Some(author.as_str()),
    }
}

impl Board {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (result, said) = match self {
            Self::Export { folder } => {
                let files = joust_board::export(&super::serve::board(global)?, &folder)?;
                let said = format!(
                    "Wrote {}. Open {}.",
                    text::count(files, "file"),
                    folder.join("index.html").display()
                );
                (json!({ "path": std::path::absolute(folder)?, "files": files }), said)
            }
            Self::Token { author: name, revoke, .. } => {
                let holder =
                    name.map_or(Ok(Holder::Operator), |name| name.parse().map(Holder::Author))?;
                let ledger = App::open_all(global)?.arena.ledger;
                if revoke && !ledger.remove_token(&holder)? {
                    return Err(Error::missing(
                        "there is no such token",
                        "see `joust board tokens`",
                    ));
                }
                let token = (!revoke).then(|| tokens::issue(&ledger, &holder)).transpose()?;
                (
                    json!({ "author": author(&holder), "token": token }),
                    token.unwrap_or("It is revoked.".to_owned()),
                )
            }
            Self::Tokens => {
                let holders = App::open_all(global)?.arena.ledger.token_holders()?;
                let listed = holders
                    .iter()
                    .map(|(holder, at)| json!({ "author": author(holder), "issued_at": at }));
                let lines = holders.iter().map(|(holder, at)| {
                    format!(
                        "{}  {}",
                        at.strftime("%Y-%m-%d"),
                        author(holder).unwrap_or("(the operator)")
                    )
                });
                let said = if holders.is_empty() {
                    "Nobody has a token.".to_owned()
                } else {
                    Vec::from_iter(lines).join("\n")
                };
                (json!({ "tokens": Vec::from_iter(listed) }), said)
            }
        };
        if global.json {
            output::json(&result)
        } else {
            say!("{said}")
        }
        Ok(Exit::Done)
    }
}

//! Puts an agent's hash on record before the agent is shown.

use jiff::Timestamp;
use joust_core::{Author, Digest, Error, Result};
use joust_engine::arena::Role;
use joust_engine::{Lane, intake};
use joust_forge::arena_repo::{ArenaRepo, Comment};
use joust_forge::board::Board;

pub struct Receipt {
    pub at: Timestamp,
    /// Of the comment, if it went to the arena's forge.
    pub address: Option<String>,
}

/// At `board`, if there is one. Otherwise a clone posts it on the arena's forge, from its author's
/// own account, and the arena itself puts it in the ledger.
pub fn commit(
    lane: &Lane,
    board: Option<&Board>,
    author: &Author,
    sha256: Digest,
) -> Result<Receipt> {
    if let Some(board) = board {
        return Ok(Receipt { at: board.commit(author, &sha256)?, address: None });
    }
    let forge = lane.arena.config.forge.as_ref().filter(|forge| forge.repo.is_some());
    if forge.is_none() || lane.arena.role()? != Role::Clone {
        return Ok(Receipt { at: intake::commit(lane, author, sha256)?.at, address: None });
    }
    let arena_repo =
        ArenaRepo::open(forge, None).map_err(|error| error.about("posting the commitment"))?;
    let login = arena_repo.login()?;
    if !login.eq_ignore_ascii_case(author.as_str()) {
        return Err(Error::input(
            format!("the token is {login}'s, and the author is {author}"),
            "commit from the account that will open the pull request",
        ));
    }
    let issue = arena_repo.open_issue(
        &format!("A commitment in lane {}", lane.name),
        "The bot reads the comment below. An edit makes it void.",
    )?;
    let Comment { created_at, html_url, .. } =
        arena_repo.comment(issue.number, &format!("/joust commit {sha256} {}", lane.name))?;
    arena_repo.set_open(issue.number, false)?;
    Ok(Receipt { at: created_at, address: Some(html_url) })
}

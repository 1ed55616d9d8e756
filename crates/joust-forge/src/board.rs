//! A gitminer board, which takes commitments.

use jiff::Timestamp;
use joust_core::{Author, Digest, Error, Result};
use serde::{Deserialize, Serialize};

use crate::base_url;
use crate::http::{Http, Token};

const TOKEN: &str = "JOUST_BOARD_TOKEN";

pub struct Board(Http);

#[derive(Serialize)]
struct Commitment<'a> {
    handle: &'a Author,
    agent_hash: &'a Digest,
}

#[derive(Deserialize)]
struct Receipt {
    agent_hash: Digest,
    timestamp: Timestamp,
}

impl Board {
    pub fn new(url: &str) -> Result<Self> {
        let url = base_url(url).map_err(|why| {
            Error::input(format!("--api is refused: {why}"), "write it as https://host:8083")
        })?;
        let token = std::env::var_os(TOKEN).map(|_| Token::read(TOKEN)).transpose()?;
        Ok(Self(Http::new(url, token, &[])?))
    }

    /// Gives the time that the board has put on record.
    pub fn commit(&self, handle: &Author, agent_hash: &Digest) -> Result<Timestamp> {
        let advised = |error: Error| match error.message.contains(" answered 401") {
            true => Error {
                fix: format!("ask the operator for a token, and export it as {TOKEN}"),
                ..error
            },
            false => error,
        };
        let receipt = self
            .0
            .post::<Receipt>("api/commit", &Commitment { handle, agent_hash })
            .map_err(advised)?;
        let recorded = receipt.filter(|receipt| receipt.agent_hash == *agent_hash);
        recorded.map(|receipt| receipt.timestamp).ok_or_else(|| {
            Error::input(
                "the server at --api did not record the commitment",
                "give the board's address, without `/api`",
            )
        })
    }
}

//! Commitments, under gitminer's routes.

use joust_core::{Author, Digest, ErrorKind};
use joust_engine::intake;
use joust_ledger::board::Holder;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::ask::{Ask, Route};
use crate::reply::{Answer, Refusal, Reply};
use crate::view::time;

#[derive(Deserialize, JsonSchema)]
struct Commit {
    #[schemars(regex(pattern = "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$"))]
    handle: String,
    #[schemars(regex(pattern = "^[0-9a-fA-F]{64}$"))]
    agent_hash: String,
}

#[derive(Serialize, JsonSchema)]
struct Receipt {
    committed: bool,
    handle: String,
    agent_hash: String,
    timestamp: String,
    message: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct Commitments {
    handle: String,
    total: usize,
    commitments: Vec<CommitmentRow>,
}

#[derive(Serialize, JsonSchema)]
struct CommitmentRow {
    handle: String,
    agent_hash: String,
    /// Unix time.
    timestamp: f64,
    iso: String,
}

pub fn routes() -> Vec<Route> {
    let post = Route::json(
        "/api/commit",
        "Put an agent's hash on record, with the token of its author",
        commit,
    )
    .posted();
    let handle = post.handle;
    let created = move |ask: &Ask| handle(ask).map(|reply| Reply { status: 201, ..reply });
    vec![
        Route {
            body: Some(SchemaGenerator::subschema_for::<Commit>),
            handle: Box::new(created),
            ..post
        },
        Route::json(
            "/api/commitments/{handle}",
            "An author's commitments, oldest first",
            commitments,
        ),
    ]
}

fn commit(ask: &Ask) -> Answer<Receipt> {
    let wrong = |why: String| Refusal::new(400, why);
    let fields = serde_json::from_slice::<serde_json::Map<_, _>>(&ask.request.body);
    let Commit { handle, agent_hash } =
        fields.and_then(|fields| serde_json::from_value(fields.into())).map_err(|error| {
            wrong(format!("the body must be a JSON object with `handle` and `agent_hash`: {error}"))
        })?;
    let author: Author = handle
        .parse()
        .map_err(|error: joust_core::Error| wrong(format!("`handle`: {}", error.with_fix())))?;
    let hash = agent_hash.parse::<Digest>().ok().filter(|_| agent_hash.len() == 64);
    let hash = hash.ok_or_else(|| wrong("`agent_hash` must be 64 hex digits".to_owned()))?;
    match &ask.request.holder {
        Some(Holder::Author(holder)) if holder.is(&author) => {}
        Some(_) => return Err(Refusal::new(403, format!("that token was not issued to {author}"))),
        None => {
            return Err(Refusal::new(
                401,
                "a commitment needs the token that the operator issued to you, which joust reads from JOUST_BOARD_TOKEN",
            ));
        }
    }
    let made =
        intake::commit(&ask.known.lane, &author, hash).map_err(|error| match error.kind {
            // The lane's own limit on commitments. Waiting a minute would not help, as a 429 would say.
            ErrorKind::Input => Refusal::new(403, error.with_fix()),
            _ => error.into(),
        })?;
    Ok(Receipt {
        committed: true,
        handle,
        agent_hash: hash.to_string(),
        timestamp: time(made.at),
        message: "It is on record. Enter the bundle to reveal it.",
    })
}

fn commitments(ask: &Ask) -> Answer<Commitments> {
    let author: Author = ask.text("handle").parse().map_err(|_| Refusal::no("author"))?;
    let shown = ask.seen().commitments(&author).into_iter().map(|made| CommitmentRow {
        handle: made.author.to_string(),
        agent_hash: made.sha256.to_string(),
        timestamp: made.at.as_millisecond() as f64 / 1000.0,
        iso: time(made.at),
    });
    Ok(Commitments { handle: author.to_string(), total: shown.len(), commitments: shown.collect() })
}

//! Routes, and the requests that they are given. Nothing here knows about sockets.

use joust_core::{Error, text};
use joust_ledger::board::Holder;
use percent_encoding::percent_decode_str;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use crate::{
    Board,
    known::{Known, Snapshot},
    view::Seen,
};

pub const JSON: &str = "application/json";
pub const HTML: &str = "text/html; charset=utf-8";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const EVENTS: &str = "text/event-stream";
const LONGEST_TEXT: usize = 200;

pub type Answer<T> = Result<T, Refusal>;

pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// What is hidden is refused in the same words as what is not there.
    pub fn no(what: &str) -> Self {
        Self::new(404, format!("there is no such {what}"))
    }
}

impl From<Error> for Refusal {
    /// The cause may name a path or a held-out problem, so only the operator gets it.
    fn from(error: Error) -> Self {
        eprintln!("error: {}", text::printable(&error.with_fix()));
        Self::new(500, "the board could not read the arena; its log says why")
    }
}

pub struct Reply {
    pub status: u16,
    pub kind: &'static str,
    pub body: Vec<u8>,
    pub headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub fn new(kind: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, kind, body: body.into(), headers: Vec::new() }
    }

    pub fn json(value: &impl Serialize) -> Self {
        Self::new(JSON, serde_json::to_vec(value).expect("the board's types serialise"))
    }
}

/// A parameter of the query. One that is empty counts as left out.
#[derive(Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
    pub about: &'static str,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    /// From 0 up.
    Count,
    Integer,
    OneOf(&'static [&'static str]),
}

impl Param {
    fn check(&self, value: &str) -> Answer<()> {
        let wanted = match self.kind {
            Kind::Text if value.chars().count() > LONGEST_TEXT => {
                format!("at most {LONGEST_TEXT} characters")
            }
            Kind::Count if !value.parse::<i64>().is_ok_and(|count| count >= 0) => {
                "a whole number, 0 or more".to_owned()
            }
            Kind::Integer if value.parse::<i64>().is_err() => "a whole number".to_owned(),
            Kind::OneOf(known) if !known.contains(&value) => format!("one of {}", known.join(", ")),
            _ => return Ok(()),
        };
        Err(Refusal::new(400, format!("`{}` must be {wanted}", self.name)))
    }

    pub fn schema(&self) -> serde_json::Value {
        use serde_json::json;
        match self.kind {
            Kind::Text => json!({ "type": "string", "maxLength": LONGEST_TEXT }),
            Kind::Count => json!({ "type": "integer", "minimum": 0, "maximum": i64::MAX }),
            Kind::Integer => json!({ "type": "integer", "minimum": i64::MIN, "maximum": i64::MAX }),
            Kind::OneOf(known) => json!({ "type": "string", "enum": known }),
        }
    }
}

pub type Describe = fn(&mut SchemaGenerator) -> Schema;
type Handler = Box<dyn Fn(&Ask) -> Answer<Reply> + Send + Sync>;

pub struct Route {
    /// A part in braces matches any name.
    pub path: &'static str,
    /// Empty for a page, which is no part of the API.
    pub summary: &'static str,
    pub params: Vec<Param>,
    pub kind: &'static str,
    /// Of the reply, or of each event in it.
    pub schema: Option<Describe>,
    pub is_post: bool,
    pub body: Option<Describe>,
    /// Whether the same snapshot always gives the same reply.
    pub is_stable: bool,
    pub handle: Handler,
}

impl Route {
    pub fn new(
        path: &'static str,
        summary: &'static str,
        kind: &'static str,
        handle: impl Fn(&Ask) -> Answer<Reply> + Send + Sync + 'static,
    ) -> Self {
        Self {
            path,
            summary,
            params: Vec::new(),
            kind,
            schema: None,
            is_post: false,
            body: None,
            is_stable: true,
            handle: Box::new(handle),
        }
    }

    pub fn json<T: Serialize + JsonSchema + 'static>(
        path: &'static str,
        summary: &'static str,
        handle: fn(&Ask) -> Answer<T>,
    ) -> Self {
        let route =
            Self::new(path, summary, JSON, move |ask| handle(ask).map(|value| Reply::json(&value)));
        Self { schema: Some(SchemaGenerator::subschema_for::<T>), ..route }
    }

    /// Each event is what `handle` gives, sent whenever that changes.
    pub fn events<T: Serialize + JsonSchema + 'static>(
        path: &'static str,
        summary: &'static str,
        handle: fn(&Ask) -> Answer<T>,
    ) -> Self {
        Self { kind: EVENTS, ..Self::json(path, summary, handle) }
    }

    #[must_use]
    pub fn taking(mut self, params: &[Param]) -> Self {
        self.params.extend(params);
        self
    }

    #[must_use]
    pub fn unstable(self) -> Self {
        Self { is_stable: false, ..self }
    }

    #[must_use]
    pub fn posted(self) -> Self {
        Self { is_post: true, ..self.unstable() }
    }

    /// The names that stand in its braces, if the path is its own.
    fn fits<'a>(&self, parts: &'a [String]) -> Option<Vec<(&'static str, &'a str)>> {
        let (mut pattern, mut named) =
            (self.path.split('/').filter(|part| !part.is_empty()), Vec::new());
        for part in parts {
            let wanted = pattern.next()?;
            match wanted.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
                Some(name) => named.push((name, part.as_str())),
                None if wanted == part => {}
                None => return None,
            }
        }
        pattern.next().is_none().then_some(named)
    }
}

/// A request as it arrived.
#[derive(Clone, Default)]
pub struct Request {
    pub is_post: bool,
    /// The path and the query.
    pub target: String,
    /// Such as `https://host:8083`.
    pub origin: String,
    pub holder: Option<Holder>,
    pub body: Vec<u8>,
}

/// A request that has found its route and its lane, with its parameters checked.
pub struct Ask<'a> {
    pub board: &'a Board,
    pub snapshot: &'a Snapshot,
    pub request: &'a Request,
    pub known: &'a Known,
    /// Set while the board is written out as files.
    pub export: Option<&'a crate::export::Links>,
    named: Vec<(&'static str, String)>,
}

/// A route, with what its path names.
pub struct Found<'a> {
    pub route: &'a Route,
    named: Vec<(&'static str, String)>,
}

impl Board {
    /// A page of any lane is under `/lanes/<name>`, and those of the first are at the top too.
    pub(crate) fn find(&self, request: &Request) -> Answer<Found<'_>> {
        let path = request.target.split('?').next().unwrap_or_default();
        let parts = path
            .split('/')
            .filter(|part| !part.is_empty())
            .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        let parts = Vec::from_iter(parts);
        let (lane, parts) = match &parts[..] {
            [first, lane, rest @ ..] if first == "lanes" => (Some(("lane", lane.as_str())), rest),
            all => (None, all),
        };
        let routes = self.routes.iter().filter(|route| lane.is_none() || route.kind == HTML);
        let fitting = Vec::from_iter(routes.filter_map(|route| Some((route, route.fits(parts)?))));
        match fitting.iter().find(|(route, _)| route.is_post == request.is_post) {
            Some((route, named)) => Ok(Found {
                route,
                named: named
                    .iter()
                    .chain(&lane)
                    .map(|&(name, value)| (name, value.to_owned()))
                    .collect(),
            }),
            None if fitting.is_empty() => Err(Refusal::no("page or route")),
            None => Err(Refusal::new(405, if request.is_post { "use GET" } else { "use POST" })),
        }
    }
}

impl Found<'_> {
    /// Its path with no query, and no needless escape or slash.
    pub fn spelled(&self) -> String {
        let encoded = |value| {
            percent_encoding::utf8_percent_encode(value, percent_encoding::NON_ALPHANUMERIC)
                .to_string()
        };
        self.named.iter().fold(self.route.path.to_owned(), |path, (name, value)| {
            path.replace(&format!("{{{name}}}"), &encoded(value))
        })
    }

    pub fn answer(&self, ask: Ask) -> Answer<Reply> {
        let mut named = self.named.clone();
        let query = ask.request.target.split_once('?').map_or("", |(_, query)| query);
        for (name, value) in
            form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty())
        {
            if let Some(param) = self.route.params.iter().find(|param| param.name == name) {
                param.check(&value)?;
                if named.iter().any(|(given, _)| *given == name) {
                    return Err(Refusal::new(400, format!("`{name}` is given twice")));
                }
                named.push((param.name, value.into_owned()));
            }
        }
        let ask = Ask { named, ..ask };
        let known = ask
            .get("lane")
            .map_or(Some(ask.known), |name| ask.snapshot.lane(name))
            .ok_or_else(|| Refusal::no("lane"))?;
        (self.route.handle)(&Ask { known, ..ask })
    }
}

impl<'a> Ask<'a> {
    pub fn new(board: &'a Board, snapshot: &'a Snapshot, request: &'a Request) -> Self {
        Self {
            board,
            snapshot,
            request,
            known: &snapshot.lanes[0],
            export: None,
            named: Vec::new(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.named.iter().find(|(given, _)| *given == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    pub fn is_operator(&self) -> bool {
        self.request.holder == Some(Holder::Operator)
    }

    pub fn seen(&self) -> Seen<'a> {
        Seen { known: self.known, is_operator: self.is_operator() }
    }

    pub fn all_seen(&self) -> impl Iterator<Item = Seen<'a>> {
        self.snapshot.lanes.iter().map(|known| Seen { known, is_operator: self.is_operator() })
    }
}

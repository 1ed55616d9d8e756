//! Finds a request's route. It needs no socket, since an export asks in the same way.

use percent_encoding::percent_decode_str;

use crate::ask::{Ask, Request, Route};
use crate::reply::{Answer, HTML, Refusal, Reply};

/// A route, with what its path names.
pub struct RouteMatch<'a> {
    pub route: &'a Route,
    named: Vec<(&'static str, String)>,
}

impl RouteMatch<'_> {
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

/// A page of any lane is under `/lanes/<name>`, and those of the first are at the top too.
pub fn find<'a>(routes: &'a [Route], request: &Request) -> Answer<RouteMatch<'a>> {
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
    let routes = routes.iter().filter(|route| lane.is_none() || route.kind == HTML);
    let fitting = Vec::from_iter(routes.filter_map(|route| Some((route, route.fits(parts)?))));
    match fitting.iter().find(|(route, _)| route.is_post == request.is_post) {
        Some((route, named)) => Ok(RouteMatch {
            route,
            named: named
                .iter()
                .chain(&lane)
                .map(|&(name, value)| (name, value.to_owned()))
                .collect(),
        }),
        None if fitting.is_empty() => Err(Refusal::no("page or route")),
        None => Err(Refusal::wrong_method(!request.is_post)),
    }
}

//! From an HTTP request to its response: who asks, whether they may, and the headers.

use std::{net::IpAddr, sync::Arc, time::Instant};

use bytes::Bytes;
use http_body_util::{BodyExt, Channel, Either, Full, Limited};
use hyper::{HeaderMap, Method, Response, body::Incoming, header};
use tokio::task::spawn_blocking;

use super::{Server, cache::Ready};
use crate::{
    api,
    ask::{Answer, Ask, EVENTS, Found, Refusal, Reply, Request, Route},
    known::Snapshot,
    pages, tokens,
};

const MOST_BODY_BYTES: usize = 8192;
const METRICS: &str = "/metrics";

type Body = Either<Full<Bytes>, Channel<Bytes>>;

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> &str {
    headers
        .get_all(name)
        .iter()
        .next_back()
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

fn takes_gzip(headers: &HeaderMap) -> bool {
    text(headers, header::ACCEPT_ENCODING).split(',').any(|offer| {
        let (name, weight) = offer.split_once(";").unwrap_or((offer, ""));
        name.trim() == "gzip"
            && weight.trim().strip_prefix("q=").and_then(|weight| weight.parse().ok()) != Some(0.0)
    })
}

fn token(headers: &HeaderMap) -> Option<&str> {
    let bearer = text(headers, header::AUTHORIZATION).split_once(' ').map(|(_, token)| token);
    let mut cookies =
        text(headers, header::COOKIE).split(';').filter_map(|cookie| cookie.trim().split_once('='));
    bearer.or_else(|| cookies.find(|(name, _)| *name == pages::COOKIE).map(|(_, token)| token))
}

fn refused(Refusal { status, message }: Refusal, retry_after: Option<u64>) -> Reply {
    let headers = match (status, retry_after) {
        (_, Some(seconds)) => vec![("retry-after", seconds.to_string())],
        (401, _) => vec![("www-authenticate", "Bearer".to_owned())],
        (405, _) => vec![(
            "allow",
            if message.ends_with("POST") { "POST, OPTIONS" } else { "GET, HEAD, OPTIONS" }
                .to_owned(),
        )],
        _ => Vec::new(),
    };
    Reply { status, headers, ..Reply::json(&api::Error { error: message, retry_after }) }
}

impl Server {
    pub(super) async fn respond(
        &'static self,
        request: hyper::Request<Incoming>,
        peer: IpAddr,
    ) -> Response<Body> {
        let (started, (head, body), settings) =
            (Instant::now(), request.into_parts(), &self.board.settings);
        let is_proxied = settings.behind_proxy && peer.is_loopback();
        let forwarded = text(&head.headers, "x-forwarded-for")
            .rsplit(',')
            .next()
            .and_then(|last| last.trim().parse::<IpAddr>().ok());
        let client = forwarded.filter(|_| is_proxied).unwrap_or(peer).to_canonical();
        let plain = |reply| (None, Arc::new(Ready::new(reply, false)));

        let (mut is_private, mut stream) = (false, None);
        let (route, ready) = match self.guard.wait(client, settings.requests_per_minute) {
            Some(seconds) => plain(refused(Refusal::new(429, "too many requests"), Some(seconds))),
            None if head.method == Method::OPTIONS => plain(Reply::json(&serde_json::json!({}))),
            None => match self.read(&head, body, is_proxied).await {
                Err(refusal) => plain(refused(refusal, None)),
                Ok(request) => {
                    is_private = request.holder.is_some() || request.is_post;
                    stream = self
                        .board
                        .find(&request)
                        .ok()
                        .filter(|found| found.route.kind == EVENTS)
                        .map(|found| found.spelled());
                    // A stream is shared, so it is the same for the operator as for anyone.
                    let request = stream
                        .clone()
                        .map_or(request, |target| Request { target, ..Request::default() });
                    self.answer(request, stream.is_none() && takes_gzip(&head.headers)).await
                }
            },
        };

        let stream = stream.filter(|_| ready.status == 200);
        let is_known = |tag: &str| tag.trim().trim_start_matches("W/") == &ready.etag[2..];
        let is_unchanged = ready.status == 200
            && stream.is_none()
            && text(&head.headers, header::IF_NONE_MATCH).split(',').any(is_known);
        let status = if is_unchanged { 304 } else { ready.status };
        self.metrics.count(route.map_or("other", |route| route.path), status, started.elapsed());
        let mut response = Response::builder()
            .status(status)
            .header(header::CONTENT_TYPE, if stream.is_some() { EVENTS } else { ready.kind })
            .header(header::CACHE_CONTROL, if is_private { "no-store" } else { "no-cache" })
            .header(header::VARY, "Accept-Encoding, Authorization, Cookie")
            .header(
                header::CONTENT_SECURITY_POLICY,
                format!("{}; frame-ancestors 'none'", pages::POLICY),
            )
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::REFERRER_POLICY, "no-referrer")
            // Other sites may read what is public. Under `*`, a browser sends no cookie for them.
            .header(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")
            .header(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, OPTIONS")
            .header(header::ACCESS_CONTROL_ALLOW_HEADERS, "Content-Type, Authorization");
        let more =
            [if stream.is_some() { ("x-accel-buffering", "no") } else { ("etag", &*ready.etag) }];
        for (name, value) in ready
            .headers
            .iter()
            .map(|(name, value)| (*name, &**value))
            .chain(more)
            .chain(ready.is_gzip.then_some(("content-encoding", "gzip")))
        {
            response = response.header(name, value);
        }
        let body = match stream {
            Some(target) => Either::Right(self.watch(target, &ready)),
            None => Either::Left(Full::new(if is_unchanged {
                Bytes::new()
            } else {
                ready.body.clone()
            })),
        };
        response.body(body).expect("the board's own headers are valid")
    }

    async fn read(
        &self,
        head: &hyper::http::request::Parts,
        body: Incoming,
        is_proxied: bool,
    ) -> Answer<Request> {
        let scheme = if is_proxied && text(&head.headers, "x-forwarded-proto") == "https" {
            "https"
        } else {
            "http"
        };
        let mut request = Request {
            is_post: head.method == Method::POST,
            target: head.uri.path_and_query().map_or("/", |target| target.as_str()).to_owned(),
            origin: format!("{scheme}://{}", text(&head.headers, header::HOST)),
            holder: token(&head.headers)
                .map(|token| tokens::holder(&self.board.ledger, token))
                .transpose()?
                .flatten(),
            body: Vec::new(),
        };
        if request.is_post {
            let whole = tokio::time::timeout(
                self.patience(),
                Limited::new(body, MOST_BODY_BYTES).collect(),
            )
            .await;
            let whole = whole.map_err(|_| Refusal::new(408, "the body came too slowly"))?;
            request.body = whole
                .map_err(|_| {
                    Refusal::new(413, format!("the body is over {MOST_BODY_BYTES} bytes"))
                })?
                .to_bytes()
                .into();
        } else if ![Method::GET, Method::HEAD].contains(&head.method) {
            self.board.find(&request)?;
            return Err(Refusal::new(405, "use GET"));
        }
        Ok(request)
    }

    pub(super) async fn answer(
        &'static self,
        request: Request,
        gzip: bool,
    ) -> (Option<&'static Route>, Arc<Ready>) {
        let failed = move |refusal| Arc::new(Ready::new(refused(refusal, None), gzip));
        let found = self.board.find(&request);
        let route = found.as_ref().ok().map(|found| found.route);
        let key = (route.is_some_and(|route| route.is_stable) && request.holder.is_none())
            .then(|| (request.target.clone(), gzip));
        let fresh = self.board.fresh().ok().flatten();
        if let Some(ready) =
            fresh.as_ref().zip(key.as_ref()).and_then(|(snapshot, key)| snapshot.cache.get(key))
        {
            return (route, ready);
        }
        let work = move || {
            let snapshot = fresh.map_or_else(|| self.board.current(), Ok)?;
            // Viewers of a live round all ask at once, and the first has done the work.
            if let Some(ready) = key.as_ref().and_then(|key| snapshot.cache.get(key)) {
                return Ok(ready);
            }
            let ready = Arc::new(Ready::new(self.reply(&snapshot, &request, found), gzip));
            key.filter(|_| ready.status == 200)
                .into_iter()
                .for_each(|key| snapshot.cache.keep(key, ready.clone()));
            Ok(ready)
        };
        let panicked = |_| Err(Refusal::new(500, "the board failed; its log says why"));
        (route, spawn_blocking(work).await.unwrap_or_else(panicked).unwrap_or_else(failed))
    }

    fn reply(&self, snapshot: &Snapshot, request: &Request, found: Answer<Found>) -> Reply {
        let ask = || Ask::new(&self.board, snapshot, request);
        if request.target.split('?').next() == Some(METRICS) {
            return Reply::new(
                "text/plain; version=0.0.4",
                self.metrics.text(snapshot, self.streams.viewers()),
            );
        }
        found.and_then(|found| found.answer(ask())).unwrap_or_else(|refusal| {
            match request.target.starts_with("/api") || refusal.status == 405 {
                true => refused(refusal, None),
                false => pages::refused(&ask(), &refusal),
            }
        })
    }
}

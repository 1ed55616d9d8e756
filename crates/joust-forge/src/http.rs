//! JSON over HTTP with one host: pages, rate limits and bounded replies.

use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, iter, thread};

use jiff::Timestamp;
use joust_core::{Error, Result, text};
use joust_http::client::cause;
use reqwest::blocking::Client;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url, header};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MOST_BYTES: u64 = 64 << 20;
pub const MOST_PAGES: usize = 2000;
const MOST_REDIRECTS: usize = 5;
const TRIES: u32 = 4;
/// A longer limit is an error that says when to come back.
const LONGEST_WAIT_SECONDS: i64 = 120;

#[derive(Clone)]
pub struct Token {
    pub variable: String,
    pub secret: String,
}

impl Token {
    pub fn read(variable: &str) -> Result<Self> {
        let secret = env::var_os(variable).unwrap_or_default().to_string_lossy().trim().to_owned();
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::input(
                format!("the variable {variable} is unset, or holds more than a token"),
                format!("export the token, alone, as {variable}"),
            ));
        }
        Ok(Self { variable: variable.to_owned(), secret })
    }
}

pub struct Http {
    client: Client,
    base: Url,
    token: Mutex<Option<Token>>,
    /// When a rate limit ends. GitHub bans a client that goes on asking before then.
    limit: Mutex<Option<(Instant, Error)>>,
}

/// A request, less its method and address.
#[derive(Default)]
pub struct RequestParts<'a> {
    pub body: Option<Value>,
    pub etag: Option<&'a str>,
    /// Refusals that the caller reads for itself.
    pub expected: &'a [u16],
}

pub struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Http {
    pub fn new(
        base: Url,
        token: Option<Token>,
        headers: &[(&'static str, &'static str)],
    ) -> Result<Self> {
        let usual = [("accept", "application/json")];
        let mut all = HeaderMap::new();
        for (name, value) in usual.iter().chain(headers) {
            all.insert(*name, HeaderValue::from_static(value));
        }
        let origin = base.origin();
        // A renamed repository redirects. Any other host is not followed, so it never sees the token.
        let redirects = Policy::custom(move |next| {
            if next.url().origin() == origin && next.previous().len() <= MOST_REDIRECTS {
                next.follow()
            } else {
                next.stop()
            }
        });
        let mut client = joust_http::client::blocking(&base)
            .timeout(Duration::from_secs(60))
            .default_headers(all)
            .redirect(redirects);
        if base.scheme() == "http" {
            client = client.tls_certs_only([]).no_proxy();
        }
        let client = client.build().map_err(|error| {
            Error::machine(cause(error), "install the system's CA certificates")
        })?;
        Ok(Self { client, base, token: Mutex::new(token), limit: Mutex::default() })
    }

    pub fn token(&self) -> Option<Token> {
        self.token.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_token(&self, token: Token) {
        *self.token.lock().unwrap_or_else(PoisonError::into_inner) = Some(token);
    }

    /// `None` if it is not there.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let url = self.url(path);
        let reply = self.send(Method::GET, &url, &RequestParts::default())?;
        reply.map(|reply| self.parse(&url, &reply)).transpose()
    }

    pub fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<Option<T>> {
        let url = self.url(path);
        let body = Some(serde_json::to_value(body).expect("joust's types serialise"));
        let reply =
            self.send(Method::POST, &url, &RequestParts { body, ..RequestParts::default() })?;
        reply.map(|reply| self.parse(&url, &reply)).transpose()
    }

    /// The items of a list, page by page. It ends after an error.
    pub fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
    ) -> impl Iterator<Item = Result<T>> + use<'_, T> {
        let mut next = Some(self.url(path));
        let mut read = 0;
        let pages = iter::from_fn(move || {
            let url = next.take()?;
            read += 1;
            Some(self.page(&url, read).map(|(items, after)| {
                next = after;
                items
            }))
        });
        pages.flat_map(|page| match page {
            Ok(items) => items.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    fn page<T: DeserializeOwned>(&self, url: &Url, number: usize) -> Result<(Vec<T>, Option<Url>)> {
        let failed = |why: &str| Error::machine(format!("{url}: {why}"), "check `forge.api_url`");
        if number > MOST_PAGES {
            return Err(failed(&format!("the list goes on past {MOST_PAGES} pages")));
        }
        let reply = self
            .send(Method::GET, url, &RequestParts::default())?
            .ok_or_else(|| failed("not found"))?;
        let items: Vec<T> = self.parse(url, &reply)?;
        let links = reply.header("link").unwrap_or_default().split('<');
        let next = links
            .filter_map(|link| link.split_once('>'))
            .find(|(_, about)| about.contains("rel=\"next\""))
            .and_then(|(next, _)| url.join(next).ok())
            .filter(|_| !items.is_empty());
        // Behind a proxy, Gitea links to its public name. The query alone says which page.
        let next = next.map(|next| {
            let mut here = url.clone();
            here.set_query(next.query());
            if next.origin() == url.origin() { next } else { here }
        });
        Ok((items, next))
    }

    pub fn url(&self, path: &str) -> Url {
        self.base.join(path).expect("a plain path joins an http URL")
    }

    pub fn parse<T: DeserializeOwned>(&self, url: &Url, reply: &Reply) -> Result<T> {
        serde_json::from_slice(&reply.body).map_err(|error| {
            Error::machine(
                format!(
                    "{url}: the reply is not what is expected: {}",
                    self.shown(&error.to_string())
                ),
                "check that this is the address of the API, and `forge.kind`",
            )
        })
    }

    /// `None` if it is not there.
    pub fn send(&self, method: Method, url: &Url, asking: &RequestParts) -> Result<Option<Reply>> {
        let mut limit = self.limit.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, error)) = limit.as_ref().filter(|(until, _)| Instant::now() < *until) {
            return Err(error.clone());
        }
        let mut tried = 0;
        loop {
            tried += 1;
            // A write that failed may still have happened, so only a refused one is repeated.
            let may_repeat = method == Method::GET && tried < TRIES;
            let back_off = Duration::from_millis(100 << tried);
            let reply = match self.once(method.clone(), url, asking) {
                Ok(reply) => reply,
                Err(_) if may_repeat => {
                    thread::sleep(back_off);
                    continue;
                }
                Err(why) => {
                    let message = format!("{url}: {}", self.shown(&why));
                    return Err(Error::machine(message, "check the address and the network"));
                }
            };
            if reply.body.len() as u64 > MOST_BYTES {
                let message = format!("{url}: the reply is over {} MB", MOST_BYTES >> 20);
                return Err(Error::machine(message, "check that this is the address of the API"));
            }
            match (reply.status.as_u16(), reply.limited_for()) {
                (200..300, _) => return Ok(Some(reply)),
                (status, None) if asking.expected.contains(&status) => return Ok(Some(reply)),
                (404 | 410, _) => return Ok(None),
                (_, Some(seconds)) if seconds <= LONGEST_WAIT_SECONDS && tried < TRIES => {
                    thread::sleep(Duration::from_secs(seconds.unsigned_abs()).max(back_off));
                }
                (500.., None) if may_repeat => thread::sleep(back_off),
                (_, seconds) => {
                    let error = self.refusal(url, &reply);
                    let wait = seconds.map(|it| Duration::from_secs(it.min(3600).unsigned_abs()));
                    *limit = wait.map(|wait| (Instant::now() + wait, error.clone()));
                    return Err(error);
                }
            }
        }
    }

    fn once(&self, method: Method, url: &Url, asking: &RequestParts) -> Result<Reply, String> {
        let mut request = self.client.request(method, url.clone());
        if let Some(token) = self.token() {
            request = request.bearer_auth(&token.secret);
        }
        if let Some(etag) = asking.etag {
            request = request.header(header::IF_NONE_MATCH, etag);
        }
        if let Some(body) = &asking.body {
            request =
                request.header(header::CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let response = request.send().map_err(cause)?;
        let status = response.status();
        let headers = response.headers().clone();
        let mut body = Vec::new();
        response.take(MOST_BYTES + 1).read_to_end(&mut body).map_err(|error| error.to_string())?;
        Ok(Reply { status, headers, body })
    }

    fn refusal(&self, url: &Url, reply: &Reply) -> Error {
        let said = self.shown(&reply.said());
        let colon = if said.is_empty() { "" } else { ": " };
        let message = format!("{url} answered {}{colon}{said}", reply.status.as_u16());
        if let Some(seconds) = reply.limited_for() {
            let minutes =
                text::count((seconds.unsigned_abs().div_ceil(60)).max(1) as usize, "minute");
            let hint = if self.token().is_none() { ", or use a token" } else { "" };
            return Error::machine(
                format!("the rate limit is reached: {message}"),
                format!("run this again in {minutes}{hint}"),
            );
        }
        match (reply.status.as_u16(), self.token()) {
            (300..400, _) => Error::input(
                format!("{url} redirects to another host, or in a loop"),
                "give the address that it leads to",
            ),
            // The words with which GitHub turns a fine-grained token away.
            (403, Some(token)) if message.contains("not accessible by personal access") => {
                let fix = format!(
                    "give the token in {} that right; a fine-grained token cannot write to another's repository, so there use a classic one with `public_repo`",
                    token.variable
                );
                Error::input(message, fix)
            }
            (401 | 403, Some(token)) => Error::input(
                message,
                format!("check that the token in {} is valid, and may do this", token.variable),
            ),
            (401 | 403, None) => {
                Error::input(message, "it may need a token: see `forge.token_env`")
            }
            (..500, _) => Error::input(message, "correct that, and try again"),
            _ => Error::machine(message, "try again later"),
        }
    }

    /// The other side's words, without the token.
    pub fn shown(&self, said: &str) -> String {
        let secret = self.token().map(|token| token.secret);
        text::one_line(&secret.map_or(said.to_owned(), |s| said.replace(&s, "[redacted]")), 300)
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// `message`, and on GitHub the `errors` that explain a 422.
    pub fn said(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten();
        let messages = iter::once(&body)
            .chain(details)
            .filter_map(|one| one["message"].as_str().or(one["error"].as_str()));
        messages.collect::<Vec<_>>().join(": ")
    }

    /// The seconds to wait, if this is a rate limit. GitHub's can be a 403.
    fn limited_for(&self) -> Option<i64> {
        if ![403, 429].contains(&self.status.as_u16()) {
            return None;
        }
        let number = |name| self.header(name)?.trim().parse::<i64>().ok();
        let until_reset = number("x-ratelimit-reset")
            .filter(|_| number("x-ratelimit-remaining") == Some(0))
            .map(|reset| reset.saturating_sub(Timestamp::now().as_second() - 1));
        let is_limit = self.status == 429 || self.said().to_lowercase().contains("rate limit");
        Some(number("retry-after").or(until_reset).or(is_limit.then_some(60))?.max(0))
    }
}

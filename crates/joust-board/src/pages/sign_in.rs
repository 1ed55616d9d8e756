//! The operator's sign-in.

use maud::html;

use super::frame;
use crate::ask::Ask;
use crate::pages::content::Content;
use crate::reply::{Answer, HTML, Reply};
use crate::tokens;
use crate::tokens::Holder;

pub const COOKIE: &str = "joust_token";

pub fn form(ask: &Ask, is_refused: bool) -> Content {
    let body = html! {
        h1 { "Sign in" }
        p.lede { "The operator sees held-out problems and the open draw. " code { "joust board token --operator" } " prints a token." }
        @if is_refused { p.why role="alert" { "That is not the operator's token." } }
        form.filters method="post" action=(ask.link_top("/sign-in")) {
            label.grow { "Token" input type="password" name="token" required autocomplete="current-password"; }
            button { "Sign in" }
        }
    };
    Content::new("Sign in", "", body)
}

pub fn enter(ask: &Ask) -> Answer<Reply> {
    let token = form_urlencoded::parse(&ask.request.body)
        .find(|(name, _)| name == "token")
        .unwrap_or_default()
        .1;
    Ok(match tokens::holder(ask.known.lane.ledger(), &token)? {
        Some(Holder::Operator) => home_with(ask, Some(token.trim())),
        _ => Reply { status: 403, ..frame::around(ask, form(ask, true)) },
    })
}

/// The cookie lasts until the browser closes, and no script or other site can use it.
pub fn home_with(ask: &Ask, token: Option<&str>) -> Reply {
    let value = token.unwrap_or("; Max-Age=0");
    let secure = if ask.request.origin.starts_with("https:") { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={value}; Path=/; HttpOnly; SameSite=Strict{secure}");
    Reply {
        status: 303,
        headers: vec![("location", "/".to_owned()), ("set-cookie", cookie)],
        ..Reply::new(HTML, "")
    }
}

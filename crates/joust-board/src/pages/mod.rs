//! The pages. maud escapes every value that it is given, and nothing here is marked as raw.

mod author;
mod chart;
mod content;
mod docs;
mod frame;
mod home;
mod parts;
mod problems;
mod round;
mod sign_in;
mod standings;
mod trial;
mod words;

use maud::html;

pub use self::content::POLICY;
pub use self::sign_in::COOKIE;
use crate::api::params::{FILTER, ORDER};
use crate::ask::{Ask, Kind, Param, Route};
use crate::pages::content::Content;
use crate::reply::{Answer, HTML, Refusal, Reply};

const PAGE: [Param; 1] = [Param { name: "page", kind: Kind::Count, about: "" }];

fn page(path: &'static str, content: fn(&Ask) -> Answer<Content>) -> Route {
    Route::new(path, "", HTML, move |ask| Ok(frame::around(ask, content(ask)?)))
}

fn asset(path: &'static str, kind: &'static str, content: &'static str) -> Route {
    Route::new(path, "", kind, move |_| Ok(Reply::new(kind, content)))
}

pub fn routes() -> Vec<Route> {
    vec![
        page("/", home::page),
        page("/rounds", round::list).taking(&PAGE),
        page("/rounds/{round}", round::page),
        page("/rounds/{round}/trials/{agent}/{place}", trial::page),
        page("/standings", standings::ratings).taking(&PAGE),
        page("/reigns", standings::reigns).taking(&PAGE),
        page("/authors/{author}", author::page).taking(&PAGE),
        page("/pool", problems::pool),
        page("/problems", problems::list).taking(&FILTER).taking(&ORDER).taking(&PAGE),
        page("/problems/{id}", problems::one),
        page("/docs", docs::page),
        page("/sign-in", |ask| Ok(sign_in::form(ask, false))),
        Route::new("/sign-in", "", HTML, sign_in::enter).posted(),
        Route::new("/sign-out", "", HTML, |ask| Ok(sign_in::home_with(ask, None))).posted(),
        asset(
            "/assets/board.css",
            "text/css; charset=utf-8",
            include_str!("../../assets/board.css"),
        ),
        asset(
            "/assets/board.js",
            "text/javascript; charset=utf-8",
            include_str!("../../assets/board.js"),
        ),
        asset("/assets/crown.svg", "image/svg+xml", include_str!("../../assets/crown.svg")),
    ]
}

pub fn refused(ask: &Ask, Refusal { status, message, .. }: &Refusal) -> Reply {
    let title = match status {
        404 => "Not found",
        400 => "That address is not right",
        _ => "Something went wrong",
    };
    let body = html! {
        h1 { (title) }
        p.lede { (words::sentence(message)) }
        p { a href=(ask.link("/")) { "Back to the king" } }
    };
    Reply { status: *status, ..frame::around(ask, Content::new(title, "", body)) }
}

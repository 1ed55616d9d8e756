//! The REST API: joust's own routes, and those of the boards that it replaces.

mod commitments;
mod gitminer;
mod kata;
mod openapi;

pub use self::{
    gitminer::Origin,
    openapi::{Error, document},
};
use crate::{
    ask::{Ask, JSON, Kind, Param, Reply, Route},
    known::{Filter, Order},
    view::Span,
};

const MOST_ITEMS: usize = 500;

pub const SPAN: [Param; 2] = [
    Param {
        name: "limit",
        kind: Kind::Count,
        about: "How many: 100 by default, and never more than 500",
    },
    Param { name: "offset", kind: Kind::Count, about: "How many to pass over" },
];

pub const FILTER: [Param; 5] = [
    Param { name: "q", kind: Kind::Text, about: "A part of the title, the repository or the id" },
    Param { name: "cat", kind: Kind::Text, about: "The category, such as python" },
    Param { name: "lang", kind: Kind::Text, about: "The same as `cat`" },
    Param {
        name: "difficulty",
        kind: Kind::OneOf(&["easy", "medium", "hard"]),
        about: "The difficulty",
    },
    Param { name: "repo", kind: Kind::Text, about: "A part of the repository's name" },
];

pub const ORDER: [Param; 2] = [
    Param {
        name: "sort",
        kind: Kind::OneOf(&["id", "baseline_score", "difficulty", "merged_at"]),
        about: "By default, the id",
    },
    Param {
        name: "order",
        kind: Kind::OneOf(&["desc", "asc"]),
        about: "For any order but the id; by default, desc",
    },
];

const LANE: [Param; 1] =
    [Param { name: "lane", kind: Kind::Text, about: "By default, `main` or else the first" }];

impl Ask<'_> {
    fn span(&self) -> Span {
        Span {
            offset: self.number("offset").unwrap_or(0),
            limit: self.number("limit").unwrap_or(100).min(MOST_ITEMS),
        }
    }

    pub fn filter(&self) -> Filter {
        let order = match self.text("sort") {
            "baseline_score" => Some(Order::Baseline),
            "difficulty" => Some(Order::Difficulty),
            "merged_at" => Some(Order::Date),
            _ => None,
        };
        Filter {
            category: self.get("cat").unwrap_or(self.text("lang")).to_lowercase(),
            difficulty: self.text("difficulty").parse().ok(),
            repo: self.text("repo").trim().to_lowercase(),
            words: self.text("q").trim().to_lowercase(),
            order: order.map(|order| (order, self.text("order") != "asc")),
            with_hidden: false,
        }
    }
}

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::json("/api/v1/lanes", "Every lane", |ask| {
            Ok(ask.all_seen().map(|seen| seen.lane()).collect::<Result<Vec<_>, _>>()?)
        }),
        Route::json("/api/v1/lanes/{lane}", "A lane and its king", |ask| Ok(ask.seen().lane()?)),
        Route::events(
            "/api/v1/lanes/{lane}/events",
            "A lane's state and its live duels, at each change",
            |ask| Ok(ask.seen().pulse()),
        ),
        Route::json("/api/v1/lanes/{lane}/queue", "The open entries, oldest first", |ask| {
            Ok(ask.seen().queue(ask.span()))
        })
        .taking(&SPAN),
        Route::json("/api/v1/lanes/{lane}/standings", "Ratings, best first", |ask| {
            Ok(ask.seen().standings(ask.span()))
        })
        .taking(&SPAN),
        Route::json("/api/v1/lanes/{lane}/reigns", "Kings, newest first", |ask| {
            Ok(ask.seen().reigns(ask.span()))
        })
        .taking(&SPAN),
        Route::json("/api/v1/lanes/{lane}/rewards", "Each author's share today", |ask| {
            Ok(ask.span().of(ask.seen().shares()?.into_iter(), |share| share))
        })
        .taking(&SPAN),
        Route::json("/api/v1/lanes/{lane}/rounds", "Rounds, newest first", |ask| {
            Ok(ask.seen().rounds(ask.span()))
        })
        .taking(&SPAN),
        Route::json("/api/v1/lanes/{lane}/rounds/{round}", "A round, open or closed", |ask| {
            Ok(ask.seen().round(&*ask.seen().watched(ask.number("round"))?))
        }),
        Route::json(
            "/api/v1/lanes/{lane}/rounds/{round}/trials/{agent}/{place}",
            "One trial of an entry, of `king` or of `baseline`",
            |ask| {
                ask.seen().trial(
                    &*ask.seen().watched(ask.number("round"))?,
                    ask.text("agent"),
                    ask.number("place"),
                )
            },
        ),
        Route::json(
            "/api/v1/lanes/{lane}/authors/{author}",
            "An author's entries and share",
            |ask| ask.seen().author(ask.text("author"), ask.span()),
        )
        .taking(&SPAN),
        Route::json("/api/v1/lanes/{lane}/pool", "The pool in figures", |ask| {
            Ok(ask.seen().pool())
        }),
        Route::json("/api/v1/lanes/{lane}/problems", "Search the practice problems", |ask| {
            Ok(ask.seen().problems(ask.filter(), ask.span()))
        })
        .taking(&FILTER)
        .taking(&ORDER)
        .taking(&SPAN),
        Route::json("/api/v1/lanes/{lane}/problems/{id}", "A practice problem", |ask| {
            ask.seen().whole_problem(ask.text("id"))
        }),
    ];
    routes.extend(
        gitminer::routes()
            .into_iter()
            .chain(commitments::routes())
            .map(|route| route.taking(&LANE)),
    );
    routes.extend(kata::routes());
    routes.push(Route::new("/api/openapi.json", "This API, as OpenAPI", JSON, |ask| {
        Ok(Reply::json(&document(&ask.board.routes)))
    }));
    routes
}

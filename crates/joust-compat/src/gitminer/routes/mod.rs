//! gitminer's routes, with its fields and filters.

mod discovery;
mod leaderboard;
mod problems;

use joust_board::api::params::{FILTER, LANE, ORDER, SPAN};
use joust_board::ask::{Kind, Param, Route};
use joust_board::reply::TEXT;

const SAMPLE: [Param; 2] = [
    Param { name: "n", kind: Kind::Count, about: "How many: 5 by default, and never more than 30" },
    Param { name: "seed", kind: Kind::Integer, about: "By default, the Unix time" },
];

pub fn routes() -> Vec<Route> {
    let routes = [
        Route::json("/api/health", "Whether the board is up", discovery::health).unstable(),
        Route::json("/api/stats", "The public pool in figures", discovery::stats),
        Route::json("/api/agents", "How to take part, for a program to read", discovery::agents)
            .unstable(),
        Route::json(
            "/api/shard",
            "This week's practice problems, as drawn without a secret",
            problems::shard,
        ),
        Route::json("/api/problems", "Search the practice problems", problems::list)
            .taking(&FILTER)
            .taking(&ORDER)
            .taking(&SPAN),
        Route::json("/api/problems/random", "Some practice problems at random", problems::random)
            .taking(&FILTER)
            .taking(&SAMPLE)
            .unstable(),
        Route::json("/api/problems/{id}", "A practice problem", problems::one),
        Route::new(
            "/api/problems/{id}/diff",
            "Its reference, where the lane shows references",
            TEXT,
            problems::diff,
        ),
        Route::json(
            "/api/leaderboard",
            "The oracle, the king, and each other author's latest result",
            leaderboard::all,
        ),
        Route::json(
            "/api/agents/{handle}/history",
            "An author's results, oldest first",
            leaderboard::history,
        ),
    ];
    routes.into_iter().map(|route| route.taking(&LANE)).collect()
}

//! What more than one command prints.

mod findings;
mod forecast;
mod parts;
mod round;
mod sparring;
mod trial;

pub use self::{
    findings::{findings, status},
    forecast::forecast,
    parts::{diff, parts},
    round::round,
    sparring::sparring,
    trial::*,
};

/// With one decimal place only where it matters.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0)
}

/// To the cent, or finer for small amounts.
pub fn dollars(usd: f64) -> String {
    if usd >= 1.0 { format!("${usd:.2}") } else { format!("${usd:.4}") }
}

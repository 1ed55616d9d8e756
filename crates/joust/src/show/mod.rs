//! What more than one command prints.

mod findings;
mod forecast;
pub mod need;
mod parts;
mod problems;
mod round;
mod sparring;
mod trial;

pub use self::findings::{findings, status};
pub use self::forecast::forecast;
pub use self::parts::{diff, parts};
pub use self::problems::problems;
pub use self::round::{round, rounds};
pub use self::sparring::sparring;
pub use self::trial::*;

/// To the cent, or finer for small amounts.
pub fn dollars(usd: f64) -> String {
    if usd >= 1.0 { format!("${usd:.2}") } else { format!("${usd:.4}") }
}

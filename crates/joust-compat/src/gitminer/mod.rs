//! gitminer's checkout, its pools, its result file and its routes.

mod baselines;
mod checkout;
pub mod parity;
mod pool_format;
mod preset;
pub mod results;
mod routes;
mod rows;

pub use self::checkout::is_checkout;
pub use self::pool_format::{POOL_FORMATS, write_problem};
pub use self::preset::{preset, rename_variant};
pub(crate) use self::routes::routes;

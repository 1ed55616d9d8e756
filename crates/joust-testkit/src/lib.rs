//! A scripted OpenAI-compatible provider on a free loopback port, and a fuzzer, for tests.

mod call;
mod fuzz;
mod provider;
mod reply;

pub use call::Call;
pub use fuzz::fuzz;
pub use provider::Provider;
pub use reply::{Reply, Step};

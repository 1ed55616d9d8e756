//! A scripted OpenAI-compatible provider for tests. It listens on a free loopback port.

mod call;
mod provider;
mod reply;

pub use call::Call;
pub use provider::Provider;
pub use reply::{Reply, Step};

//! Anthropic's Messages API.

mod reader;
mod request;
mod upstream;
mod writer;

pub use self::reader::Reader;
pub use self::request::Request;
pub use self::upstream::upstream;
pub use self::writer::{Writer, error};

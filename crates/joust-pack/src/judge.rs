//! A model that a grader may put questions to.

use joust_core::Result;
use serde_json::Value;

pub trait Judge {
    fn name(&self) -> &str;

    /// Sends a chat request, unless its reply is on record. A reply that is not `usable` is asked
    /// for again the next time. An error is an outage.
    fn ask(&self, request: &Value, is_usable: &dyn Fn(&str) -> bool) -> Result<Ruling>;
}

pub enum Ruling {
    Said(String),
    /// The provider works, and will not take this request. Usually it is too long.
    Refused(String),
}

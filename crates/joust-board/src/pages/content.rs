//! A page without its frame.

use maud::Markup;

/// No inline script or style, and nothing from another site.
pub const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'";

/// A page without its frame.
pub struct Content {
    pub title: String,
    /// The path of its tab.
    pub tab: &'static str,
    /// Whether it follows its lane's events.
    pub is_live: bool,
    pub body: Markup,
}

impl Content {
    pub fn new(title: impl Into<String>, tab: &'static str, body: Markup) -> Self {
        Self { title: title.into(), tab, is_live: false, body }
    }
}

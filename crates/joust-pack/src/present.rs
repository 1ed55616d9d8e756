//! A pack's data in terms that a terminal or a page can show without knowing the pack.

use joust_core::Result;
use serde::Serialize;

use crate::Data;

pub trait Present: Sync {
    /// What an agent is asked. It holds nothing of the reference.
    fn question(&self, problem: &Data) -> Result<Vec<Part>>;

    /// With `evidence`, what its grader found is marked on it, where that can be done.
    fn answer(&self, answer: &Data, evidence: Option<&Data>) -> Result<Vec<Part>>;

    /// Unless `with_key`, it quotes no hidden test and no part of the reference.
    fn evidence(&self, evidence: &Data, with_key: bool) -> Result<Vec<Part>>;

    /// The lines of an answer that are its own, without what merely carries them.
    fn substance(&self, answer: &Data) -> Result<Vec<String>>;
}

#[derive(Serialize)]
pub struct Part {
    pub title: String,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "body", rename_all = "snake_case")]
pub enum Body {
    Prose(String),
    Code(String),
    Diff(String),
    Items(Vec<Item>),
    Image(Picture),
}

#[derive(Serialize)]
pub struct Picture {
    /// A `data:` URL of a copy that joust encoded itself.
    pub url: String,
    /// Of the original, as the boxes are.
    pub size: [u32; 2],
    /// Each with its label: left, top, right and bottom.
    pub boxes: Vec<(String, [f64; 4])>,
}

/// A finding, a test or a check.
#[derive(Default, Serialize)]
pub struct Item {
    pub name: String,
    pub passed: Option<bool>,
    /// A few words beside the name, such as a place in the code.
    pub note: String,
    pub text: String,
}

impl Part {
    /// Those of `parts` that are not empty.
    pub fn list<const N: usize>(parts: [(&str, Body); N]) -> Vec<Self> {
        let is_filled = |(_, body): &(&str, Body)| match body {
            Body::Prose(text) | Body::Code(text) | Body::Diff(text) => !text.trim().is_empty(),
            Body::Items(items) => !items.is_empty(),
            Body::Image(_) => true,
        };
        let part = |(title, body): (&str, Body)| Self { title: title.to_owned(), body };
        parts.into_iter().filter(is_filled).map(part).collect()
    }
}

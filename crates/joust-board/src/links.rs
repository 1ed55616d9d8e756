//! The links between pages that are written out as files.

use std::cell::RefCell;
use std::collections::HashSet;

/// The targets that pages have linked to.
#[derive(Default)]
pub struct Links(RefCell<(HashSet<String>, Vec<String>)>);

/// The file for a target such as `/rounds?page=2`.
pub fn file_of(target: &str) -> String {
    let path = target.replace("?page=", "/+").trim_matches('/').to_owned();
    match path.starts_with("assets/") || path.starts_with("api/") {
        true => path,
        false => format!("{path}/index.html").trim_start_matches('/').to_owned(),
    }
}

impl Links {
    /// The link from one target to another, which will be written too.
    pub fn between(&self, from: &str, to: &str) -> String {
        let (seen, waiting) = &mut *self.0.borrow_mut();
        waiting.extend(seen.insert(to.to_owned()).then(|| to.to_owned()));
        "../".repeat(file_of(from).matches('/').count()) + &file_of(to)
    }

    pub fn next(&self) -> Option<String> {
        self.0.borrow_mut().1.pop()
    }
}

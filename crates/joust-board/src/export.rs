//! The board as files: every page that an onlooker can reach, with links that work from any folder.

use std::{cell::RefCell, collections::HashSet, path::Path};

use fs_err as fs;
use joust_core::{Error, Result};

use crate::{
    Board,
    ask::{Ask, Request},
};

/// Also keeps GitHub Pages from passing over folders that begin with `_`.
const MARK: &str = ".nojekyll";
const OWN: &str = ".joust-board";

/// The targets that pages have linked to.
#[derive(Default)]
pub struct Links(RefCell<(HashSet<String>, Vec<String>)>);

/// The file for a target such as `/rounds?page=2`.
fn file_of(target: &str) -> String {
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

    fn next(&self) -> Option<String> {
        self.0.borrow_mut().1.pop()
    }
}

/// Gives how many files it wrote. An earlier export is replaced whole, so that a problem which has
/// been held out since leaves it; its hidden files and its CNAME stay.
pub fn export(board: &Board, folder: &Path) -> Result<usize> {
    let is_kept = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with('.') || entry.file_name() == "CNAME"
    };
    fs::create_dir_all(folder)?;
    let mut earlier = fs::read_dir(folder)?.collect::<std::io::Result<Vec<_>>>()?;
    earlier.retain(|entry| !is_kept(entry));
    if !earlier.is_empty() && !folder.join(OWN).exists() {
        return Err(Error::input(
            format!("{} holds other files", folder.display()),
            "name a new or empty folder",
        ));
    }
    for entry in earlier {
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?
        } else {
            fs::remove_file(entry.path())?
        }
    }
    [MARK, OWN].iter().try_for_each(|name| fs::write(folder.join(name), ""))?;

    let (snapshot, links, mut count) = (board.current()?, Links::default(), 0);
    links.between("/", "/");
    while let Some(target) = links.next() {
        let request = Request { target, ..Request::default() };
        let mut ask = Ask::new(board, &snapshot, &request);
        ask.export = Some(&links);
        let failed = |why: String| {
            Error::machine(format!("{}: {why}", request.target), "mend that, and export again")
        };
        let reply = board
            .find(&request)
            .and_then(|found| found.answer(ask))
            .map_err(|refusal| failed(refusal.message))?;
        let path = folder.join(file_of(&request.target));
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, reply.body)?;
        count += 1;
    }
    Ok(count)
}

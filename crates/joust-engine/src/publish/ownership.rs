//! Which of the places that a lane publishes to are joust's to replace.

use std::path::{Path, PathBuf};

use joust_core::{Bundle, Error, Result};
use joust_sandbox::tree;
use walkdir::WalkDir;

use crate::arena::{Arena, Lane, files};
use crate::publish::leaderboard;

/// What is lost with these is not worth refusing for.
const TRIFLES: [&str; 4] = [".gitkeep", ".gitattributes", ".DS_Store", "__pycache__"];

/// A `LEADERBOARD.md` that someone else wrote is left as it is.
pub fn owns_leaderboard(arena: &Arena) -> bool {
    let path = arena.root.join(leaderboard::FILE);
    let is_own = |page: String| page.contains(leaderboard::SIGNATURE);
    !path.exists() || fs_err::read_to_string(path).is_ok_and(is_own)
}

/// The folders that hold the king's files, each of which is replaced whole.
pub(crate) fn kings_folders(lane: &Lane) -> Vec<PathBuf> {
    let own = Path::new("kings").join(lane.name.as_str());
    let champion = lane.config().champion.as_ref().map(|folder| folder.as_str().into());
    [own].into_iter().chain(champion).map(|folder| lane.arena.root.join(folder)).collect()
}

/// Each must be one that joust wrote, or hold nothing but the files of `king`.
pub(crate) fn check_kings_folders(lane: &Lane, king: &Bundle) -> Result<()> {
    for folder in kings_folders(lane) {
        if !folder.exists() || folder.join(files::KING).exists() {
            continue;
        }
        let matters =
            |entry: &walkdir::DirEntry| TRIFLES.iter().all(|trifle| entry.file_name() != *trifle);
        for entry in WalkDir::new(&folder).into_iter().filter_entry(matters) {
            let entry = entry.map_err(std::io::Error::from)?;
            let name = entry.path().strip_prefix(&folder).ok().and_then(Path::to_str);
            let kings = name.and_then(|name| king.file(name)).map(|file| file.bytes());
            let is_kings = || {
                let file = tree::read(entry.path()).unwrap_or_default();
                kings.is_some() && kings == file.as_ref().map(|file| file.bytes())
            };
            if !entry.file_type().is_dir() && !is_kings() {
                return Err(Error::input(
                    format!(
                        "the king's files would replace {}, where joust did not write {}",
                        folder.display(),
                        entry.file_name().display()
                    ),
                    "move what is there away; if it is `champion`, you can name another folder",
                ));
            }
        }
    }
    Ok(())
}

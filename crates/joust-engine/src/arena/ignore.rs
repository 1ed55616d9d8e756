//! Keeps what is secret out of the arena's git history.

use std::path::Path;

use joust_core::{Error, Result};
use joust_pack::git::users_git;

use crate::arena::folder::{Arena, ignore_line};

impl Arena {
    /// Has git ignore `path`, if it lies in the arena. It is an error if that comes too late.
    pub fn keep_out_of_git(&self, path: &Path) -> Result<()> {
        let path = std::path::absolute(path)?;
        let real = path.ancestors().find_map(|known| {
            Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?))
        });
        let Some(inside) = real.as_ref().and_then(|real| real.strip_prefix(&self.root).ok()) else {
            return Ok(());
        };
        let refused = |why: &str| {
            let message = format!("{} {why}, so what it holds is no secret", path.display());
            Error::input(message, "keep held-out problems in a folder outside the arena")
        };
        let name = inside.to_str().map(|name| name.trim_end_matches('/'));
        let name = name.filter(|name| !name.is_empty() && !name.contains(['\n', '\r']));
        let name = name.ok_or_else(|| refused("cannot be ignored by git"))?;
        let mut git = users_git(&self.root);
        git.env("GIT_LITERAL_PATHSPECS", "1").args(["ls-files", "--", name]);
        if git.output().is_ok_and(|listed| !listed.stdout.is_empty()) {
            return Err(refused("is in the arena's git repository"));
        }
        let mut line = "/".to_owned();
        for character in name.chars() {
            line.extend("\\*?[ ".contains(character).then_some('\\'));
            line.push(character);
        }
        ignore_line(&self.root, &line)
    }
}

//! What a winner's merge needs. It is checked before a round, as afterwards it would cost the winner.

use joust_core::{Error, Result};
use joust_forge::arena_repo::ArenaRepo;
use joust_pack::git::own_git;
use joust_pack::process;

pub fn check_can_merge(arena_repo: &ArenaRepo) -> Result<()> {
    check_git()?;
    check_merge_method(arena_repo)
}

/// Tries a merge that cannot conflict, since a git may be patched either way.
pub(crate) fn check_git() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let git = |arguments: &[&str]| {
        let mut git = own_git(folder.path());
        git.args(["-c", "user.name=joust", "-c", "user.email=joust@localhost"]).args(arguments);
        process::run(&mut git, "run git", "check that git works, and the free disk space")
    };
    git(&["init", "--quiet"])?;
    git(&["commit", "--quiet", "--allow-empty", "--message=Trial"])?;
    if git(&["merge-tree", "--write-tree", "HEAD", "HEAD"]).is_err() {
        return Err(Error::machine(
            format!(
                "{} has no `merge-tree --write-tree`, by which the bot tries a merge",
                git(&["version"])?.trim()
            ),
            "install git 2.38 or later",
        ));
    }
    Ok(())
}

pub(crate) fn check_merge_method(arena_repo: &ArenaRepo) -> Result<()> {
    if arena_repo.forbids_squashing()? {
        return Err(Error::input(
            format!(
                "{} has squash merging turned off, and the bot merges winners so",
                arena_repo.repo
            ),
            "allow squash merging in the repository's settings",
        ));
    }
    Ok(())
}

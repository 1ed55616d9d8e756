//! Clones, and the checkouts that trials see.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{File, RelPath, Result};
use joust_pack::git::{clone_with, own_git};
use joust_pack::{Cache, process};
use joust_sandbox::{hand_over, tree};

use crate::problem::Source;

/// Changes whenever the same commit would give other files.
const VERSION: u32 = 2;
const ATTRIBUTES: &str = ".git/info/attributes";
/// Diffs are against the stored bytes, so nothing may convert them on the way out.
const AS_STORED: &str = "* -text -filter -ident -working-tree-encoding\n";
const MISSING: &str = ".git/missing-submodules";
/// Of submodules within submodules.
const DEEPEST: u32 = 3;

/// A repository that holds the base commit and no other, so that no object in it has the fix.
pub fn checkout(cache: &Cache, source: &Source) -> Result<PathBuf> {
    checkout_within(cache, source, 0)
}

/// `depth` counts the repositories that it is a submodule of.
fn checkout_within(cache: &Cache, source: &Source, depth: u32) -> Result<PathBuf> {
    cache.folder("checkouts", &(VERSION, source), |folder| {
        init(folder)?;
        match source {
            Source::Git { url, commit } => {
                let clone = clone_with(cache, url, commit)?.display().to_string();
                let quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"];
                git(folder, &[&["fetch", "--depth=1"], &quietly[..], &[&clone, commit]].concat())?;
                // Line ends are as git would make them. A diff applies to either kind.
                fs::write(folder.join(ATTRIBUTES), AS_STORED.replace(" -text", ""))?;
                git(folder, &["checkout", "--quiet", "-B", "main", commit])?;
                if depth < DEEPEST {
                    add_submodules(cache, folder, url, depth)?;
                }
            }
            Source::Files(files) => {
                let plain =
                    |(path, text): (&RelPath, &String)| (path.clone(), File::plain(&**text));
                tree::write_all(folder, &files.iter().map(plain).collect())?;
                commit_all(folder)?;
            }
        }
        hand_over(folder)
    })
}

/// Many are for documentation, or are gone, so one that cannot be had is only noted.
fn add_submodules(cache: &Cache, folder: &Path, parent: &str, depth: u32) -> Result<()> {
    if !tree::stat(&folder.join(".gitmodules"))?.is_some_and(|meta| meta.is_file()) {
        return Ok(());
    }
    let listed =
        git(folder, &["config", "--file=.gitmodules", "--no-includes", "--null", "--list"])
            .unwrap_or_default();
    let settings = BTreeMap::from_iter(listed.split('\0').filter_map(|it| it.split_once('\n')));
    let mut missing = String::new();
    for entry in git(folder, &["ls-files", "--stage", "-z"])?.split('\0') {
        let Some((head, path)) = entry.strip_prefix("160000 ").and_then(|it| it.split_once('\t'))
        else {
            continue;
        };
        let name =
            settings.iter().find_map(|(key, it)| key.strip_suffix(".path").filter(|_| *it == path));
        let url =
            name.and_then(|name| submodule_url(parent, settings.get(&*format!("{name}.url"))?));
        let commit = head.split(' ').next().unwrap_or(head).to_owned();
        match url.map(|url| checkout_within(cache, &Source::Git { url, commit }, depth + 1)) {
            Some(Ok(own)) => {
                let place = folder.join(path.parse::<RelPath>()?);
                tree::copy(&own, &place)?;
                fs::remove_dir_all(place.join(".git"))?;
            }
            _ => missing += &format!("{path}\n"),
        }
    }
    Ok(fs::write(folder.join(MISSING), missing)?)
}

/// `None` if a repository from elsewhere names a folder of this machine, which git refuses too.
fn submodule_url(parent: &str, written: &str) -> Option<String> {
    if written.starts_with("./") || written.starts_with("../") {
        let mut url = parent.trim_end_matches('/').to_owned();
        for part in written.split('/').filter(|part| !["", "."].contains(part)) {
            match part {
                ".." => url.truncate(url.rfind(['/', ':'])? + usize::from(!url.contains('/'))),
                _ => url += &format!("{}{part}", if url.ends_with(':') { "" } else { "/" }),
            }
        }
        let host = |url: &str| url.split('/').take(3).collect::<String>();
        return (!parent.contains("://") || host(&url) == host(parent)).then_some(url);
    }
    // These need a key, or are no longer served, where the same repository is public over HTTPS.
    let open =
        written.strip_prefix("git@github.com:").or(written.strip_prefix("git://github.com/"));
    if let Some(name) = open.filter(|_| !parent.starts_with("git@")) {
        return Some(format!("https://github.com/{name}"));
    }
    let is_remote = ["https://", "http://", "ssh://", "git://", "git@"]
        .iter()
        .any(|it| written.starts_with(it));
    (is_remote || (parent.starts_with('/') && written.starts_with('/'))).then(|| written.to_owned())
}

/// The paths of the submodules that could not be fetched.
pub fn missing_submodules(checkout: &Path) -> Vec<String> {
    fs::read_to_string(checkout.join(MISSING))
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// When a commit was made, and the last release before it.
pub fn date_and_tag(cache: &Cache, url: &str, commit: &str) -> Result<(Timestamp, Option<String>)> {
    let clone = clone_with(cache, url, commit)?;
    let ask = |line: &str| git(&clone, &Vec::from_iter(line.split(' ').chain([commit])));
    let date = ask("--git-dir=. show --no-patch --format=%cI")?.trim().parse();
    let tag = ask("--git-dir=. describe --tags --abbrev=0 --match=*[0-9].[0-9]*").ok();
    Ok((date.map_err(std::io::Error::other)?, tag.map(|tag| tag.trim().to_owned())))
}

pub fn init(folder: &Path) -> Result<()> {
    git(folder, &["init", "--quiet", "--template=", "--initial-branch=main"])?;
    // An overlay changes inode numbers and times of change, which git would take for edits.
    let config = fs::read_to_string(folder.join(".git/config"))?
        + "[core]\ncheckStat = minimal\ntrustctime = false\nlogAllRefUpdates = false\n\
           [user]\nname = agent\nemail = agent@localhost\n";
    fs::write(folder.join(".git/config"), config)?;
    fs::create_dir_all(folder.join(".git/info"))?;
    Ok(fs::write(folder.join(ATTRIBUTES), AS_STORED)?)
}

pub fn commit_all(folder: &Path) -> Result<()> {
    git(folder, &["add", "--all"])?;
    git(folder, &["commit", "--quiet", "--allow-empty", "--message=Base"]).map(drop)
}

/// Runs git in a folder of the cache.
pub fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let fix = "delete JOUST_CACHE and try again";
    process::run(own_git(folder).args(arguments), "make a checkout", fix)
}

pub fn head(checkout: &Path) -> Result<String> {
    Ok(fs::read_to_string(checkout.join(".git/refs/heads/main"))?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submodule_is_fetched_from_where_git_would_and_never_from_this_machine() {
        for (parent, written, url) in [
            ("https://h/a/b.git", "../c.git", Some("https://h/a/c.git")),
            ("git@h:a/b", "../../d/c", Some("git@h:d/c")),
            ("https://h/a/b", "git@github.com:d/c", Some("https://github.com/d/c")),
            ("/repos/a", "/repos/b", Some("/repos/b")),
            ("https://h/a/b", "/repos/b", None),
            ("https://h/a/b", "file:///repos/b", None),
            ("https://h/a/b", "../../../../../repos/b", None),
        ] {
            assert_eq!(submodule_url(parent, written).as_deref(), url, "{written}");
        }
    }
}

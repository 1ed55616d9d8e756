//! Fills a checkout's submodules with their files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{RelPath, Result};
use joust_pack::git::own_git;
use joust_pack::process;
use joust_sandbox::tree;

use crate::problem::Source;

const MISSING: &str = ".git/missing-submodules";

/// Many are for documentation, or are gone, so one that cannot be had is only noted.
pub fn add(
    folder: &Path,
    parent: &str,
    check_out: &dyn Fn(&Source) -> Result<PathBuf>,
) -> Result<()> {
    if !tree::stat(&folder.join(".gitmodules"))?.is_some_and(|meta| meta.is_file()) {
        return Ok(());
    }
    let git = |arguments: &[&str]| {
        process::run(
            own_git(folder).args(arguments),
            "list its submodules",
            "check its .gitmodules",
        )
    };
    let listed = git(&["config", "--file=.gitmodules", "--no-includes", "--null", "--list"])
        .unwrap_or_default();
    let settings = BTreeMap::from_iter(listed.split('\0').filter_map(|it| it.split_once('\n')));
    let mut missing = String::new();
    for entry in git(&["ls-files", "--stage", "-z"])?.split('\0') {
        let Some((head, path)) = entry.strip_prefix("160000 ").and_then(|it| it.split_once('\t'))
        else {
            continue;
        };
        let name =
            settings.iter().find_map(|(key, it)| key.strip_suffix(".path").filter(|_| *it == path));
        let url = name.and_then(|name| url_of(parent, settings.get(&*format!("{name}.url"))?));
        let commit = head.split(' ').next().unwrap_or(head).to_owned();
        match url.map(|url| check_out(&Source::Git { url, commit })) {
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
fn url_of(parent: &str, written: &str) -> Option<String> {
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
pub fn missing(checkout: &Path) -> Vec<String> {
    fs::read_to_string(checkout.join(MISSING))
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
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
            assert_eq!(url_of(parent, written).as_deref(), url, "{written}");
        }
    }
}

//! The contracts in a commit's submodules, which is how Foundry projects keep their libraries.

use std::collections::HashMap;
use std::path::Path;

use joust_core::{RelPath, Result};
use joust_pack::git::{self, own_git};
use joust_pack::{Cache, process};

use crate::source::{self, Tree};

const DEEPEST: usize = 3;

pub fn of(cache: &Cache, url: &str, commit: &str) -> Result<Tree> {
    let mut files = Tree::new();
    gather(cache, (url, commit), &[], &mut files).map(|()| files)
}

fn gather(
    cache: &Cache,
    (url, commit): (&str, &str),
    within: &[&str],
    files: &mut Tree,
) -> Result<()> {
    let clone = git::clone_with(cache, url, commit)?;
    if !within.is_empty() {
        let is_needed = |path: &RelPath| {
            path.as_str().ends_with(".sol")
                || ["foundry.toml", "remappings.txt"].contains(&path.as_str())
        };
        for (path, text) in
            source::read_commit(&clone, commit)?.0.into_iter().filter(|(path, _)| is_needed(path))
        {
            files.insert(format!("{}/{path}", within.join("/")).parse()?, text);
        }
    }
    for [path, address, commit] in
        submodules(&clone, commit)?.iter().filter(|_| within.len() < DEEPEST)
    {
        // A stranger's repository must not be able to name a folder of the operator's.
        if address.starts_with("https://") || address.starts_with("git@") || Path::new(url).is_dir()
        {
            let gathered = gather(cache, (address, commit), &[within, &[path]].concat(), files);
            // A library's own libraries are mostly for its tests. If one is needed, the build says so.
            if within.is_empty() {
                gathered.map_err(|error| error.about(format_args!("its library `{path}`")))?;
            }
        }
    }
    Ok(())
}

/// The path, the address and the commit of each.
fn submodules(clone: &Path, commit: &str) -> Result<Vec<[String; 3]>> {
    let git = |arguments: &[&str]| {
        process::run(
            own_git(clone).arg("--git-dir=.").args(arguments),
            "list the submodules",
            "check its .gitmodules",
        )
    };
    let listing = git(&["ls-tree", "-r", "-z", commit])?;
    let links = listing
        .split('\0')
        .filter_map(|line| line.strip_prefix("160000 commit ")?.split_once('\t'));
    let commits = HashMap::<_, _>::from_iter(links.map(|(commit, path)| (path, commit)));
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let config = git(&["config", "--blob", &format!("{commit}:.gitmodules"), "--list", "-z"])?;
    let settings =
        HashMap::<_, _>::from_iter(config.split('\0').filter_map(|line| line.split_once('\n')));
    let submodule = |(key, path): (&&str, &&str)| {
        let address = settings.get(&*format!("{}.url", key.strip_suffix(".path")?))?;
        Some([*path, *address, *commits.get(path)?].map(str::to_owned))
    };
    Ok(settings.iter().filter_map(submodule).collect())
}

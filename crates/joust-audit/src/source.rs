//! A project's text files, from a commit or a folder. History, links and binaries are left behind.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Stdio;

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Error, File, RelPath, Result};
use joust_pack::git::own_git;
use joust_pack::process;
use joust_sandbox::{hand_over, tree};

pub type Tree = BTreeMap<RelPath, String>;

pub const LANGUAGES: [&str; 9] = ["sol", "vy", "rs", "move", "cairo", "fe", "go", "sw", "yul"];
/// A larger file that is not source is data, and is left out.
const MOST_OTHER_BYTES: u64 = 512 << 10;
const MOST_MB: u64 = 256;
const FIX: &str = "delete JOUST_CACHE, and check that the repository is whole";

pub fn is_source(path: &RelPath) -> bool {
    path.file_name()
        .rsplit_once('.')
        .is_some_and(|(_, end)| LANGUAGES.contains(&&*end.to_lowercase()))
}

/// Counts a file against the limit, if it is wanted.
fn is_taken(path: &RelPath, size: u64, total: &mut u64) -> Result<bool> {
    let is_wanted = is_source(path) || size <= MOST_OTHER_BYTES;
    *total += if is_wanted { size } else { 0 };
    if *total > MOST_MB << 20 {
        return Err(Error::input(
            format!("the project is over the limit of {MOST_MB} MB"),
            "take the folder that holds its contracts",
        ));
    }
    Ok(is_wanted)
}

fn text(bytes: &[u8]) -> Option<String> {
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(bytes).into_owned())
}

/// Less hidden files, where keys are kept, and whatever git is told to ignore.
pub fn read_folder(folder: &Path) -> Result<Tree> {
    let mut files = Tree::new();
    let mut total = 0;
    let unread = |error: ignore::Error| {
        Error::input(error.to_string(), "name the folder that holds the contracts")
    };
    for entry in
        ignore::WalkBuilder::new(folder).require_git(false).parents(false).git_global(false).build()
    {
        let entry = entry.map_err(unread)?;
        let path =
            entry.path().strip_prefix(folder).ok().and_then(|path| path.to_str()?.parse().ok());
        let meta = entry.metadata().map_err(unread)?;
        if let Some(path) = path.filter(|_| meta.is_file())
            && is_taken(&path, meta.len(), &mut total)?
        {
            files.extend(text(&fs::read(entry.path())?).map(|text| (path, text)));
        }
    }
    if !files.keys().any(is_source) {
        return Err(Error::input(
            format!("{} holds no contract", folder.display()),
            format!("name a folder with files that end in .{}", LANGUAGES.join(", .")),
        ));
    }
    Ok(files)
}

/// With the commit's time.
pub fn read_commit(clone: &Path, commit: &str) -> Result<(Tree, Option<Timestamp>)> {
    let git = |arguments: &[&str]| {
        let mut git = own_git(clone);
        git.arg("--git-dir=.").args(arguments);
        git
    };
    let listing = process::run(
        &mut git(&["ls-tree", "-r", "-l", "-z", commit]),
        "list the project's files",
        FIX,
    )?;
    let mut wanted = Vec::new();
    let mut request = tempfile::tempfile()?;
    let mut total = 0;
    for (about, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
        let (Ok(path), ["100644" | "100755", _, blob, size]) =
            (path.parse::<RelPath>(), &about.split_whitespace().collect::<Vec<_>>()[..])
        else {
            continue;
        };
        match size.parse::<u64>() {
            Ok(size) if is_taken(&path, size, &mut total)? => {
                writeln!(request, "{blob}")?;
                wanted.push((path, size as usize));
            }
            // Some mirrors leave out large files, which matters only if they are source.
            Err(_) if is_source(&path) => {
                return Err(Error::machine(format!("the clone lacks `{path}`"), FIX));
            }
            _ => {}
        }
    }
    request.rewind()?;
    let output =
        git(&["cat-file", "--batch="]).stdin(request).stderr(Stdio::null()).output()?.stdout;
    let mut files = Tree::new();
    let mut rest = &output[..];
    for (path, size) in wanted {
        // An empty header line, the content, and a line end.
        let cut = || Error::machine(format!("git cannot read `{path}`"), FIX);
        let (blob, after) = rest.split_at_checked(size + 2).ok_or_else(cut)?;
        files.extend(text(&blob[1..=size]).map(|text| (path, text)));
        rest = after;
    }
    let time = process::run(
        &mut git(&["show", "--no-patch", "--format=%cI", commit]),
        "date the commit",
        FIX,
    )?;
    Ok((files, time.trim().parse().ok()))
}

pub fn write(files: &Tree, folder: &Path) -> Result<()> {
    tree::write_all(
        folder,
        &files.iter().map(|(path, text)| (path.clone(), File::plain(&**text))).collect(),
    )?;
    hand_over(folder)
}

//! Starts a contestant's submission.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use joust_core::{Author, Bundle, Error, File, RelPath, Result};
use joust_engine::Lane;
use joust_engine::arena::{bundles, files, known};
use joust_sandbox::tree;
use joust_screen::{FolderName, SUBMISSION};
use serde_json::json;

const REFERENCE: &str = "reference";

#[derive(Default)]
pub struct Scaffold<'a> {
    pub from_king: bool,
    /// One of the pack's launchers, or `reference`.
    pub from: Option<&'a str>,
    /// In place of the author's next free one.
    pub id: Option<&'a str>,
    /// In place of the lane's folder of submissions.
    pub parent: Option<&'a Path>,
    pub model: Option<&'a str>,
    pub title: Option<&'a str>,
    pub notes: Option<&'a str>,
}

/// The folder for an author's next submission. Where folders go by author, it may exist.
pub fn free_submission(lane: &Lane, author: &Author) -> Result<PathBuf> {
    next_in(lane, &lane.arena.root.join(lane.config().submissions.parent(&lane.name)), author)
}

fn next_in(lane: &Lane, parent: &Path, author: &Author) -> Result<PathBuf> {
    if !lane.config().submissions.is_by_id() {
        return Ok(parent.join(author.as_str()));
    }
    let start = format!("{author}-{}-", Timestamp::now().strftime("%Y%m%d"));
    let number = |entry: fs_err::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        name.strip_prefix(&start.to_lowercase())?.parse::<u8>().ok()
    };
    match fs_err::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(number)
        .max()
        .unwrap_or(0)
    {
        last @ ..99 => Ok(parent.join(format!("{start}{:02}", last + 1))),
        _ => Err(Error::input(
            format!("{author} has used today's 99 ids"),
            "remove the last, or wait a day",
        )),
    }
}

fn starting_point(lane: &Lane, name: &str) -> Result<Bundle> {
    let agents = &lane.pack.info().agents;
    let launchers = agents.launchers.iter().map(|(name, bundle)| (*name, bundle));
    let mut known = launchers.chain([(REFERENCE, &agents.scaffold)]);
    let names = Vec::from_iter(known.clone().map(|(name, _)| name)).join(", ");
    let found = known.find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, bundle)| bundle.clone()).ok_or_else(|| {
        Error::input(
            format!("this lane cannot start from `{name}`"),
            format!("choose from {names}"),
        )
    })
}

/// Writes a working agent in a new folder, and gives that folder.
pub fn write(lane: &Lane, author: &Author, wanted: &Scaffold) -> Result<PathBuf> {
    let own = lane.arena.root.join(lane.config().submissions.parent(&lane.name));
    let parent = wanted.parent.unwrap_or(&own);
    let folder = match wanted.id {
        None => next_in(lane, parent, author)?,
        Some(id) if FolderName::Id(id.to_owned()).author()?.is(author) => parent.join(id),
        Some(id) => {
            return Err(Error::input(
                format!("`{id}` is not {author}'s id"),
                "leave it out, to get the next free one",
            ));
        }
    };
    if folder.exists() {
        return Err(Error::input(
            format!("{} already exists", folder.display()),
            "edit that one, or move it away",
        ));
    }
    let mut bundle = if wanted.from_king {
        known::king(lane)?.1
    } else {
        starting_point(lane, wanted.from.unwrap_or(REFERENCE))?
    };
    let model = wanted.model.map(str::to_owned).or(bundle.meta()?.model);
    bundle.files.retain(|path, _| ![SUBMISSION, Bundle::META].contains(&path.as_str()));
    let mut describe =
        |name, fields| bundle.files.insert(RelPath::known(name), File::plain(files::json(&fields)));
    let is_by_id = lane.config().submissions.is_by_id();
    if is_by_id {
        let id = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut fields = json!({ "submission_id": id, "author": author });
        for (key, value) in lane.conventions.submission_fields() {
            fields[key] = value;
        }
        for (key, text) in [("title", wanted.title), ("notes", wanted.notes)] {
            text.into_iter().for_each(|text| fields[key] = json!(text));
        }
        describe(SUBMISSION, fields);
    }
    if model.is_some() || !is_by_id {
        let model = model.or_else(|| {
            Some(lane.model().ok()?.name.clone())
                .filter(|name| lane.config().allowed_models.contains(name))
        });
        describe(Bundle::META, json!({ "handle": author, "model": model }));
    }
    bundles::picked_model(lane, &bundle)?;
    tree::write_all(&folder, &bundle.files)?;
    Ok(folder)
}

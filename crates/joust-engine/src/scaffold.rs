//! Starts a contestant's submission.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use joust_core::{Author, Bundle, Error, File, RelPath, Result};
use joust_sandbox::tree;
use joust_screen::{Placed, SUBMISSION};
use serde_json::json;

use crate::{Lane, publish};

#[derive(Default)]
pub struct Scaffold<'a> {
    pub from_king: bool,
    /// In place of the author's next free one.
    pub id: Option<&'a str>,
    /// In place of the lane's folder of submissions.
    pub parent: Option<&'a Path>,
    pub model: Option<&'a str>,
    pub title: Option<&'a str>,
    pub notes: Option<&'a str>,
}

impl Lane<'_> {
    /// The folder for an author's next submission. Where folders go by author, it may exist.
    pub fn free_submission(&self, author: &Author) -> Result<PathBuf> {
        self.next_in(&self.arena.root.join(self.config().submissions.parent(self.name)), author)
    }

    fn next_in(&self, parent: &Path, author: &Author) -> Result<PathBuf> {
        if !self.config().submissions.is_by_id() {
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

    /// Writes a working agent in a new folder, and gives that folder.
    pub fn scaffold(&self, author: &Author, wanted: &Scaffold) -> Result<PathBuf> {
        let own = self.arena.root.join(self.config().submissions.parent(self.name));
        let parent = wanted.parent.unwrap_or(&own);
        let folder = match wanted.id {
            None => self.next_in(parent, author)?,
            Some(id) if Placed::Id(id.to_owned()).author()?.is(author) => parent.join(id),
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
        let mut bundle = if wanted.from_king { self.known_king()?.1 } else { self.pack.scaffold() };
        let model = wanted.model.map(str::to_owned).or(bundle.meta()?.model);
        bundle.files.retain(|path, _| ![SUBMISSION, Bundle::META].contains(&path.as_str()));
        let mut describe = |name, fields| {
            bundle.files.insert(RelPath::known(name), File::plain(publish::json(&fields)))
        };
        let is_by_id = self.config().submissions.is_by_id();
        if is_by_id {
            let id = folder.file_name().unwrap_or_default().to_string_lossy();
            let mut fields = json!({ "submission_id": id, "author": author });
            if let Some(kata) = &self.config().kata {
                (fields["schema_version"], fields["created_at"]) =
                    (json!(2), json!(Timestamp::now()));
                (fields["subnet_pack"], fields["mode"]) =
                    (json!(kata.subnet_pack), json!(kata.mode));
            }
            for (key, text) in [("title", wanted.title), ("notes", wanted.notes)] {
                text.into_iter().for_each(|text| fields[key] = json!(text));
            }
            describe(SUBMISSION, fields);
        }
        if model.is_some() || !is_by_id {
            let model = model.or_else(|| {
                Some(self.model().ok()?.name.clone())
                    .filter(|name| self.config().allowed_models.contains(name))
            });
            describe(Bundle::META, json!({ "handle": author, "model": model }));
        }
        self.picked_model(&bundle)?;
        tree::write_all(&folder, &bundle.files)?;
        Ok(folder)
    }
}

//! Where an arena keeps its submissions, and what a folder's name says of one.

use std::path::{Path, PathBuf};

use joust_core::{Author, Error, LaneName, RelPath, Result};
use serde::Deserialize;

const LANE: &str = "{lane}";
const ID: &str = "{id}";
const AUTHOR: &str = "{author}";

/// A lane's `submissions`: a folder, and whether those in it are named by id or by author.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Layout {
    parent: RelPath,
    by_id: bool,
}

/// What a submission's folder is named.
pub enum FolderName {
    /// `<login>-YYYYMMDD-NN`, unless it is wrong.
    Id(String),
    Author(String),
}

impl Default for Layout {
    fn default() -> Self {
        Self { parent: RelPath::known("submissions/{lane}"), by_id: true }
    }
}

impl TryFrom<String> for Layout {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let (parent, name) = pattern
            .trim_end_matches('/')
            .rsplit_once('/')
            .filter(|(_, name)| [ID, AUTHOR].contains(name))
            .ok_or("it must end in /{id} or /{author}, as submissions/{lane}/{id} does")?;
        Ok(Self {
            parent: parent.parse().map_err(|error: Error| error.message)?,
            by_id: name == ID,
        })
    }
}

impl Layout {
    /// The folder that holds a lane's submissions, from the arena's.
    pub fn parent(&self, lane: &LaneName) -> PathBuf {
        self.parent.as_str().replace(LANE, lane.as_str()).into()
    }

    pub fn is_by_id(&self) -> bool {
        self.by_id
    }

    pub fn lies_in(&self, folder: &RelPath) -> bool {
        Path::new(self.parent.as_str()).starts_with(folder)
    }

    /// The submission's folder that holds a file, given by its path from the arena's.
    pub fn folder_of(&self, lane: &LaneName, file: &str) -> Option<String> {
        let parent = self.parent.as_str().replace(LANE, lane.as_str());
        let (name, _) = file.strip_prefix(&parent)?.strip_prefix('/')?.split_once('/')?;
        Some(format!("{parent}/{name}"))
    }

    /// `None` if the folder is not among the lane's submissions, in this arena or a copy of it.
    pub fn place(&self, lane: &LaneName, folder: &Path) -> Option<FolderName> {
        let name = folder.file_name()?.to_string_lossy().into_owned();
        let placed = if self.by_id { FolderName::Id(name) } else { FolderName::Author(name) };
        folder.parent()?.ends_with(self.parent(lane)).then_some(placed)
    }
}

impl FolderName {
    /// Whose folder it is. A login may hold hyphens, so an id is split from the right.
    pub fn author(&self) -> Result<Author> {
        let id = match self {
            Self::Author(name) => return name.parse(),
            Self::Id(id) => id,
        };
        let digits =
            |part: &str, count| part.len() == count && part.bytes().all(|b| b.is_ascii_digit());
        match id.rsplitn(3, '-').collect::<Vec<_>>()[..] {
            [number, day, login]
                if digits(number, 2)
                    && digits(day, 8)
                    && day.parse::<jiff::civil::Date>().is_ok() =>
            {
                login.parse()
            }
            _ => Err(Error::input(
                format!("`{}` is not a submission id", joust_core::text::one_line(id, 100)),
                "name the folder <login>-YYYYMMDD-NN, as `joust submission init` does",
            )),
        }
    }
}

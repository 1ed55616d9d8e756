//! An agent as it would be submitted: in its author's folder, with a `meta.json` that is true.

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Author, Bundle, Digest, Error, File, Finding, RelPath, Result, Severity, text};
use joust_engine::Lane;
use joust_engine::arena::bundles;
use joust_engine::intake::screen;
use joust_sandbox::tree;
use serde_json::{Map, Value};

use crate::scaffold;

pub struct Draft {
    pub author: Author,
    /// Where the lane wants it.
    pub folder: PathBuf,
    /// Whether that is where it was read from.
    pub is_in_place: bool,
    pub bundle: Bundle,
    /// The one that it will be given.
    pub model: Option<String>,
}

impl Draft {
    /// Writes nothing.
    pub fn read(
        lane: &Lane,
        path: &Path,
        author: Option<&str>,
        model: Option<&str>,
    ) -> Result<Self> {
        let draft = Self::describe(lane, path, author, model)?;
        let is_sealed = lane.config().room.is_some() && draft.bundle.is_well_sealed().is_some();
        let given = bundles::read(
            lane,
            &if draft.is_in_place { draft.folder.clone() } else { lane.arena.path(path) },
        )?;
        if is_sealed && given != draft.bundle {
            return Err(Error::input(
                "its meta.json is out of date, and correcting it would break the seal",
                "put the agent in the folder that `joust submission init` makes, and seal it again",
            ));
        }
        Ok(draft)
    }

    /// As `read`, whatever becomes of its sealed key.
    pub fn describe(
        lane: &Lane,
        path: &Path,
        author: Option<&str>,
        model: Option<&str>,
    ) -> Result<Self> {
        let typed = lane.arena.path(path);
        let mut bundle = bundles::read(lane, &typed)?;
        let path = fs::canonicalize(&typed)?;
        let is_entry = path.ends_with("agent.py") || path.ends_with(Bundle::AGENT_TOML);
        let home = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let placed = Some(home)
            .filter(|home| home.starts_with(&lane.arena.root) && (path.is_dir() || is_entry))
            .and_then(|home| lane.config().submissions.place(&lane.name, home));
        let owner = placed.map(|placed| placed.author()).transpose()?;
        let is_in_place = owner.is_some();
        if is_in_place {
            // The pull request carries the whole folder.
            bundle = bundles::read(lane, home)?;
        }
        let author = match (author.map(str::parse::<Author>).transpose()?, owner) {
            (Some(author), Some(owner)) if !author.is(&owner) => {
                return Err(Error::input(
                    format!("{} is {owner}'s folder, not {author}'s", home.display()),
                    format!(
                        "copy the agent out of it, or start one with `joust submission init --author {author}`"
                    ),
                ));
            }
            (_, Some(author)) | (Some(author), None) => author,
            (None, None) => {
                let named = home.file_name().unwrap_or_default().to_string_lossy().into_owned();
                bundle.meta()?.handle.unwrap_or(named).parse().map_err(|error: Error| {
                    Error::input(error.message, "name the author with --handle")
                })?
            }
        };
        let model = describe(lane, &mut bundle, &author, model)?;
        let folder =
            if is_in_place { home.to_owned() } else { new_folder(lane, &author, &bundle)? };
        Ok(Self { author, folder, is_in_place, bundle, model })
    }

    /// What intake would find. An invalid bundle is an error.
    pub fn check(&self, lane: &Lane) -> Result<Vec<Finding>> {
        let copy = tempfile::tempdir()?;
        let folder =
            copy.path().join(self.folder.strip_prefix(&lane.arena.root).unwrap_or(Path::new("")));
        tree::write_all(&folder, &self.bundle.files)?;
        let findings = screen::validate(lane, &folder, Some(&self.author))?.findings;
        if Finding::worst(&findings) == Severity::Invalid {
            let invalid = findings.into_iter().filter(|found| found.severity == Severity::Invalid);
            return Err(Finding::error(invalid.collect(), &self.folder));
        }
        Ok(findings)
    }

    pub fn write(&self) -> Result<()> {
        let mut files = self.bundle.files.clone();
        files.retain(|path, _| !self.is_in_place || path.as_str() == Bundle::META);
        Ok(tree::write_all(&self.folder, &files)?)
    }
}

/// Brings the bundle's `meta.json` up to date, if it has or needs one. Gives its model.
fn describe(
    lane: &Lane,
    bundle: &mut Bundle,
    author: &Author,
    model: Option<&str>,
) -> Result<Option<String>> {
    let config = lane.config();
    let usual = lane.model().ok().map(|model| model.name.clone());
    let asked = model.map(|model| model.trim().to_owned());
    let old = bundle.file(Bundle::META).map(|file| text::utf8(file.bytes())).transpose()?;
    if old.is_some() || !config.allowed_models.is_empty() {
        let named = asked.clone().or(bundle.model()?).or(usual.clone());
        let mut meta: Map<_, _> =
            old.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let before = meta.clone();
        let sha256 = bundle.file("agent.py").map(|file| Digest::of(file.bytes()).to_string());
        for (key, value) in
            [("handle", Some(author.to_string())), ("model", named), ("sha256", sha256)]
        {
            meta.extend(value.map(|value| (key.to_owned(), value.into())));
        }
        if meta != before {
            let json = format!("{:#}\n", Value::Object(meta));
            bundle.files.insert(RelPath::known(Bundle::META), File::plain(json));
        }
    }
    let given = bundles::picked_model(lane, bundle)?.or(usual);
    match asked
        .filter(|asked| given.as_ref().is_none_or(|given| !given.eq_ignore_ascii_case(asked)))
    {
        None => Ok(given),
        Some(asked) => Err(Error::input(
            format!("this agent would not be given `{}`", text::one_line(&asked, 100)),
            match config.allowed_models.is_empty() {
                true => "leave out --model: every agent in this lane gets the same one",
                false => "change the `model` in its agent.toml",
            },
        )),
    }
}

/// A folder that holds nothing, or this very bundle.
fn new_folder(lane: &Lane, author: &Author, bundle: &Bundle) -> Result<PathBuf> {
    let layout = &lane.config().submissions;
    let parent = lane.arena.root.join(layout.parent(&lane.name));
    let mut folders =
        fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_same = |folder: &PathBuf| {
        let owner = layout.place(&lane.name, folder).and_then(|placed| placed.author().ok());
        owner.is_some_and(|owner| owner.is(author))
            && joust_screen::read(folder).is_ok_and(|there| there.as_ref() == Ok(bundle))
    };
    if let Some(folder) = folders.find(is_same) {
        return Ok(folder);
    }
    let folder = scaffold::free_submission(lane, author)?;
    if folder.exists() {
        return Err(Error::input(
            format!("{} already exists, with another agent in it", folder.display()),
            "copy this one into it and submit that folder, or move it away",
        ));
    }
    Ok(folder)
}

//! A change to some of a project's files.

use diffy::DiffOptions;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use joust_core::RelPath;
use serde::{Deserialize, Serialize};

use crate::source::Tree;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mend {
    /// As `git diff` writes it.
    Diff(String),
    Files(Tree),
}

impl Mend {
    /// `after` has the files that differ. With little context, two mends of one file do not collide.
    pub fn between(before: &Tree, after: &Tree) -> Self {
        let diff = |(path, text): (&RelPath, &String)| {
            let mut options = DiffOptions::new();
            options
                .set_context_len(1)
                .set_original_filename(format!("a/{path}"))
                .set_modified_filename(format!("b/{path}"));
            options.create_patch(&before[path], text).to_string()
        };
        Self::Diff(after.iter().filter(|(path, text)| before[*path] != **text).map(diff).collect())
    }

    /// Adds the files that it changes to `changed`, which lies over `files`. An error completes a
    /// sentence about the mend.
    pub fn apply(&self, files: &Tree, changed: &mut Tree) -> Result<(), String> {
        let diff = match self {
            Self::Diff(diff) => diff.replace("\r\n", "\n"),
            Self::Files(whole) => {
                changed.extend(whole.clone());
                return Ok(());
            }
        };
        for file in PatchSet::parse(&diff, ParseOptions::unidiff()) {
            let file = file.map_err(|error| format!("is no unified diff: {error}"))?;
            let (
                FileOperation::Modify { modified: path, .. } | FileOperation::Create(path),
                Some(patch),
            ) = (file.operation().strip_prefix(1), file.patch().as_text())
            else {
                return Err("may only change and add text files".to_owned());
            };
            let path: RelPath = path
                .parse()
                .map_err(|_| format!("names `{path}`, which is outside the project"))?;
            let old =
                changed.get(&path).or(files.get(&path)).map(|text| text.replace("\r\n", "\n"));
            let new = diffy::apply(&old.unwrap_or_default(), patch)
                .map_err(|_| format!("does not apply to `{path}`"))?;
            changed.insert(path, new);
        }
        Ok(())
    }
}

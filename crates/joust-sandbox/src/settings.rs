//! The `[sandbox]` table.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `builtin` (the default) uses Linux namespaces directly, and `container` uses podman or
    /// docker.
    pub backend: Backend,
    /// `podman` or `docker`. The default is podman if it is installed.
    pub engine: Option<EngineName>,
    /// Under the container backend, the image for repositories that name none. The default is
    /// `docker.io/library/python:3.12-bookworm`.
    pub image: Option<String>,
    /// `overlay` (the default) is copy on write. `copy` works on any file system, and lets an
    /// ordinary user's agent rename the checkout's folders.
    pub workspace: Workspace,
    /// Whether `--no-sandbox` was given. No file can say so.
    #[serde(skip)]
    pub is_off: bool,
}

impl Settings {
    /// It has Python, git and a C compiler.
    pub(crate) const USUAL_IMAGE: &str = "docker.io/library/python:3.12-bookworm";

    pub(crate) fn default_image(&self) -> Option<&str> {
        (self.backend == Backend::Container)
            .then(|| self.image.as_deref().unwrap_or(Self::USUAL_IMAGE))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    /// joust's own namespaces around the host's programs. A job that names an image still gets it.
    #[default]
    Builtin,
    Container,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EngineName {
    Podman,
    Docker,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workspace {
    /// Copy on write: its cost does not depend on the tree's size.
    #[default]
    Overlay,
    /// A plain copy, in which an ordinary user can also rename the tree's folders.
    Copy,
}

impl Workspace {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Overlay => "copy-on-write workspace",
            Self::Copy => "copied workspace",
        }
    }
}

//! GitHub and Gitea, behind one interface. It scores nothing.

/// The `[forge]` table.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {}

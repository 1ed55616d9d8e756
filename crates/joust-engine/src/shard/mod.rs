//! The week's practice problems.

use serde::Deserialize;

/// A lane's `[shard]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {}

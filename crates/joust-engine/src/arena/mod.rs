//! An arena's folder, its settings and its lanes.

pub mod bundles;
mod cadence;
mod config;
pub mod files;
mod folder;
mod ignore;
pub mod known;
mod lane;
mod lane_config;
mod provider;
mod role;
mod scope;
pub(crate) mod sealed_keys;
pub mod secrets;
pub mod settings_file;
mod shard_settings;

pub use self::cadence::Cadence;
pub use self::config::{Config, Extensions};
pub(crate) use self::folder::PRIVATE;
pub use self::folder::{Arena, Role};
pub use self::lane::{Conventions, Lane, Sample};
pub use self::lane_config::{LaneConfig, RuleName};
pub use self::scope::Scope;
pub use self::shard_settings::{Rotation, ShardSettings};

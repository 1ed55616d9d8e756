//! What a lane's settings keep of the originals' ways.

use std::sync::Arc;

use joust_core::rewards::Scheme;
use joust_core::{Bundle, Finding, LaneName, Result};
use joust_engine::arena::{Conventions, Sample};
use joust_engine::{Config, Lane};
use joust_ledger::PoolProblem;
use serde_json::{Map, Value};

use crate::kata::{self, KataLane};
use crate::{imagent, labels};

/// The keys of a lane's table that are read here.
pub const LANE_KEYS: [&str; 2] = [kata::KEY, imagent::KEY];

struct Originals {
    kata: Option<KataLane>,
    is_imagents: bool,
}

/// Refuses settings, or a registry of Kata's, that a command could only half act on.
pub fn check(config: &Config) -> Result<()> {
    kata::check(config)?;
    imagent::check(config)?;
    config.lanes.keys().try_for_each(|lane| labels::of(config, lane).map(drop))
}

pub fn conventions(config: &Config, lane: &LaneName) -> Result<Arc<dyn Conventions>> {
    let kata = KataLane::of(config, lane)?;
    Ok(Arc::new(Originals { kata, is_imagents: imagent::is_kept_by(config, lane)? }))
}

impl Conventions for Originals {
    fn alias(&self) -> Option<&LaneName> {
        Some(&self.kata.as_ref()?.lane_id)
    }

    fn label_name(&self) -> Option<&LaneName> {
        Some(&self.kata.as_ref()?.subnet_pack)
    }

    /// Gittensor's figures for a repository may name the labels of the system that it had.
    fn reward_labels(&self, lane: &Lane, tier: &str) -> Vec<String> {
        let name = self.label_name().unwrap_or(&lane.name);
        let mut labels = match lane.config().rewards.scheme {
            Scheme::MarginalGain => [labels::SCORED, labels::CHAMPION].map(str::to_owned).into(),
            Scheme::Tiers => vec![
                format!("kata:winner:{name}"),
                format!("kata:reward:{tier}"),
                format!("joust:reward:{tier}"),
            ],
        };
        labels.push(format!("joust:winner:{name}"));
        labels
    }

    fn submission_fields(&self) -> Map<String, Value> {
        self.kata.as_ref().map(KataLane::submission_fields).unwrap_or_default()
    }

    fn sample(
        &self,
        pool: &[PoolProblem],
        size: usize,
        nonce: &str,
        is_public: bool,
    ) -> Result<Option<Sample>> {
        self.kata.as_ref().map(|_| kata::sample::shard(pool, size, nonce, is_public)).transpose()
    }

    fn objections(&self, lane: &Lane, bundle: &Bundle) -> Result<Vec<Finding>> {
        self.kata
            .as_ref()
            .map_or(Ok(Vec::new()), |names| kata::mirror::objections(lane, names, bundle))
    }

    fn publish(&self, lane: &Lane) -> Result<()> {
        if let Some(names) = &self.kata {
            kata::mirror::publish(lane, names)?;
        }
        if self.is_imagents {
            imagent::files::publish(lane)?;
        }
        Ok(())
    }
}

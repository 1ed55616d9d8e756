//! One competition: its settings, its pack and its state.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use joust_core::lifecycle::{King, State};
use joust_core::rule::Rule;
use joust_core::{Bundle, Digest, Error, LaneName, Result, text};
use joust_gateway::Model;
use joust_ledger::{Ledger, PoolProblem};
use joust_pack::{Data, Pack};
use joust_screen::Finding;
use serde_json::{Map, Value};

use crate::arena::config::Config;
use crate::arena::folder::Arena;
use crate::arena::lane_config::LaneConfig;

/// One competition. It is cheap to clone.
#[derive(Clone)]
pub struct Lane {
    pub arena: Arc<Arena>,
    pub name: LaneName,
    pub pack: Arc<dyn Pack>,
    pub conventions: Arc<dyn Conventions>,
}

/// What a lane keeps of another system's ways, for the people and programs that rely on them.
pub trait Conventions: Send + Sync {
    /// Another name by which the board knows the lane.
    fn alias(&self) -> Option<&LaneName>;

    /// What labels call the lane, if not by its own name.
    fn label_name(&self) -> Option<&LaneName>;

    /// The labels by which a crown of this tier is paid.
    fn reward_labels(&self, lane: &Lane, tier: &str) -> Vec<String>;

    /// More fields for a new submission's `submission.json`.
    fn submission_fields(&self) -> Map<String, Value>;

    /// Draws a practice shard from `pool`, unless the lane has joust's own draw.
    fn sample(
        &self,
        pool: &[PoolProblem],
        size: usize,
        nonce: &str,
        is_public: bool,
    ) -> Result<Option<Sample>>;

    /// What it holds against a bundle.
    fn objections(&self, lane: &Lane, bundle: &Bundle) -> Result<Vec<Finding>>;

    /// Keeps its files in step with the ledger. It runs whenever the king is published.
    fn publish(&self, lane: &Lane) -> Result<()>;
}

pub struct Sample {
    /// Indexes into the pool.
    pub places: HashSet<usize>,
    /// Whether a secret went into the draw.
    pub is_secret: bool,
}

impl Lane {
    pub fn config(&self) -> &LaneConfig {
        &self.arena.config.lanes[&self.name]
    }

    /// Its pack, if that is a `P`.
    pub fn pack_as<P: Pack>(&self) -> Option<&P> {
        (&*self.pack as &dyn Any).downcast_ref()
    }

    pub fn ledger(&self) -> &Ledger {
        &self.arena.ledger
    }

    pub fn data(&self, digest: &Digest) -> Result<Data> {
        self.ledger().blob(digest).map(Data)
    }

    pub fn model(&self) -> Result<&Model> {
        let none = || {
            Error::input(
                format!("lane `{}` has no model", self.name),
                format!("add `[model]` to {}, with a `url` and a `name`", Config::FILE),
            )
        };
        self.config().model.as_ref().or(self.arena.config.model.as_ref()).ok_or_else(none)
    }

    pub fn state(&self) -> Result<State> {
        self.ledger().state(&self.name)
    }

    pub fn about(&self, error: Error) -> Error {
        error.about(format_args!("lane `{}`", self.name))
    }

    pub fn king(&self) -> Result<King> {
        self.state()?.crowned().cloned().map_err(|error| self.about(error))
    }

    /// The lane's rule, with what its pack supplies.
    pub fn rule(&self) -> Result<Rule> {
        let config = self.config();
        let known = &self.pack.info().metrics;
        let rule = config.rule_named(config.rule, &self.pack.info().ranking);
        if self.pack.info().extras.generator.is_some() && rule.replicas() > 1 {
            let message =
                "its pack pins one seed to a problem, so `replicas` would count one image twice";
            return Err(self.about(Error::input(message, "remove it, and draw more problems")));
        }
        match rule.metrics().into_iter().find(|metric| !self.pack.info().has_metric(metric)) {
            None => Ok(rule),
            Some(metric) => Err(self.about(Error::input(
                format!(
                    "`{}` names the metric `{}`, which the pack does not have",
                    rule.name(),
                    text::one_line(metric, 80)
                ),
                format!("choose from score, {}", known.join(", ")),
            ))),
        }
    }
}

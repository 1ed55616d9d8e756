//! Keeps a held-out problem out of what is published.
//!
//! Even a hash would give one away, since pools and answers can be guessed. So would the count of an
//! agent's tokens, which the agent can choose, or the share of its tests that passed.

use joust_core::rule::{FORGED, KEY_FAILED, POINTS, Rule, SUBSTITUTIONS};
use joust_core::{Digest, ProblemId, Trial, Usage};

/// A lane's private salt.
pub struct Aliases(pub Digest);

impl Aliases {
    pub fn digest(&self, digest: &Digest) -> Digest {
        Digest::of_json(&(self.0, "digest", digest))
    }

    /// The same in every round, so that anyone can see that a duel meets a problem once.
    pub fn id(&self, id: &ProblemId) -> ProblemId {
        let alias = format!("held-out-{}", Digest::of_json(&(self.0, "id", id)).short());
        alias.parse().expect("an alias is a valid id")
    }

    /// With only what the rule reads. `round` keeps equal answers in two rounds from being matched.
    pub fn trial(&self, trial: &Trial, rule: &Rule, round: u32) -> Trial {
        let read = rule.metrics();
        let mut metrics = trial.metrics.clone();
        metrics.retain(|name, _| {
            [POINTS, FORGED, KEY_FAILED, SUBSTITUTIONS].contains(&name.as_str())
                || read.contains(&name.as_str())
        });
        let hide =
            |hash: Option<Digest>| Some(Digest::of_json(&(self.0, round, &trial.problem, hash?)));
        Trial {
            problem: self.id(&trial.problem),
            status: trial.status,
            score: trial.score,
            metrics,
            reason: trial.fault.map(|fault| fault.describe().to_owned()),
            fault: trial.fault,
            usage: Usage::default(),
            sandboxed: trial.sandboxed,
            retries: trial.retries,
            answer_hash: hide(trial.answer_hash),
            exchanges_hash: None,
            log_hash: None,
            evidence_hash: None,
            graded_by: trial.graded_by.clone(),
            room: trial.room,
        }
    }
}

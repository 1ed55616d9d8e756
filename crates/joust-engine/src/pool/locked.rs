//! A round's pool as the ledger keeps it, with the real names of its problems.

use jiff::Timestamp;
use joust_core::{Digest, Made, ProblemId, Result};
use joust_ledger::Round;
use joust_record::{Lock, LockedPool, LockedProblem, Origins};
use serde::{Deserialize, Serialize};

use crate::arena::Lane;

#[derive(Serialize, Deserialize)]
pub(crate) struct RealProblem {
    pub id: ProblemId,
    pub hash: Digest,
    /// What the record knows it by. A lock of format 1 lists these itself.
    pub shown: Option<LockedProblem>,
    #[serde(default)]
    pub made: Made,
    /// When its answer became public, if it has.
    pub public_since: Option<Timestamp>,
}

/// Both lists are in the lock's order.
pub(crate) struct RoundPool {
    pub real: Vec<RealProblem>,
    pub shown: Vec<LockedProblem>,
}

impl RoundPool {
    pub fn read(lane: &Lane, round: &Round, lock: &Lock) -> Result<Self> {
        let mut real: Vec<RealProblem> = lane.data(&round.pool)?.parse()?;
        let shown = match &lock.pool {
            LockedPool::Listed(problems) => problems.clone(),
            LockedPool::Named(_) => {
                real.iter_mut().filter_map(|problem| problem.shown.take()).collect()
            }
        };
        Ok(Self { real, shown })
    }

    /// Of the problems at these indexes, for an entry that was committed at that time.
    pub fn origins(
        &self,
        indexes: impl Iterator<Item = usize>,
        committed_at: Timestamp,
    ) -> Origins {
        let mut origins = Origins::default();
        for problem in indexes.map(|index| &self.real[index]) {
            origins.built += usize::from(problem.made == Made::Built);
            origins.minted += usize::from(problem.made == Made::Minted);
            origins.fresh +=
                usize::from(problem.public_since.is_none_or(|since| since > committed_at));
        }
        origins
    }
}

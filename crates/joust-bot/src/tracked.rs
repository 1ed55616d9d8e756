//! What the ledger keeps of a pull request, and the stage that follows from it.

use std::collections::BTreeMap;

use joust_core::lifecycle::{EntryState, EntryStatus, King, State};
use joust_core::{Digest, EntryId, Finding, LaneName, Result, rewards};
use joust_forge::arena_repo::PullRequest;
use joust_ledger::Ledger;
use serde::{Deserialize, Serialize};

use crate::labels::Stage;

#[derive(Clone, Serialize, Deserialize)]
pub struct TrackedPull {
    /// As it was last seen, or left.
    pub pull: PullRequest,
    /// The head that was screened. Empty, to screen it again.
    pub head: String,
    /// `None` for a pull request that is left alone.
    pub taken: Option<PullIntake>,
    pub comment: Option<u64>,
    /// Of the facts in that comment, and in the commit's status.
    pub commented: Option<Digest>,
    pub signalled: Option<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PullIntake {
    pub lane: LaneName,
    pub folder: String,
    /// `None` if it was refused.
    pub entry: Option<EntryId>,
    pub findings: Vec<Finding>,
    /// Whether its folder has left the default branch again.
    pub is_cleared: bool,
}

/// By number.
pub type Pulls = BTreeMap<u64, TrackedPull>;

impl TrackedPull {
    pub fn new(pull: PullRequest) -> Self {
        Self {
            pull,
            head: String::new(),
            taken: None,
            comment: None,
            commented: None,
            signalled: None,
        }
    }

    /// Those that are not settled.
    pub fn all(ledger: &Ledger) -> Result<Pulls> {
        Ok(ledger
            .notes::<Self>("pull ")?
            .into_iter()
            .map(|tracked| (tracked.pull.number, tracked))
            .collect())
    }

    pub fn ever(ledger: &Ledger) -> Result<Vec<Self>> {
        Ok([ledger.notes("pull ")?, ledger.notes("settled ")?].concat())
    }

    pub fn settled(ledger: &Ledger, number: u64) -> Result<Option<Self>> {
        ledger.note(&format!("settled {number}"))
    }

    pub fn save(&self, ledger: &Ledger) -> Result<()> {
        ledger.set_note(&format!("pull {}", self.pull.number), self)
    }

    /// Passes read it no more, unless it is opened again.
    pub fn settle(&self, ledger: &Ledger) -> Result<()> {
        ledger.set_note(&format!("settled {}", self.pull.number), self)?;
        ledger.drop_note(&format!("pull {}", self.pull.number))
    }

    pub fn entry(&self) -> Option<(&LaneName, &EntryId)> {
        let taken = self.taken.as_ref()?;
        Some((&taken.lane, taken.entry.as_ref()?))
    }

    pub fn is_merged_as_scored(&self) -> bool {
        self.pull.merged_at.is_some() && self.pull.head.sha == self.head
    }
}

impl PullIntake {
    pub fn listed<'a>(&self, state: &'a State) -> Option<&'a EntryState> {
        state.entry(self.entry.as_ref()?)
    }

    pub fn stage(&self, state: &State) -> Stage {
        let Some(EntryState { entry, status, .. }) = self.listed(state) else {
            return Stage::Invalid;
        };
        // One that has reigned is merged, so the labels of a loser or a held winner could pay it.
        let reign = || state.reigns.iter().rfind(|king| king.entry.as_ref() == Some(&entry.entry));
        match status {
            EntryStatus::Lost if reign().is_some() => Stage::Refuted,
            EntryStatus::Held if reign().is_some() => Stage::Pending,
            EntryStatus::Crowned if reign().is_some_and(King::awaits_confirmation) => {
                Stage::Unconfirmed
            }
            EntryStatus::Pending => Stage::Pending,
            EntryStatus::Review => Stage::Review,
            EntryStatus::Executing => Stage::Executing,
            EntryStatus::Stale => Stage::Stale,
            EntryStatus::Held => Stage::Hold,
            EntryStatus::Lost => Stage::Losing,
            EntryStatus::Withdrawn => Stage::Withdrawn,
            EntryStatus::Invalid => Stage::Invalid,
            EntryStatus::Crowned => {
                let won =
                    state.matches.iter().rfind(|duel| duel.entry.as_ref() == Some(&entry.entry));
                let earning = state.heir().map(|heir| heir.fallen).or(state.king());
                let reigns = earning.is_some_and(|king| king.bundle == entry.bundle);
                Stage::Winner { reigns, tier: won.map_or("s", |won| rewards::tier(&won.summary).0) }
            }
        }
    }
}

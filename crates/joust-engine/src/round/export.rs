//! Trials that the ledger holds, gathered for export.

use std::collections::HashMap;

use joust_core::{Bundle, Digest, Error, Result, Trial, text};

use crate::arena::{Lane, Role};
use crate::duel::StoredTrial;
use crate::round::{public, stored};

/// Whose trials.
pub enum TrialSource<'a> {
    /// By default, the latest round and everyone in it.
    Round {
        number: Option<u32>,
        entry: Option<&'a str>,
    },
    /// Every round's trials on retired and practice problems.
    Public,
    Agent {
        name: &'a str,
        bundle: &'a Bundle,
    },
}

pub struct TrialExport {
    /// `round 3`, or the agent's name.
    pub name: String,
    pub trials: Vec<ExportTrial>,
    /// How many were left out for being on held-out problems.
    pub withheld: usize,
}

pub struct ExportTrial {
    pub agent: String,
    pub bundle: Digest,
    pub title: String,
    pub trial: Trial,
}

/// An answer, a prompt or a reason gives its problem away, so `held_out` must be asked for.
pub fn trials(lane: &Lane, of: &TrialSource, held_out: bool) -> Result<TrialExport> {
    let unnamed = |trials: Vec<(String, StoredTrial)>| {
        trials.into_iter().map(|(agent, it)| (agent, it.bundle, it.trial))
    };
    let (name, all): (_, Vec<_>) = match *of {
        TrialSource::Round { number, entry } => {
            let fix = "run one, or export an agent's trials with --agent".to_owned();
            let is_none = number.is_none() && lane.arena.role()? == Role::Arena;
            let report = stored::report(lane, number)
                .map_err(|error| if is_none { Error { fix, ..error } } else { error })?;
            (
                format!("round {}", report.round),
                unnamed(stored::trials(lane, &report, entry)?).collect(),
            )
        }
        TrialSource::Public => {
            let mut all = Vec::new();
            for round in public::rounds(lane)? {
                all.extend(unnamed(stored::trials(
                    lane,
                    &stored::report(lane, Some(round))?,
                    None,
                )?));
            }
            let retired = || {
                Error::missing(
                    "no round has a retired or practice problem",
                    "see `joust pool retire`",
                )
            };
            (
                "the public rounds".to_owned(),
                Some(all).filter(|all| !all.is_empty()).ok_or_else(retired)?,
            )
        }
        TrialSource::Agent { name, bundle } => {
            let hash = bundle.hash();
            let trials = lane.ledger().latest_trials(&lane.name, &hash)?;
            (name.to_owned(), trials.into_iter().map(|it| (name.to_owned(), hash, it)).collect())
        }
    };
    let pool = lane.ledger().pool(&lane.name)?;
    let shown = pool.iter().filter(|problem| held_out || !problem.held_out);
    let titles: HashMap<_, _> = shown.map(|problem| (&problem.id, &problem.title)).collect();
    let count = all.len();
    let is_clone = lane.arena.role()? != Role::Arena && !matches!(of, TrialSource::Agent { .. });
    let named = all.into_iter().filter_map(|(agent, bundle, trial)| {
        // All that a clone has is public, as is a problem that was made up for its round.
        let is_public = is_clone
            || (lane.pack.info().extras.generator.is_some()
                && pool.iter().all(|known| known.id != trial.problem));
        let title = titles
            .get(&trial.problem)
            .map(|&title| title.clone())
            .or(is_public.then(|| trial.problem.to_string()))?;
        Some(ExportTrial { agent, bundle, title, trial })
    });
    let trials: Vec<_> = named.collect();
    match (count, trials.len()) {
        (0, _) => Err(Error::missing(
            format!("`{name}`, as it is now, has no graded trial in lane `{}`", lane.name),
            "run `joust eval` on it first",
        )),
        (_, 0) => Err(Error::input(
            format!("{name} has {}, on held-out problems alone", text::count(count, "trial")),
            "add --held-out, and keep what it writes private",
        )),
        (_, kept) => Ok(TrialExport { name, trials, withheld: count - kept }),
    }
}

//! Trials that the ledger holds, gathered for export.

use std::collections::HashMap;

use joust_core::{Bundle, Digest, Error, Result, Trial, text};

use crate::arena::Lane;
use crate::round::stored;

/// Whose trials.
pub enum TrialSource<'a> {
    /// By default, the latest round and everyone in it.
    Round {
        number: Option<u32>,
        entry: Option<&'a str>,
    },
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
    let (name, all): (_, Vec<_>) = match *of {
        TrialSource::Round { number, entry } => {
            if number.is_none() {
                let fix = "run one, or export an agent's trials with --agent".to_owned();
                stored::closed_round(lane, None).map_err(|error| Error { fix, ..error })?;
            }
            let (report, trials) = stored::trials(lane, number, entry)?;
            let trials = trials.into_iter().map(|(agent, it)| (agent, it.bundle, it.trial));
            (format!("round {}", report.round), trials.collect())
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
    let named = all.into_iter().filter_map(|(agent, bundle, trial)| {
        let is_generated = lane.pack.info().extras.generator.is_some()
            && pool.iter().all(|known| known.id != trial.problem);
        let title = titles
            .get(&trial.problem)
            .map(|&title| title.clone())
            .or(is_generated.then(|| trial.problem.to_string()))?;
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

//! Trials that the ledger holds, gathered for export.

use std::collections::HashMap;

use joust_core::{Bundle, Digest, Error, Result, Trial, text};
use joust_gateway::Exchange;

use crate::Lane;

/// Whose trials.
pub enum Of<'a> {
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

pub struct Gathered {
    /// `round 3`, or the agent's name.
    pub name: String,
    pub trials: Vec<Named>,
    /// How many were left out for being on held-out problems.
    pub withheld: usize,
}

pub struct Named {
    pub agent: String,
    pub bundle: Digest,
    pub title: String,
    pub trial: Trial,
}

impl Lane<'_> {
    /// An answer, a prompt or a reason gives its problem away, so `held_out` must be asked for.
    pub fn gather(&self, of: &Of, held_out: bool) -> Result<Gathered> {
        let (name, all): (_, Vec<_>) = match *of {
            Of::Round { number, entry } => {
                let (report, trials) = self.stored(number, entry)?;
                let trials = trials.into_iter().map(|(agent, it)| (agent, it.bundle, it.trial));
                (format!("round {}", report.round), trials.collect())
            }
            Of::Agent { name, bundle } => {
                let hash = bundle.hash();
                let trials = self.ledger().latest_trials(self.name, &hash)?;
                (
                    name.to_owned(),
                    trials.into_iter().map(|it| (name.to_owned(), hash, it)).collect(),
                )
            }
        };
        let pool = self.ledger().pool(self.name)?;
        let shown = pool.iter().filter(|problem| held_out || !problem.held_out);
        let titles: HashMap<_, _> = shown.map(|problem| (&problem.id, &problem.title)).collect();
        let count = all.len();
        let named = all.into_iter().filter_map(|(agent, bundle, trial)| {
            let is_generated = self.pack.generator().is_some()
                && pool.iter().all(|known| known.id != trial.problem);
            let title = titles
                .get(&trial.problem)
                .map(|&title| title.clone())
                .or(is_generated.then(|| trial.problem.to_string()))?;
            Some(Named { agent, bundle, title, trial })
        });
        let trials: Vec<_> = named.collect();
        match (count, trials.len()) {
            (0, _) => Err(Error::missing(
                format!("`{name}`, as it is now, has no graded trial in lane `{}`", self.name),
                "run `joust eval` on it first",
            )),
            (_, 0) => Err(Error::input(
                format!("{name} has {}, on held-out problems alone", text::count(count, "trial")),
                "add --held-out, and keep what it writes private",
            )),
            (_, kept) => Ok(Gathered { name, trials, withheld: count - kept }),
        }
    }

    pub fn exchanges(&self, trial: &Trial) -> Result<Vec<Exchange>> {
        let recording = trial.exchanges_hash.map(|hash| self.ledger().blob(&hash)).transpose()?;
        let exchanges =
            serde_json::Deserializer::from_slice(recording.as_deref().unwrap_or_default());
        exchanges.into_iter().collect::<Result<_, _>>().map_err(|error| {
            let fix = "use the release of joust that wrote it, or a later one";
            Error::machine(format!("a trial's recording cannot be read: {error}"), fix)
        })
    }
}

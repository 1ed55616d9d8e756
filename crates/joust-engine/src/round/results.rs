//! Gathers a round's finished duels for its report, and runs the baseline beside them.

use std::sync::OnceLock;

use joust_core::{Digest, Result, Trial, ladder, lifecycle::Objections, rule::verdicts};
use joust_record::{Baseline, Behaviour, Duel};

use super::{
    archive::Archive,
    fight::Fight,
    schedule::{Finished, KING, Schedule, Slot},
};
use crate::recheck::Stored;

/// A round's results, for its report.
#[derive(Default)]
pub struct Fought {
    pub entries: Vec<Duel>,
    pub king_trials: Vec<Trial>,
    pub baseline: Option<Baseline>,
    /// Each of those trials once, unveiled.
    pub stored: Vec<Stored>,
    /// The winner's.
    pub behaviour: Option<Behaviour>,
    pub objections: Objections,
}

impl Fight<'_> {
    pub fn results(&self, schedule: &Schedule, archive: &mut Archive) -> Result<Fought> {
        let (plan, mut fought) = (self.plan, Fought::default());
        let mut seen = std::collections::HashSet::new();
        let mut list = |bundle: Digest, place: usize, trial: &Finished| {
            if seen.insert((bundle, place)) {
                let problem = self.shard[place].setting.problem;
                fought.stored.push(Stored { bundle, problem, trial: trial.real.clone() });
            }
            trial.shown.clone()
        };
        let mut trials = |bundle: usize, places: &[usize]| -> Vec<Trial> {
            let shown = |&place| {
                list(schedule.bundles[bundle], place, &schedule.trials[&Slot { bundle, place }])
            };
            places.iter().map(shown).collect()
        };
        let kings = plan.kings_places(schedule.lengths.iter().copied());
        fought.king_trials = trials(KING, &kings);
        for (index, verdict) in verdicts(&schedule.duels).into_iter().enumerate() {
            let (duel, locked) = (&schedule.duels[index], &plan.lock.entries[index]);
            let route = &plan.routes[index][..schedule.lengths[index]];
            fought.entries.push(Duel {
                entry: locked.entry.clone(),
                verdict,
                summary: duel.summary(),
                comparisons: duel.pairs()[locked.carried.len()..]
                    .iter()
                    .map(|pair| pair.comparison)
                    .collect(),
                choices: schedule.choices[index].clone(),
                against: route
                    .iter()
                    .map(|place| kings.partition_point(|other| other < place))
                    .collect(),
                trials: trials(schedule.challengers[index], route),
            });
        }
        if self.engine.lane.config().baseline {
            let bundle = self.engine.lane.ledger().put_bundle(&self.engine.lane.pack.baseline())?;
            let mut baseline = Baseline {
                bundle,
                summary: Default::default(),
                comparisons: Vec::new(),
                trials: Vec::new(),
            };
            for (trial, &place) in self.baseline(bundle, &kings)?.into_iter().zip(&kings) {
                let trial = self.finished(bundle, place, trial, archive)?;
                let [own, king] = [&trial, &schedule.trials[&Slot { bundle: KING, place }]]
                    .map(|trial| trial.real.marks().expect("only scored trials finish"));
                baseline.comparisons.push(ladder::against_baseline(
                    self.engine.lane.pack.pairwise().is_some(),
                    &own,
                    &king,
                ));
                baseline.trials.push(list(bundle, place, &trial));
            }
            baseline.summary = baseline.summarise(plan.lock, &fought.king_trials);
            fought.baseline = Some(baseline);
        }
        Ok(fought)
    }

    /// It decides nothing, so it runs on what money the duels leave, and a failure only ends it.
    fn baseline(&self, bundle: Digest, places: &[usize]) -> Result<Vec<Trial>> {
        let failure = OnceLock::new();
        let trials = self.engine.each("Running the baseline", places, |&place| {
            if !self.funds.cover(self.cost(bundle, place)?.unwrap_or(0.0)) {
                failure.get_or_init(|| "the cap on spending is reached".to_owned());
            }
            let tried = failure.get().is_none().then(|| self.trial(bundle, place));
            Ok(tried.and_then(|tried| tried.map_err(|error| failure.set(error.message)).ok()))
        })?;
        failure.get().iter().for_each(|why| {
            self.engine.progress.warn(&format!("the baseline stopped early: {why}"))
        });
        Ok(trials.into_iter().map_while(|trial| trial).collect())
    }
}

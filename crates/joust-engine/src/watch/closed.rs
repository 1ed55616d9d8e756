//! A finished round, from its report and its unveiled trials.

use std::collections::HashMap;

use joust_core::{
    Digest, Result, Trial,
    rule::{Duel, Stakes},
};
use joust_ledger::Round;
use joust_pack::Data;
use joust_record::Report;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Ending, Outcome, Place, Ran, Side, Watched, follow};
use crate::{Lane, Stored};

/// A report lists its whole pool and can be many megabytes, so it is boiled down once and kept.
#[derive(Serialize)]
#[serde(tag = "step", rename = "watch")]
struct Watch {
    /// Goes up whenever `Watched` changes.
    form: u32,
    report: Digest,
}

impl Lane<'_> {
    /// `None` if it is open.
    pub fn watch_closed(&self, round: &Round) -> Result<Option<Watched>> {
        let Some(report) = round.report else { return Ok(None) };
        let step = Watch { form: 1, report };
        if let Some(known) = self.ledger().result(&step)? {
            return Ok(Some(known));
        }
        let (report, stored) = match round.trials {
            Some(trials) => (self.data(&report)?.parse()?, self.data(&trials)?.parse()?),
            None => self.published_round(round.number, report)?,
        };
        let mut watched = fought(&report, &stored);
        let attested = report.is_attested();
        watched.ending = Some(Ending {
            at: report.closed_at,
            joust: report.joust,
            claim: report.claim,
            held: report.held,
            restarts: report.restarts,
            usage: report.usage,
            spent_usd: report.spent_usd,
            secret: report.draw.secret,
            fingerprint: round.report_link,
            trials: round.trials,
            ran: report.conditions.map(|conditions| Ran {
                pack: format!("{} {}", conditions.pack.name, conditions.pack.version),
                model: conditions.model.name,
                judge: conditions.judge.map(|judge| judge.name),
                picked_models: conditions.picked_models,
                sandboxed: conditions.sandboxed,
                attested,
            }),
        });
        self.ledger().record(&step, watched, &[]).map(Some)
    }

    pub(super) fn stored_trial(&self, blob: &Digest, number: u32) -> Result<Option<Trial>> {
        let all: Vec<Box<RawValue>> = self.data(blob)?.parse()?;
        all.get(number as usize)
            .map(|json| Ok(Data(json.get().into()).parse::<Stored>()?.trial))
            .transpose()
    }
}

fn fought(report: &Report, stored: &[Stored]) -> Watched {
    let (lock, mut watched) = (&report.lock, Watched::locked(report.round, &report.lock));
    // `stored` is in the report's order, with a bundle's trial at one place listed once.
    let mut numbers = HashMap::new();
    let mut outcome = |bundle: Digest, place: usize| {
        let next = numbers.len();
        let number = *numbers.entry((bundle, place)).or_insert(next);
        let stored = stored.get(number).filter(|stored| stored.bundle == bundle)?;
        Outcome::of(&stored.trial, number as u32)
    };
    for (place, kings) in stored.iter().take(report.king_trials.len()).enumerate() {
        let king = outcome(lock.king.bundle, place);
        watched.places.push(Place { problem: kings.trial.problem.clone(), king });
    }
    for ((side, locked), own) in watched.sides.iter_mut().zip(&lock.entries).zip(&report.entries) {
        side.route =
            own.against.iter().map(|&place| (place, outcome(side.bundle, place))).collect();
        let carried = locked.carried.iter().cloned().chain(report.evidence(own));
        let pairs = Vec::from_iter(carried.map(|carried| carried.pair));
        let stakes = Stakes { rate: locked.rate, cap: pairs.len(), heaviest: lock.heaviest() };
        side.course = follow(&mut Duel::new(&lock.rule, stakes), &pairs);
        (side.summary, side.verdict) = (own.summary.clone(), Some(own.verdict));
        for trial in &own.trials {
            side.output_tokens += trial.usage.output_tokens;
            for (name, metric) in &trial.metrics {
                *side.metrics.entry(name.clone()).or_default() +=
                    metric.get() / own.trials.len() as f64;
            }
        }
    }
    watched.sides.extend(report.baseline.iter().map(|own| Side {
        entry: None,
        bundle: own.bundle,
        attempt: 1,
        carried: 0,
        route: (0..own.trials.len()).map(|place| (place, outcome(own.bundle, place))).collect(),
        summary: own.summary.clone(),
        course: Vec::new(),
        verdict: None,
        metrics: Default::default(),
        output_tokens: 0,
    }));
    watched
}

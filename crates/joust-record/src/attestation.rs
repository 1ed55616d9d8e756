//! The room's quotes in a report, and their check, which needs no network.

use std::collections::{BTreeMap, HashSet};

use joust_core::rule::{KEY_FAILED, SUBSTITUTIONS};
use joust_core::{Digest, Trial, text};
use joust_gateway::Pin;
use joust_room::attest::{Collateral, Policy, Quote};
use joust_room::{Details, Ending, Statement, Subject};
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, ensure};
use crate::{Conditions, Report};

/// What a lane asks of its room.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trust {
    #[serde(flatten)]
    pub policy: Policy,
    pub sealed_keys: bool,
}

/// One solve's quote, with all that it covers.
#[derive(Serialize, Deserialize)]
pub struct Evidence {
    pub statement: Statement,
    /// Left out if the problem is held out.
    pub details: Option<Details>,
    #[serde(with = "hex")]
    pub quote: Vec<u8>,
    pub event_log: Digest,
    pub collateral: Option<Digest>,
    /// Unix time.
    pub checked_at: i64,
}

/// Trials share their event logs and collateral, so each stands once.
#[derive(Default, Serialize, Deserialize)]
pub struct Attestation {
    pub quotes: BTreeMap<Digest, Evidence>,
    pub event_logs: BTreeMap<Digest, String>,
    pub collateral: BTreeMap<Digest, Collateral>,
}

impl Report {
    /// Each bundle that ran, with its trials.
    pub(crate) fn sides(&self) -> impl Iterator<Item = (Digest, &Vec<Trial>)> {
        let entries = self.entries.iter().map(|duel| (duel.entry.bundle, &duel.trials));
        let baseline = self.baseline.iter().map(|own| (own.bundle, &own.trials));
        [(self.lock.king.bundle, &self.king_trials)]
            .into_iter()
            .chain(entries)
            .chain(baseline)
            .chain(self.playoff_trials())
    }

    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.sides().flat_map(|(_, trials)| trials)
    }

    /// `None` unless it ran in a room.
    pub fn is_attested(&self) -> Option<bool> {
        self.conditions.as_ref()?.room.as_ref()?;
        Some(self.trials().all(|trial| trial.room.is_some_and(|room| room.attested)))
    }
}

/// `None` if nothing in the report speaks of a room.
pub(crate) fn check(report: &Report) -> Option<Finding> {
    let conditions = report.conditions.as_ref()?;
    let Some(trust) = &conditions.room else {
        let claims = |trial: &Trial| trial.room.is_some() || trial.metrics.contains_key(KEY_FAILED);
        return report
            .trials()
            .any(claims)
            .then(|| Err("a trial claims a room's word, and the round had no room".to_owned()));
    };
    let none = Attestation::default();
    let payers = report.lock.payers();
    let checker =
        Checker { report, conditions, trust, all: report.attestation.as_ref().unwrap_or(&none) };
    let mut quotes = HashSet::new();
    let checked = report.sides().try_for_each(|(bundle, trials)| {
        let pays = trust.sealed_keys && payers.contains_key(&bundle);
        let mut own = HashSet::new();
        for trial in trials {
            let nonce = checker
                .trial(bundle, pays, trial)
                .map_err(|why| format!("on {}, {why}", trial.problem))?;
            ensure(own.insert(nonce), || {
                format!("on {}, one quote is counted twice", trial.problem)
            })?;
        }
        quotes.extend(own);
        Ok(())
    });
    Some(checked.map(|()| {
        let count = text::count(quotes.len(), "solve");
        match report.is_attested() {
            Some(true) => format!("an approved room quoted each of {count}"),
            _ => format!("{count} match their quotes, but the room was unattested"),
        }
    }))
}

struct Checker<'a> {
    report: &'a Report,
    conditions: &'a Conditions,
    trust: &'a Trust,
    all: &'a Attestation,
}

impl Checker<'_> {
    /// Gives its nonce.
    fn trial(&self, bundle: Digest, pays: bool, trial: &Trial) -> Finding<Digest> {
        let Self { report, conditions, trust, all } = self;
        let quoted = trial.room.ok_or("a trial has no quote")?;
        let Evidence { statement, details, quote, event_log, collateral, checked_at } =
            all.quotes.get(&quoted.quote_hash).ok_or("a trial's quote is missing")?;
        ensure(
            (report.lock.at.as_second()..=report.closed_at.as_second()).contains(checked_at),
            || "the quote was not checked during the round".to_owned(),
        )?;
        let event_log = all.event_logs.get(event_log).cloned().unwrap_or_default();
        let collateral = collateral.and_then(|hash| all.collateral.get(&hash));
        let quote = Quote { quote: quote.clone(), event_log };
        let is_attested =
            trust.policy.check(&quote, (collateral, *checked_at), &statement.report_data())?;
        ensure(is_attested == quoted.attested, || {
            "`attested` is not what the quote shows".to_owned()
        })?;

        let Statement { subject, ending, .. } = statement;
        let name = conditions.picked_models.get(&bundle).unwrap_or(&conditions.model.name).clone();
        let due = Subject {
            lane: report.lane.clone(),
            problem: trial.problem.clone(),
            bundle,
            pack: (conditions.pack.name.clone(), conditions.pack.version),
            model: Pin { name, ..conditions.model.clone() },
            limits: conditions.limits,
            ..subject.clone()
        };
        let is_of_round = subject.replica.starts_with(&format!("round {},", report.round));
        ensure(*subject == due && is_of_round && subject.sealed_key.is_some() == pays, || {
            "the quote is of another round, problem, bundle, model, limits or payer".to_owned()
        })?;
        let shown = [
            trial.answer_hash.is_some(),
            trial.metrics.contains_key(SUBSTITUTIONS),
            trial.metrics.contains_key(KEY_FAILED),
        ];
        let said = [
            *ending == Ending::Answered,
            *ending == Ending::Substituted,
            matches!(ending, Ending::KeyFailed(_)),
        ];
        ensure(shown == said, || "the trial did not end as its quote says".to_owned())?;

        if !report.lock.held_out {
            let details = details.as_ref().filter(|details| details.digest() == statement.details);
            let details = details.ok_or("the quote's details are missing or changed")?;
            let hashes = [
                (Details::ANSWER, trial.answer_hash),
                (Details::EXCHANGES, trial.exchanges_hash),
                (Details::LOG, trial.log_hash),
            ];
            let hashes =
                hashes.into_iter().filter_map(|(name, hash)| Some((name.to_owned(), hash?)));
            ensure(details.artifacts == hashes.collect() && details.usage == trial.usage, || {
                "the answer, the calls, the log or the usage is not what was quoted".to_owned()
            })?;
        }
        Ok(statement.nonce)
    }
}

//! A round: lock, draw, fight, check the winner, record, publish. Each stage can be repeated after a kill.

mod archive;
mod behaviour;
mod close;
mod field;
mod fight;
mod forecast;
mod forgery;
mod lock;
mod origin;
mod quotes;
mod results;
mod schedule;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use joust_beacon::Pulse;
use joust_core::{Digest, Error, ProblemId, Result, rule::Verdict};
use joust_ledger::Round;
use joust_record::{Conditions, Draw, Drawn, Lock, Plan, Report};
use serde::{Deserialize, Serialize};

pub use self::forecast::Forecast;
use crate::{Engine, Lane, Ready, exhibition::Staged, publish, watch::KING_FORGED};

pub struct Decided {
    pub report: Report,
    pub path: PathBuf,
}

/// A problem of a round's pool, without its veil.
#[derive(Serialize, Deserialize)]
struct Unveiled {
    id: ProblemId,
    hash: Digest,
}

impl Engine<'_> {
    /// Runs the lane's next round, or finishes the one that is open.
    pub fn round(&self) -> Result<Decided> {
        self.round_of(None)
    }

    pub(crate) fn round_of(&self, staged: Option<&Staged>) -> Result<Decided> {
        self.lane.arena.require_ledger("run a round")?;
        let _lock = self.lane.arena.lock(self.lane.name)?;
        if self.lane.config().room.is_some() && self.room.is_none() {
            let message = "the lane has a room, so only entries that fight there can be crowned";
            return Err(Error::input(message, "use `joust enter` and `joust round`"));
        }
        let ledger = self.lane.ledger();
        if ledger.unfinished_round(self.lane.name)?.is_none() {
            self.lock_round(staged)?;
        }
        let mut round = self.lane.open_round()?;
        if round.report.is_some() {
            return self.lane.publish_round();
        }
        publish::chain(&self.lane)?;
        tracing::info!(name: "round", lane = self.lane.name.as_str(), outcome = "begun", round = round.number);
        self.steward.map_or(Ok(()), crate::Steward::locked)?;
        // The judge may have been changed since the lock.
        self.lane.examine_judge(Some(round.number))?;
        let lock: Lock = self.lane.data(&round.lock)?.parse()?;
        let draw = Draw { secret: self.lane.open_secret()?, beacon: self.pulse(&lock)? };
        let plan = Plan::new(&lock, &draw);
        let shard = self.shard(&round, &plan, &draw)?;
        let conditions = self.conditions(&plan, &draw, &shard)?;
        let digest = Digest::of_json(&conditions);
        if round.conditions != Some(digest) {
            if round.conditions.is_some() || self.terms(&lock) != lock.terms {
                self.progress.warn(&format!(
                    "round {}'s model, limits or environments have changed: the trials that this affects run again, and the report will say so",
                    round.number
                ));
                round.conditions.get_or_insert(digest);
            }
            ledger.set_conditions(&mut round, digest)?;
        }
        let mut fought = self.fight(round.number, &plan, &shard)?;
        fought.objections.forgeries = forgery::flags(&fought);
        if fought.entries.iter().any(|duel| duel.summary.king_forged) {
            self.progress.warn(&format!("in round {}, {KING_FORGED}", round.number));
        }
        if let Some(won) = fought.entries.iter().find(|duel| duel.verdict == Verdict::Crowned) {
            let paused = |error: Error| {
                Error::machine(
                    format!(
                        "round {} is paused, as its winner could not be checked: {error}",
                        round.number
                    ),
                    format!("{}; then `joust round` goes on from here", error.fix),
                )
            };
            let checked = self.behaviour(round.number, (&lock, &shard, &fought.stored), &won.entry);
            let (behaviour, findings) = checked.map_err(paused)?;
            fought.behaviour = Some(behaviour);
            fought.objections.winner = findings;
        }
        self.lane.close_round(&round, lock.clone(), draw, Some((conditions, fought)), self.steward)
    }

    fn pulse(&self, lock: &Lock) -> Result<Option<Pulse>> {
        let Some(awaited) = &lock.beacon else { return Ok(None) };
        if let Some(pulse) = self.lane.ledger().result(awaited)? {
            return Ok(Some(pulse));
        }
        let paused =
            |error: Error| Error::machine(format!("the round is paused: {error}"), error.fix);
        let gone = || {
            Error::input(
                "its lock names a beacon, and the lane has none",
                "put `beacon` back, or `joust round --abandon`",
            )
        };
        let beacon = self.lane.config().beacon.as_ref().ok_or_else(gone).map_err(paused)?;
        self.progress
            .begin(&format!("Waiting for the beacon, due at {}", awaited.released_at()), 0);
        let pulse = beacon.fetch(awaited).map_err(paused);
        self.progress.end();
        self.lane.ledger().record(awaited, pulse?, &[]).map(Some)
    }

    /// The problem at each place. One that was usable at the lock is never dropped afterwards.
    fn shard(&self, round: &Round, plan: &Plan, draw: &Draw) -> Result<Vec<Ready>> {
        let salt = plan.lock.salt(draw);
        let pool: Vec<Unveiled> = self.lane.data(&round.pool)?.parse()?;
        let drawn =
            Vec::from_iter(plan.places.iter().map(|place| place.problem).collect::<BTreeSet<_>>());
        let ready = self.each("Preparing the shard", &drawn, |&index| {
            let ready = match self.check_varied(&pool[index].id, pool[index].hash, &salt)?.ready {
                Ok(ready) => self.why_practice_only(&ready)?.map_or(Ok(ready), Err),
                unusable => unusable,
            };
            ready.map_err(|why| {
                let fix = "mend that and run `joust round` again, or give the round up with `joust round --abandon`";
                Error::machine(format!("the round is paused, as one of its problems is no longer usable: {why}"), fix)
            })
        })?;
        let at = |place: &joust_core::draw::Place| Ready {
            shown_as: Some(plan.lock.pool[place.problem].id.clone()),
            ..ready[drawn.partition_point(|&index| index < place.problem)].clone()
        };
        Ok(plan.places.iter().map(at).collect())
    }

    fn conditions(&self, plan: &Plan, draw: &Draw, shard: &[Ready]) -> Result<Conditions> {
        let veil = self.lane.veil()?;
        let drawn = |(place, problem): (usize, &Ready)| {
            let id = plan.problem(place).id.clone();
            // With its id, so that problems from one repository do not show as a group.
            let shown = |digest| {
                if plan.lock.held_out {
                    veil.digest(&Digest::of_json(&(&id, digest)))
                } else {
                    digest
                }
            };
            Drawn {
                environment: shown(problem.setting.environment),
                criteria: shown(problem.criteria),
                id,
            }
        };
        let (model, mut picked_models) = (self.agents().model.clone(), BTreeMap::new());
        for bundle in plan.lock.bundles() {
            let picked = self.lane.pin_for(&model, &bundle)?.name;
            picked_models.extend((picked != model.name).then_some((bundle, picked)));
        }
        Ok(Conditions {
            pack: self.lane.pack.id(),
            score: self.lane.config().score.clone(),
            model,
            judge: self.judge_pin(),
            ladder: self.lane.pack.pairwise().is_some(),
            challenge: self
                .lane
                .pack
                .generator()
                .map(|_| joust_core::draw::challenge(&plan.lock.salt(draw))),
            picked_models,
            limits: self.lane.config().limits,
            room: self.room.as_ref().map(|room| room.trust.clone()),
            trust_entrants: self.lane.config().trust_entrants,
            sandboxed: self.sandbox.is_confined(),
            agent_environment: self.agents().environment,
            shard: shard.iter().enumerate().map(drawn).collect(),
        })
    }
}

impl Lane<'_> {
    /// Gives up the open round. Its entries wait for the next, and its report stays in the chain.
    pub fn abandon_round(&self) -> Result<Decided> {
        self.arena.require_ledger("give up a round")?;
        let _lock = self.arena.lock(self.name)?;
        let round = self.open_round()?;
        if round.report.is_some() {
            return self.publish_round();
        }
        let lock: Lock = self.data(&round.lock)?.parse()?;
        let beacon =
            lock.beacon.as_ref().map_or(Ok(None), |awaited| self.ledger().result(awaited))?;
        self.close_round(&round, lock, Draw { secret: self.open_secret()?, beacon }, None, None)
    }

    fn open_round(&self) -> Result<Round> {
        let none = || {
            Error::input(
                format!("no round is open in lane `{}`", self.name),
                "start one with `joust round`",
            )
        };
        self.ledger().unfinished_round(self.name)?.ok_or_else(none)
    }

    fn open_secret(&self) -> Result<Digest> {
        self.draw_secret(self.ledger().rounds(self.name)?.len() - 1)
    }

    fn publish_round(&self) -> Result<Decided> {
        let round = self.open_round()?;
        let json = self.data(&round.report.expect("only a closed round is published"))?;
        let path = publish::report(self, round.number, &json.0)?;
        publish::lost_reports(self)?;
        publish::king(self)?;
        self.drop_sealed_keys()?;
        self.ledger().mark_published(round.number)?;
        let report: Report = json.parse()?;
        let outcome = match (&report.conditions, &report.crowned) {
            (None, _) => "abandoned",
            (_, Some(_)) => "crowned",
            (_, None) => "uncrowned",
        };
        tracing::info!(name: "round", lane = self.name.as_str(), outcome, round = round.number, usd = report.spent_usd);
        Ok(Decided { report, path })
    }
}

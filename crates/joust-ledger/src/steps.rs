//! Finished steps by key, and the trials that they add up to.

use std::collections::HashSet;

use joust_core::{Digest, LaneName, Occasion, Replica, Result, Trial, Usage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::columns::{Text, all, json, now, one, run, text, to_json};
use crate::{Ledger, blobs};

const RESULT: &str = "SELECT result FROM steps WHERE key = ?";

/// A step and its result, as the JSON that is kept.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StepRecord {
    pub step: String,
    pub result: String,
}

impl Ledger {
    /// For the small ledger that a worker makes for one job.
    pub fn all_steps(&self) -> Result<Vec<StepRecord>> {
        let row = |row: &rusqlite::Row| Ok(StepRecord { step: row.get(0)?, result: row.get(1)? });
        self.read(|db| all(db, "SELECT step, result FROM steps ORDER BY key", (), row))
    }

    /// Takes another ledger's steps and blobs. Gives those steps as they now stand here, where an
    /// earlier result is kept unless they `replace` it.
    pub fn adopt(
        &self,
        steps: &[StepRecord],
        blobs: &[Vec<u8>],
        replace: bool,
    ) -> Result<Vec<StepRecord>> {
        if steps.is_empty() && !replace {
            return Ok(Vec::new());
        }
        let sql = "INSERT INTO steps VALUES (?1, ?2, ?3, ?4, 0)
            ON CONFLICT DO UPDATE SET result = iif(?5, ?3, result) RETURNING result";
        self.write(|db| {
            blobs.iter().try_for_each(|bytes| blobs::put(db, bytes).map(drop))?;
            let adopt = |StepRecord { step, result }: &StepRecord| {
                let values = (Text(Digest::of(step)), step, result, now(), replace);
                Ok(StepRecord {
                    step: step.clone(),
                    result: db.query_row(sql, values, |row| row.get(0))?,
                })
            };
            steps.iter().map(adopt).collect()
        })
    }

    pub fn result<T: DeserializeOwned>(&self, step: &impl Serialize) -> Result<Option<T>> {
        self.read(|db| one(db, RESULT, [Text(Digest::of_json(step))], |row| json(row, "result")))
    }

    /// Records a step with the blobs that its result names. If the step already has a result, that
    /// one stands and is returned, so a step that ran twice counts once.
    pub fn record<T: Serialize + DeserializeOwned>(
        &self,
        step: &impl Serialize,
        result: T,
        blobs: &[Vec<u8>],
    ) -> Result<T> {
        self.record_as(step, result, blobs, false)
    }

    /// As `record`. Practice is removed by `collect` once it is old.
    pub fn record_as<T: Serialize + DeserializeOwned>(
        &self,
        step: &impl Serialize,
        result: T,
        blobs: &[Vec<u8>],
        is_practice: bool,
    ) -> Result<T> {
        let key = Text(Digest::of_json(step));
        self.write(|db| {
            if let Some(earlier) = one(db, RESULT, [&key], |row| json(row, "result"))? {
                return Ok(earlier);
            }
            blobs.iter().try_for_each(|bytes| blobs::put(db, bytes).map(drop))?;
            run(
                db,
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?)",
                (&key, to_json(step)?, to_json(&result)?, now(), is_practice),
            )
            .map(|()| result)
        })
    }

    /// For a step whose result is meant to change.
    pub fn replace(&self, step: &impl Serialize, result: &impl Serialize) -> Result<()> {
        let key = Text(Digest::of_json(step));
        let sql = "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, 0)";
        self.write(|db| run(db, sql, (key, to_json(step)?, to_json(result)?, now())))
    }

    pub fn forget(&self, step: &impl Serialize) -> Result<()> {
        self.write(|db| run(db, "DELETE FROM steps WHERE key = ?", [Text(Digest::of_json(step))]))
    }

    /// The problems that verifying has ever found usable. It reads every step.
    pub fn once_usable(&self) -> Result<HashSet<Digest>> {
        let sql = "SELECT step ->> '$.setting.problem' AS problem FROM steps
            WHERE step ->> 'step' = 'verify' AND result -> 'usable' IS NOT NULL";
        self.read(|db| all(db, sql, (), |row| text(row, "problem"))).map(HashSet::from_iter)
    }

    pub fn record_failed_try(
        &self,
        step: &impl Serialize,
        reason: &str,
        usage: &Usage,
    ) -> Result<()> {
        let key = Text(Digest::of_json(step));
        self.write(|db| {
            run(
                db,
                "INSERT INTO failed_tries VALUES (?, ?, ?, ?)",
                (key, reason, to_json(usage)?, now()),
            )
        })
    }

    pub fn last_failure(&self, since: jiff::Timestamp) -> Result<Option<String>> {
        let sql = "SELECT reason FROM (SELECT * FROM failed_tries ORDER BY rowid DESC LIMIT 1) WHERE unixepoch(at) >= ?";
        self.read(|db| one(db, sql, [since.as_second()], |row| row.get(0)))
    }

    pub fn record_trial(
        &self,
        lane: &LaneName,
        bundle: &Digest,
        problem: &Digest,
        replica: &Replica,
        trial: &Trial,
    ) -> Result<()> {
        let sql =
            "REPLACE INTO trials (lane, bundle, problem, replica, occasion, round, run, trial)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let (occasion, round) = match replica.occasion {
            Occasion::Round(round) => ("round", Some(round)),
            Occasion::Reign => ("reign", None),
            Occasion::Exhibition(_) => ("exhibition", None),
            Occasion::Practice(_) => ("practice", None),
        };
        self.write_lightly(|db| {
            let values = (
                Text(lane),
                Text(bundle),
                Text(problem),
                replica.label(),
                occasion,
                round,
                replica.run as u32,
                to_json(trial)?,
            );
            run(db, sql, values)
        })
    }

    pub fn latest_trial(
        &self,
        lane: &LaneName,
        bundle: &Digest,
        problem: &Digest,
    ) -> Result<Option<Trial>> {
        let sql = "SELECT trial FROM trials WHERE lane = ? AND bundle = ? AND problem = ? ORDER BY number DESC LIMIT 1";
        self.read(|db| {
            one(db, sql, (Text(lane), Text(bundle), Text(problem)), |row| json(row, "trial"))
        })
    }
}

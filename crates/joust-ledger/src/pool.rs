//! Each lane's problems.

use joust_core::{Digest, LaneName, ProblemId, Result};
use serde::Serialize;

use crate::{
    Ledger, blobs,
    columns::{Text, all, one, run, text},
};

pub struct NewProblem {
    pub id: ProblemId,
    pub title: String,
    pub fingerprint: Digest,
    pub weight: f64,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct PoolProblem {
    pub id: ProblemId,
    pub title: String,
    pub digest: Digest,
    pub weight: f64,
    /// Also if the same problem is held out under another id.
    pub held_out: bool,
    /// The first id with the same fingerprint, if that is another problem.
    pub same_as: Option<ProblemId>,
}

#[derive(Default, Serialize)]
pub struct Imported {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
}

impl Ledger {
    /// A problem that is held out stays so.
    pub fn import(
        &self,
        lane: &LaneName,
        problems: impl Iterator<Item = NewProblem>,
        held_out: bool,
    ) -> Result<Imported> {
        self.write(|db| {
            let mut imported = Imported::default();
            for NewProblem { id, title, fingerprint, weight, bytes } in problems {
                let digest = blobs::put(db, &bytes)?;
                let sql = "SELECT digest FROM problems WHERE lane = ? AND id = ?";
                *match one(db, sql, (Text(lane), Text(&id)), |row| text::<Digest>(row, "digest"))? {
                    None => &mut imported.added,
                    Some(old) if old == digest => &mut imported.unchanged,
                    Some(_) => &mut imported.updated,
                } += 1;
                run(
                    db,
                    "INSERT INTO problems VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
                        SET title = ?3, fingerprint = ?4, digest = ?5, weight = ?6, held_out = held_out OR ?7",
                    (Text(lane), Text(id), title, Text(fingerprint), Text(digest), weight, held_out),
                )?;
            }
            Ok(imported)
        })
    }

    /// Applies to each problem under all of its ids.
    pub fn set_held_out(&self, lane: &LaneName, ids: &[&ProblemId], held_out: bool) -> Result<()> {
        let sql = "UPDATE problems SET held_out = ?3 WHERE lane = ?1
            AND fingerprint = (SELECT fingerprint FROM problems WHERE lane = ?1 AND id = ?2)";
        self.write(|db| {
            ids.iter().try_for_each(|id| run(db, sql, (Text(lane), Text(id), held_out)))
        })
    }

    /// In order of id.
    pub fn pool(&self, lane: &LaneName) -> Result<Vec<PoolProblem>> {
        let sql = "SELECT id, title, digest, weight,
                (SELECT max(held_out) FROM problems INDEXED BY problems_by_fingerprint WHERE lane = p.lane AND fingerprint = p.fingerprint) AS held_out,
                (SELECT min(id) FROM problems WHERE lane = p.lane AND fingerprint = p.fingerprint AND id < p.id) AS same_as
            FROM problems p WHERE lane = ? ORDER BY id";
        self.read(|db| {
            all(db, sql, [Text(lane)], |row| {
                Ok(PoolProblem {
                    id: text(row, "id")?,
                    title: row.get("title")?,
                    digest: text(row, "digest")?,
                    weight: row.get("weight")?,
                    held_out: row.get("held_out")?,
                    same_as: text(row, "same_as")?,
                })
            })
        })
    }
}

//! Checks that the published king is the one that the signed record crowns.

use joust_core::lifecycle::King;
use joust_core::{Bundle, Error, LaneName, Result};
use joust_engine::arena::files;
use joust_record::{Chain, PublicKey};
use serde::Serialize;

use super::PublishedArena;

const MOST_KING_BYTES: u64 = 64 << 10;

pub struct VerifiedKing {
    pub king: King,
    pub bundle: Bundle,
    pub provenance: Provenance,
}

#[derive(Serialize)]
pub struct Provenance {
    pub public_key: PublicKey,
    /// Whether the user gave that key. Otherwise it comes from the arena's own files.
    pub pinned: bool,
    /// The rounds whose reports were checked in full: the one that crowned it, and the latest.
    pub rounds: Vec<u32>,
}

/// Why the king cannot be believed.
struct Unproven(String);

impl From<Error> for Unproven {
    fn from(error: Error) -> Self {
        Self(error.message)
    }
}

fn ensure(holds: bool, otherwise: impl Into<String>) -> Result<(), Unproven> {
    if holds { Ok(()) } else { Err(Unproven(otherwise.into())) }
}

impl PublishedArena {
    /// The inner error says why a king that is there does not hold.
    pub fn king(&self, lane: &LaneName, key: Option<PublicKey>) -> Result<Result<VerifiedKing>> {
        if !self.root.join("kings").join(lane.as_str()).is_dir() {
            return Err(Error::input(
                format!("{}: lane `{lane}` has no published king", self.origin),
                "its operator seats one with `joust king bootstrap`, and publishes kings/ and lanes/",
            ));
        }
        Ok(self.verify(lane, key).map_err(|Unproven(why)| {
            Error::input(
                format!("the king of lane `{lane}` does not verify: {}", self.shown(&why)),
                "get the arena again from its operator, with all of kings/, lanes/ and runs/",
            )
        }))
    }

    fn verify(&self, lane: &LaneName, key: Option<PublicKey>) -> Result<VerifiedKing, Unproven> {
        let chain = Chain::read(&self.root, lane)?.map_err(Unproven)?;
        let public_key = chain.public_key;
        ensure(
            key.is_none_or(|key| key == public_key),
            format!("the arena is signed by {public_key}, not by the key that you gave"),
        )?;
        let (king, bundle) = self.read_king(lane)?;
        ensure(
            bundle.is_named(&king.bundle),
            "its files are not the bundle that .king.json names",
        )?;

        let latest = chain.rounds.iter().rfind(|round| round.report.is_some()).map(|it| it.round);
        let mut rounds: Vec<_> = king.round.into_iter().chain(latest).collect();
        rounds.dedup();
        let mut signed = chain.king;
        for &round in &rounds {
            let left = self.king_after(round, lane, public_key)?;
            // Until a crown is won, the operator may seat another king.
            let is_seated = left.round.is_none() && king.round.is_none();
            ensure(
                is_seated
                    || (left.round, left.bundle, &left.author)
                        == (king.round, king.bundle, &king.author),
                format!("it is not the king that round {round} left"),
            )?;
            signed = signed.or(Some(left.bundle));
        }
        ensure(signed == Some(king.bundle), "it is not the bundle that the arena's key signed")?;
        let provenance = Provenance { public_key, pinned: key.is_some(), rounds };
        Ok(VerifiedKing { king, bundle, provenance })
    }

    fn read_king(&self, lane: &LaneName) -> Result<(King, Bundle), Unproven> {
        let folder = self.root.join("kings").join(lane.as_str());
        let king = self.json(&folder.join(".king.json"), MOST_KING_BYTES)?;
        let bundle = joust_screen::read(&folder)?
            .map_err(|findings| joust_screen::Finding::error(findings, &folder))?;
        Ok((king, bundle))
    }

    fn king_after(&self, round: u32, lane: &LaneName, key: PublicKey) -> Result<King, Unproven> {
        let verified =
            joust_record::verify(&files::report_path(&self.root, round), &self.root, Some(key))?;
        if let Some(failed) = verified.checks.iter().find(|check| !check.ok) {
            return Err(Unproven(format!("round {round}: {}", failed.detail)));
        }
        let report = verified.report.filter(|report| report.lane == *lane && report.round == round);
        report
            .and(verified.king)
            .ok_or_else(|| Unproven(format!("runs/{round} holds another round's report")))
    }
}

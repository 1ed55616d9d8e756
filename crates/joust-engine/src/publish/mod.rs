//! Writes `kings/`, `lanes/`, `runs/` and the leaderboard from the ledger.

mod leaderboard;
pub mod ownership;
pub mod problems;
pub(crate) mod trials;

use std::path::PathBuf;

use fs_err as fs;
use joust_core::lifecycle::Commitment;
use joust_core::standings::Standings;
use joust_core::{Digest, Error, File, Files, RelPath, Result, draw};
use joust_record::files::{lane_file, report_path};
use joust_record::{Chain, ChainRound, FORMAT};
use serde::Serialize;

use crate::arena::files::{COMMITMENTS, FALLEN, KING, STANDINGS};
use crate::arena::{Lane, files, secrets};

/// The king, and everything that changes with it.
pub fn king(lane: &Lane) -> Result<()> {
    chain(lane)?;
    problems::write(lane)?;
    let arena = &lane.arena;
    let _lock = lane.arena.lock_publishing()?;
    let state = lane.state()?;
    let king = state.crowned().map_err(|error| lane.about(error))?;
    let mut files = exact_files(lane, &king.bundle)?;
    files.insert(RelPath::known(KING), File::plain(files::json(king)));
    ownership::check_kings_folders(lane, &arena.ledger.bundle(&king.bundle)?)?;
    for folder in ownership::kings_folders(lane) {
        files::replace(&folder, &files)?;
    }

    // A contestant's own screen needs the fallen kings too.
    for fallen in state.reigns.iter().filter(|fallen| fallen.bundle != king.bundle) {
        let folder = lane_file(&arena.root, &lane.name, FALLEN).join(fallen.bundle.short());
        if !folder.exists() {
            files::replace(&folder, &exact_files(lane, &fallen.bundle)?)?;
        }
    }

    lane.conventions.publish(lane)?;
    let standings = |name| Ok((name, Standings::of(&arena.ledger.state(name)?)));
    let lanes = arena.config.lanes.keys().map(standings).collect::<Result<Vec<_>>>()?;
    for (name, standings) in lanes.iter().filter(|(name, _)| **name == lane.name) {
        files::write(&lane_file(&arena.root, name, STANDINGS), &files::json(standings))?;
    }
    if ownership::owns_leaderboard(arena) {
        files::write(
            &arena.root.join(leaderboard::FILE),
            leaderboard::markdown(&lanes).as_bytes(),
        )?;
    }
    Ok(())
}

/// A bundle's files, with a word to git to leave their line ends alone.
pub fn exact_files(lane: &Lane, bundle: &Digest) -> Result<Files> {
    let mut files = lane.ledger().bundle(bundle)?.files;
    files.insert(RelPath::known(".gitattributes"), File::plain("* -text\n"));
    Ok(files)
}

pub fn chain(lane: &Lane) -> Result<()> {
    lane.arena.require_ledger("publish its record")?;
    lane.arena.note_operated()?;
    let key = secrets::signing_key(lane)?;
    let _lock = lane.arena.lock_publishing()?;
    let mut rounds = Vec::new();
    for round in lane.ledger().rounds(&lane.name)? {
        let commitment = round.commitment;
        let lock = round.lock_link;
        rounds.push(ChainRound {
            round: round.number,
            commitment,
            lock,
            report: round.report_link,
        });
    }
    let next_commitment = draw::commitment(&secrets::draw_secret(lane, rounds.len())?);
    let chain = Chain {
        format: FORMAT,
        lane: lane.name.clone(),
        public_key: key.public(),
        king: lane.state()?.king().map(|king| king.bundle),
        next_commitment,
        rounds,
    };
    files::write(&Chain::path(&lane.arena.root, &lane.name), &key.sign(&chain).0)
}

/// A score is left out until its bundle is revealed.
pub fn commitments(lane: &Lane) -> Result<()> {
    #[derive(Serialize)]
    struct CommitmentsFile {
        format: u32,
        commitments: Vec<PublicCommitment>,
    }
    #[derive(Serialize)]
    struct PublicCommitment {
        #[serde(flatten)]
        commitment: Commitment,
        evaluated: bool,
    }
    let shown = |made: Commitment| PublicCommitment {
        evaluated: made.score.is_some(),
        commitment: Commitment { score: made.score.filter(|_| made.revealed.is_some()), ..made },
    };
    let key = secrets::signing_key(lane)?;
    let _lock = lane.arena.lock_publishing()?;
    let published = CommitmentsFile {
        format: FORMAT,
        commitments: lane.state()?.commitments.into_iter().map(shown).collect(),
    };
    files::write(&lane_file(&lane.arena.root, &lane.name, COMMITMENTS), &key.sign(&published).0)
}

pub fn report(lane: &Lane, round: u32, json: &[u8]) -> Result<PathBuf> {
    let path = report_path(&lane.arena.root, round);
    let _lock = lane.arena.lock_publishing()?;
    match fs::read(&path) {
        Ok(published) if published == json => {}
        Ok(_) => {
            return Err(Error::input(
                format!("{} is not the report that the ledger holds", path.display()),
                "move it away, then run `joust round` again to publish this one",
            ));
        }
        Err(_) => files::write(&path, json)?,
    }
    Ok(path)
}

/// A missing report would break the chain for every later one.
pub fn lost_reports(lane: &Lane) -> Result<()> {
    for round in lane.ledger().rounds(&lane.name)? {
        if let Some(json) =
            round.report.filter(|_| !report_path(&lane.arena.root, round.number).exists())
        {
            report(lane, round.number, &lane.data(&json)?.0)?;
        }
    }
    Ok(())
}

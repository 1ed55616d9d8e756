//! Writes `kings/`, `lanes/`, `runs/` and the leaderboard from the ledger. A reader sees each file,
//! and a king's folder, whole or as it was.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use fs_err as fs;
use joust_core::{
    Digest, Error, File, Files, RelPath, Result, draw, lifecycle::Commitment, standings::Standings,
};
pub use joust_record::files::{json, lane_file, report_path};
use joust_record::{Chain, Chained, FORMAT};
use joust_sandbox::tree;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::Serialize;

use crate::{Lane, leaderboard};

pub(crate) const DRAFT: &str = ".joust-draft";
pub const STANDINGS: &str = "standings.json";
pub const COMMITMENTS: &str = "commitments.json";
pub const FALLEN: &str = "fallen";
/// Hidden files are no part of a bundle, so the folder is still the king's bundle, hash and all.
pub(crate) const KING: &str = ".king.json";

/// The king, and everything that changes with it.
pub fn king(lane: &Lane) -> Result<()> {
    chain(lane)?;
    lane.publish_practice()?;
    let (arena, _lock) = (lane.arena, lane.arena.lock_publishing()?);
    let state = lane.state()?;
    let king = state.crowned().map_err(|error| lane.about(error))?;
    let mut files = exact_files(lane, &king.bundle)?;
    files.insert(RelPath::known(KING), File::plain(json(king)));
    lane.check_kings_folders(&arena.ledger.bundle(&king.bundle)?)?;
    for folder in lane.kings_folders() {
        replace(&folder, &files)?;
    }

    // A contestant's own screen needs the fallen kings too.
    for fallen in state.reigns.iter().filter(|fallen| fallen.bundle != king.bundle) {
        let folder = lane_file(&arena.root, lane.name, FALLEN).join(fallen.bundle.short());
        if !folder.exists() {
            replace(&folder, &exact_files(lane, &fallen.bundle)?)?;
        }
    }

    arena.mirrors.iter().try_for_each(|mirror| mirror.publish(lane))?;
    let standings = |name| Ok((name, Standings::of(&arena.ledger.state(name)?)));
    let lanes = arena.config.lanes.keys().map(standings).collect::<Result<Vec<_>>>()?;
    for (name, standings) in lanes.iter().filter(|(name, _)| *name == lane.name) {
        write(&lane_file(&arena.root, name, STANDINGS), &json(standings))?;
    }
    if arena.owns_leaderboard() {
        write(&arena.root.join(leaderboard::FILE), leaderboard::markdown(&lanes).as_bytes())?;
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
    let (key, _lock) = (lane.signing_key()?, lane.arena.lock_publishing()?);
    let mut rounds = Vec::new();
    for round in lane.ledger().rounds(lane.name)? {
        let (commitment, lock) = (round.commitment, round.lock_link);
        rounds.push(Chained { round: round.number, commitment, lock, report: round.report_link });
    }
    let next_commitment = draw::commitment(&lane.draw_secret(rounds.len())?);
    let chain = Chain {
        format: FORMAT,
        lane: lane.name.clone(),
        public_key: key.public(),
        king: lane.state()?.king().map(|king| king.bundle),
        next_commitment,
        rounds,
    };
    write(&Chain::path(&lane.arena.root, lane.name), &key.sign(&chain).0)
}

/// A score is left out until its bundle is revealed.
pub fn commitments(lane: &Lane) -> Result<()> {
    #[derive(Serialize)]
    struct Published {
        format: u32,
        commitments: Vec<Shown>,
    }
    #[derive(Serialize)]
    struct Shown {
        #[serde(flatten)]
        commitment: Commitment,
        evaluated: bool,
    }
    let shown = |made: Commitment| Shown {
        evaluated: made.score.is_some(),
        commitment: Commitment { score: made.score.filter(|_| made.revealed.is_some()), ..made },
    };
    let (key, _lock) = (lane.signing_key()?, lane.arena.lock_publishing()?);
    let published = Published {
        format: FORMAT,
        commitments: lane.state()?.commitments.into_iter().map(shown).collect(),
    };
    write(&lane_file(&lane.arena.root, lane.name, COMMITMENTS), &key.sign(&published).0)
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
        Err(_) => write(&path, json)?,
    }
    Ok(path)
}

/// A missing report would break the chain for every later one.
pub fn lost_reports(lane: &Lane) -> Result<()> {
    for round in lane.ledger().rounds(lane.name)? {
        if let Some(json) =
            round.report.filter(|_| !report_path(&lane.arena.root, round.number).exists())
        {
            report(lane, round.number, &lane.data(&json)?.0)?;
        }
    }
    Ok(())
}

/// What takes the place of `path` once it is whole.
fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}{DRAFT}", path.file_name().unwrap_or_default().display()))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = draft_of(path);
    path.parent().map(fs::create_dir_all).transpose()?;
    let write = || {
        let mut file = fs::File::create(&draft)?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&draft);
        Error::from(error).about(path.display())
    })
}

pub fn replace(target: &Path, files: &Files) -> Result<()> {
    let draft = draft_of(target);
    if draft.exists() {
        fs::remove_dir_all(&draft)?;
    }
    tree::write_all(&draft, files)?;
    files.keys().try_for_each(|path| fs::File::open(draft.join(path))?.sync_all())?;
    if target.exists() {
        renameat_with(CWD, &draft, CWD, target, RenameFlags::EXCHANGE).map_err(|error| {
            Error::machine(
                format!("cannot swap {} into place: {error}", target.display()),
                "keep the arena on a local disk",
            )
        })?;
        fs::remove_dir_all(draft)?;
    } else {
        fs::rename(draft, target)?;
    }
    Ok(fs::File::open(target.parent().unwrap_or(target))?.sync_all()?)
}

//! A whole arena in one file: a gzipped tar of its folder, with the ledger as it was at one moment.

use std::io::{BufReader, BufWriter};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use fs_err as fs;
use joust_core::{Error, Result, text};
use joust_ledger::Ledger;
use walkdir::WalkDir;

use crate::arena::files::DRAFT;
use crate::arena::secrets::SIGNING_KEY;
use crate::arena::{Arena, Config, PRIVATE};

const LEDGER: &str = ".joust/ledger.sqlite";

fn parent(path: &Path) -> Result<std::path::PathBuf> {
    let path = std::path::absolute(path)?;
    let parent = path.parent().unwrap_or(&path);
    fs::create_dir_all(parent).and_then(|()| fs::canonicalize(parent)).map_err(Error::from)
}

/// A round may be running. The file appears whole or not at all, and only its owner can read it.
pub fn write(arena: &Arena, file: &Path) -> Result<u64> {
    arena.require_ledger("be backed up")?;
    let folder = parent(file)?;
    if folder.starts_with(&arena.root) {
        let message = "a backup holds the arena's secrets, and its folder is published";
        return Err(Error::input(message, "name a file outside the arena"));
    }
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    let mut archive =
        tar::Builder::new(GzEncoder::new(BufWriter::new(&mut draft), Compression::fast()));
    archive.follow_symlinks(false);
    // The files go first, so that the ledger knows of all that they say.
    let publishing = arena.lock_publishing()?;
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_own = entry.depth() == 1 && [PRIVATE, ".git"].contains(&&*name);
        !is_own && !name.ends_with(DRAFT) && !arena.cache.eq(entry.path())
    };
    for entry in WalkDir::new(&arena.root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
    {
        let entry = entry.map_err(std::io::Error::from)?;
        let path = entry.path();
        let kind = entry.file_type();
        if kind.is_file() || kind.is_symlink() {
            let added =
                archive.append_path_with_name(path, path.strip_prefix(&arena.root).unwrap_or(path));
            added.map_err(|error| Error::from(error).about(path.display()))?;
        }
    }
    drop(publishing);
    let scratch = tempfile::tempdir_in(arena.root.join(PRIVATE))?;
    arena.ledger.copy_to(&scratch.path().join("ledger"))?;
    archive.append_path_with_name(scratch.path().join("ledger"), LEDGER)?;
    archive.into_inner()?.finish()?.into_inner().map_err(|failed| failed.into_error())?;
    draft.as_file().sync_all()?;
    fs::remove_file(scratch.path().join("ledger"))?;
    let written = read_ledger(draft.path(), &scratch.path().join("written"));
    let Some(written) = written?.filter(|ledger| ledger.is_sound().unwrap_or(false)) else {
        return Err(Error::machine(
            "the arena's ledger is damaged, so no backup is written",
            "restore the last good one with `joust restore`",
        ));
    };
    if file.metadata().is_ok_and(|there| there.len() > 0) {
        let earlier = read_ledger(file, &scratch.path().join("earlier"))?;
        check_replaces(&written, earlier).map_err(|error| error.about(file.display()))?;
    }
    Ok(draft
        .persist(file)
        .map_err(|failed| Error::from(failed.error).about(file.display()))?
        .metadata()?
        .len())
}

/// A backup's ledger, unpacked at `place`. `None` if the file is no whole backup.
fn read_ledger(file: &Path, place: &Path) -> Result<Option<Ledger>> {
    let mut archive = tar::Archive::new(GzDecoder::new(BufReader::new(fs::File::open(file)?)));
    let unpack = || {
        for entry in archive.entries()? {
            let mut entry = entry?;
            if entry.path()? == Path::new(LEDGER) {
                std::io::copy(&mut entry, &mut fs::File::create(place)?)?;
            }
        }
        // gzip's checksum is at the very end.
        std::io::copy(&mut archive.into_inner(), &mut std::io::sink())
    };
    match unpack() {
        Err(error) if error.kind() == std::io::ErrorKind::StorageFull => Err(error.into()),
        Ok(_) if place.exists() => Ok(Ledger::open(place).ok()),
        _ => Ok(None),
    }
}

/// Only an earlier backup of the same arena may be replaced.
fn check_replaces(new: &Ledger, earlier: Option<Ledger>) -> Result<()> {
    let refused = |why: &str| Error::input(format!("{why}, so it is kept"), "name another file");
    let earlier = earlier.ok_or_else(|| refused("it is not a whole backup of joust's"))?;
    let key = earlier.known_secret(SIGNING_KEY)?;
    let old = earlier.stamp()?;
    let now = new.stamp()?;
    if key.is_some() && key != new.known_secret(SIGNING_KEY)? {
        return Err(refused("it is the backup of another ledger"));
    }
    if old.events > now.events || old.pool > now.pool {
        return Err(refused("it holds more than this arena's ledger does"));
    }
    Ok(())
}

/// Makes `folder` the arena that was backed up, or leaves it as it was.
pub fn restore(file: &Path, folder: &Path) -> Result<()> {
    if folder.exists() && !folder.read_dir().is_ok_and(|mut inside| inside.next().is_none()) {
        let message = format!("{} is not an empty folder", folder.display());
        return Err(Error::input(message, "name a new one; nothing is ever overwritten"));
    }
    let fix = "give a whole file from `joust backup`";
    let packed = fs::File::open(file).map_err(|error| Error::missing(error.to_string(), fix))?;
    let damaged = |why: &str| Error::input(text::one_line(why, 300), fix).about(file.display());
    let scratch = tempfile::tempdir_in(parent(folder)?)?;
    let draft = scratch.path().join("arena");
    Arena::private(&draft)?;
    let mut archive = tar::Archive::new(GzDecoder::new(BufReader::new(packed)));
    // gzip's checksum is at the very end.
    let unpacked = archive
        .unpack(&draft)
        .and_then(|()| std::io::copy(&mut archive.into_inner(), &mut std::io::sink()));
    unpacked.map_err(|error| match error.kind() {
        std::io::ErrorKind::StorageFull => error.into(),
        _ => damaged("it is cut short, damaged, or no gzipped tar"),
    })?;
    if !draft.join(Config::FILE).is_file() || !draft.join(LEDGER).is_file() {
        return Err(damaged("it holds no arena"));
    }
    if !Ledger::open(&draft.join(LEDGER))?.is_sound()? {
        return Err(damaged("its ledger is damaged"));
    }
    Ok(fs::rename(draft, folder)?)
}

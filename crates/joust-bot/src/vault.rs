//! Keeps the ledger between runs on machines that keep nothing: compressed and encrypted, under a
//! ref of the arena's own repository.

use std::io::{Read, Seek, Write};
use std::sync::{Mutex, PoisonError};

use flate2::Compression;
use flate2::read::GzEncoder;
use flate2::write::GzDecoder;
use fs_err as fs;
use joust_core::{Digest, Error, Result};
use joust_engine::{Arena, random};
use joust_ledger::Ledger;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;

use crate::Remote;

pub const KEY: &str = "JOUST_VAULT_KEY";
const NAME: &str = "refs/joust/vault";
/// In `.joust`: the commit that this ledger descends from, and one that it may have pushed since.
const MARK: &str = "vault";
const SALT: &str = "salt";
/// GitHub takes no file over 100 MB.
const PART_BYTES: u64 = 32 << 20;

pub struct Vault {
    key: Digest,
    saving: Mutex<()>,
}

impl Vault {
    pub fn open() -> Result<Self> {
        let fix = "make one with `openssl rand -hex 32`, and keep it: nothing else opens the vault";
        let key = std::env::var(KEY).ok().and_then(|key| key.parse().ok());
        key.map(|key| Self { key, saving: Mutex::new(()) })
            .ok_or_else(|| Error::input(format!("{KEY} does not hold 64 hex digits"), fix))
    }

    /// Each save has a key of its own, so a part's number can be its nonce. The last part is marked,
    /// so that none can be dropped.
    fn cipher(
        &self,
        salt: &[u8],
        number: usize,
        is_last: bool,
    ) -> (LessSafeKey, Nonce, Aad<[u8; 1]>) {
        let key = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &self.key.0), salt);
        let key = UnboundKey::new(&CHACHA20_POLY1305, key.as_ref()).expect("it has 32 bytes");
        let mut nonce = [0; NONCE_LEN];
        nonce[4..].copy_from_slice(&(number as u64).to_be_bytes());
        (LessSafeKey::new(key), Nonce::assume_unique_for_key(nonce), Aad::from([is_last.into()]))
    }

    /// Gives an arena with no ledger the saved one. A ledger that is there must be the latest.
    pub fn restore(&self, remote: &Remote) -> Result<()> {
        let ledger = Arena::ledger_file(&remote.root)?;
        let mark = remote.private.join(MARK);
        let Some(saved) = remote.look(NAME)? else { return Ok(fs::write(mark, "")?) };
        if ledger.exists() {
            let fix = "move .joust away, and run this again to get the saved one";
            let is_latest = fs::read_to_string(&mark).unwrap_or_default().contains(&saved);
            return if is_latest {
                Ok(fs::write(mark, saved)?)
            } else {
                Err(Error::input("the vault holds a later ledger than this one", fix))
            };
        }
        let saved = remote.fetch(NAME)?;
        let closed = || {
            Error::input(
                "the vault does not open",
                format!("check that {KEY} is the key that it was saved with"),
            )
        };
        let read = |name: &str| {
            remote
                .output(
                    &["cat-file", "blob", &format!("{saved}:{name}")],
                    b"",
                    Some(2 * PART_BYTES),
                )?
                .ok_or_else(closed)
        };
        let salt = read(SALT)?;
        let parts = remote.blobs(&saved, "")?.map_or(0, |files| files.len() - 1);
        let mut unpacked = GzDecoder::new(tempfile::NamedTempFile::new_in(&remote.private)?);
        for number in 0..parts.max(1) {
            let mut part = read(&number.to_string())?;
            let (key, nonce, aad) = self.cipher(&salt, number, number + 1 == parts);
            unpacked.write_all(key.open_in_place(nonce, aad, &mut part).map_err(|_| closed())?)?;
        }
        fs::write(mark, &saved)?;
        unpacked.finish()?.persist(ledger).map(drop).map_err(|failed| failed.error.into())
    }

    pub(crate) fn save(&self, remote: &Remote, ledger: &Ledger) -> Result<()> {
        let _alone = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = tempfile::tempdir_in(&remote.private)?;
        let mut packed = tempfile::tempfile_in(&remote.private)?;
        ledger.copy_to(&folder.path().join("ledger"))?;
        let size = std::io::copy(
            &mut GzEncoder::new(fs::File::open(folder.path().join("ledger"))?, Compression::fast()),
            &mut packed,
        )?;
        packed.rewind()?;
        let listed = |name: &str, bytes: &[u8]| {
            Ok::<_, Error>(format!(
                "100644 blob {}\t{name}\n",
                remote.line(&["hash-object", "-w", "--stdin"], bytes)?
            ))
        };
        let salt = random()?.0;
        let parts = size.div_ceil(PART_BYTES) as usize;
        let mut tree = listed(SALT, &salt)?;
        for number in 0..parts {
            let mut part = Vec::new();
            let (key, nonce, aad) = self.cipher(&salt, number, number + 1 == parts);
            (&mut packed).take(PART_BYTES).read_to_end(&mut part)?;
            key.seal_in_place_append_tag(nonce, aad, &mut part).expect("a part is short enough");
            tree += &listed(&number.to_string(), &part)?;
        }
        let commit = remote.line(
            &["commit-tree", &remote.line(&["mktree"], tree.as_bytes())?],
            b"joust vault 1",
        )?;
        let mark = remote.private.join(MARK);
        let seen = remote.look(NAME)?;
        let own = fs::read_to_string(&mark)?;
        if seen.as_ref().is_some_and(|seen| !own.contains(seen)) {
            return Err(Error::machine(
                "another bot has saved the vault meanwhile",
                "move .joust away, and run only one bot",
            ));
        }
        fs::write(mark, format!("{} {commit}", seen.as_deref().unwrap_or_default()))?;
        remote.swap(NAME, seen.as_deref(), &commit)
    }
}

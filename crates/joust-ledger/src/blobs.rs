//! Content, named by its digest.

use joust_core::{Bundle, Digest, Error, File, Manifest, Result};
use rusqlite::Connection;

use crate::Ledger;
use crate::columns::{Text, one, run, to_json};

pub fn put(db: &Connection, bytes: &[u8]) -> rusqlite::Result<Digest> {
    let digest = Digest::of(bytes);
    run(db, "INSERT OR IGNORE INTO blobs VALUES (?, ?)", (Text(digest), bytes)).map(|()| digest)
}

/// The blob that the bundle's hash names is its manifest, with each file a blob too. If the bundle has
/// a packed form, it is that.
pub fn put_bundle(db: &Connection, bundle: &Bundle) -> rusqlite::Result<Digest> {
    if let Some(packed) = bundle.packed() {
        return put(db, &packed);
    }
    bundle.files.values().try_for_each(|file| put(db, file.bytes()).map(drop))?;
    put(db, to_json(&bundle.manifest())?.as_bytes())
}

impl Ledger {
    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        self.write(|db| put(db, bytes))
    }

    pub fn put_bundle(&self, bundle: &Bundle) -> Result<Digest> {
        self.write(|db| put_bundle(db, bundle))
    }

    pub fn blob(&self, digest: &Digest) -> Result<Vec<u8>> {
        let bytes: Option<Vec<u8>> = self.read(|db| {
            one(db, "SELECT bytes FROM blobs WHERE digest = ?", [Text(digest)], |row| row.get(0))
        })?;
        bytes.filter(|bytes| Digest::of(bytes) == *digest).ok_or_else(|| self.damaged(digest))
    }

    pub fn bundle(&self, digest: &Digest) -> Result<Bundle> {
        let blob = self.blob(digest)?;
        if let Some(bundle) = Bundle::unpack(&blob) {
            return Ok(bundle);
        }
        let manifest: Manifest = serde_json::from_slice(&blob).map_err(|_| self.damaged(digest))?;
        let files = manifest.0.into_iter().map(|(path, listed)| {
            Ok((
                path,
                File::Regular { bytes: self.blob(&listed.sha256)?, executable: listed.executable },
            ))
        });
        Ok(Bundle { files: files.collect::<Result<_>>()? })
    }

    /// All that another ledger needs to give the same bundle.
    pub fn bundle_blobs(&self, digest: &Digest) -> Result<Vec<Vec<u8>>> {
        let blob = self.blob(digest)?;
        let listed = serde_json::from_slice(&blob).map(|Manifest(files)| files).unwrap_or_default();
        listed.values().map(|file| self.blob(&file.sha256)).chain([Ok(blob)]).collect()
    }

    fn damaged(&self, digest: &Digest) -> Error {
        Error::machine(
            format!("{}: blob {digest} is missing or damaged", self.path.display()),
            "restore the ledger from a backup",
        )
    }
}

//! Sealed keys. One belongs to an open entry, and never to a stored bundle, so no king has one.

use joust_core::{
    Author, Bundle, Check, Digest, Files, Finding, RelPath, Result, lifecycle::State,
};
use serde::{Deserialize, Serialize};

use crate::Lane;

/// The sealed key, and any file that it is bound to but the bundle's hash leaves out.
#[derive(Serialize, Deserialize)]
struct Sealed {
    author: Author,
    bundle: Digest,
    files: Files,
}

impl Lane<'_> {
    /// A bundle as an entry of this lane has it.
    pub fn as_entered(&self, bundle: &Bundle) -> Bundle {
        if self.config().room.is_some() { bundle.without_sealed_key() } else { bundle.clone() }
    }

    /// What a commitment to it holds. Its author may have committed before sealing.
    pub(crate) fn commitment_to(&self, bundle: &Bundle, author: &Author, state: &State) -> Digest {
        let unsealed = self.as_entered(bundle).commitment();
        let is_meant = state.open_commitment(author).is_some_and(|made| made.sha256 == unsealed);
        if is_meant { unsealed } else { bundle.commitment() }
    }

    pub(crate) fn contestants_pay(&self) -> bool {
        self.config().room.as_ref().is_some_and(|room| room.sealed_keys)
    }

    pub(crate) fn check_seal(
        &self,
        bundle: &Bundle,
        author: Option<&Author>,
        state: &State,
    ) -> Option<Finding> {
        let hash = self.contestants_pay().then(|| bundle.without_sealed_key().hash())?;
        let mut open = state.entries.iter().filter(|listed| listed.status.is_open());
        let fix = "run `joust seal FOLDER` after your last edit, and enter that folder";
        let found = match bundle.is_well_sealed() {
            None => Check::SealedKey
                .finds("it is missing, and here contestants pay for their own model calls", fix),
            Some(false) => Check::SealedKey.finds("it is not a sealed key", fix),
            // A round runs a bundle once, so one key would pay, and fail, for both.
            Some(true) => open
                .find(|it| {
                    it.entry.bundle == hash && author.is_some_and(|own| !own.is(&it.entry.author))
                })
                .map(|it| {
                    Check::SealedKey.finds(
                        format!("{} has the same files", it.entry.entry),
                        "enter an agent of your own",
                    )
                })?,
        };
        Some(found.in_file(&RelPath::known(Bundle::SEALED_KEY)))
    }

    fn key_note(&self, author: &Author, bundle: &Digest) -> String {
        format!("sealed {} {} {bundle}", self.name, author.key())
    }

    /// Before the entry is made, so that no kill leaves it without its key.
    pub(crate) fn keep_sealed_key(&self, author: &Author, given: &Bundle) -> Result<()> {
        if !self.contestants_pay() || given.is_well_sealed() != Some(true) {
            return Ok(());
        }
        let (kept, mut files) = (given.without_sealed_key(), given.files.clone());
        files.retain(|path, _| !kept.files.contains_key(path));
        let sealed = Sealed { author: author.clone(), bundle: kept.hash(), files };
        self.ledger().set_note(&self.key_note(author, &sealed.bundle), &sealed)
    }

    pub(crate) fn sealed_files(&self, author: &Author, bundle: &Digest) -> Result<Files> {
        let sealed = self.ledger().note::<Sealed>(&self.key_note(author, bundle))?;
        Ok(sealed.map(|sealed| sealed.files).unwrap_or_default())
    }

    /// Those of entries that are crowned, or otherwise closed. Entering takes the same lock.
    pub(crate) fn drop_sealed_keys(&self) -> Result<()> {
        let _lock = self.arena.lock_publishing()?;
        let kept = self.ledger().notes::<Sealed>(&format!("sealed {} *", self.name))?;
        if kept.is_empty() {
            return Ok(());
        }
        let state = self.state()?;
        // An entry that leaves during its round still has trials to finish.
        if state.open_round.is_some() {
            return Ok(());
        }
        for Sealed { author, bundle, .. } in kept {
            if state.open_entry(&author).is_none_or(|open| open.entry.bundle != bundle) {
                self.ledger().drop_note(&self.key_note(&author, &bundle))?;
            }
        }
        Ok(())
    }
}

//! Nonces that have been used: an empty file for each, so that a restart forgets none.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use fs_err as fs;

use crate::signing::{LIFETIME_SECONDS, SKEW_SECONDS};

/// Twice as long as any request stays acceptable.
const KEPT: Duration = Duration::from_secs(2 * (LIFETIME_SECONDS + 2 * SKEW_SECONDS) as u64);
const SWEEP_SECONDS: i64 = 300;

pub struct Nonces {
    folder: PathBuf,
    swept: AtomicI64,
}

impl Nonces {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder).map(|()| Self { folder, swept: AtomicI64::new(0) })
    }

    /// Whether it was unused. It is on disk before this returns.
    pub fn take(&self, nonce: &[u8]) -> io::Result<bool> {
        let period = crate::now() / SWEEP_SECONDS;
        if self.swept.swap(period, Ordering::Relaxed) != period {
            self.sweep()?;
        }
        match fs::File::create_new(self.folder.join(hex::encode(nonce))) {
            Ok(_) => fs::File::open(&self.folder)?.sync_all().map(|()| true),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn sweep(&self) -> io::Result<()> {
        for file in fs::read_dir(&self.folder)? {
            let file = file?;
            if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT) {
                fs::remove_file(file.path())?;
            }
        }
        Ok(())
    }
}

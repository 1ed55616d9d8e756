//! Content that travels with a message: inline while it is small, and else by the object store.

use std::time::Duration;

use joust_core::{Digest, Result};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::connect::Link;
use crate::wire::BlobLocation;

const MOST_INLINE_BYTES: usize = 64 << 10;
/// As hex, well under NATS's 1 MiB.
const MOST_INLINE_IN_ALL: usize = 256 << 10;
const MOST_BYTES: usize = 512 << 20;

impl Link {
    /// `again` stores it even if the store says that it has it.
    pub async fn carry(&self, blobs: &[Vec<u8>], again: bool) -> Result<Vec<BlobLocation>> {
        let mut carried = Vec::new();
        let mut room = MOST_INLINE_IN_ALL;
        for blob in blobs {
            if blob.len() <= MOST_INLINE_BYTES.min(room) {
                room -= blob.len();
                carried.push(BlobLocation::Inline(blob.clone()));
                continue;
            }
            let digest = Digest::of(blob);
            let name = digest.to_string();
            if again || self.objects.info(&name).await.is_err() {
                self.objects
                    .put(&*name, &mut &blob[..])
                    .await
                    .map_err(|error| self.failed(error))?;
            }
            carried.push(BlobLocation::Stored(digest));
        }
        Ok(carried)
    }

    pub async fn fetch(&self, digest: &Digest) -> Result<Vec<u8>> {
        let lost = |why: &dyn std::fmt::Display| {
            self.failed(format_args!("object {}: {why}", digest.short()))
        };
        let object = self.objects.get(digest.to_string()).await.map_err(|error| lost(&error))?;
        // A read whose chunks are gone would wait for ever.
        let patience = Duration::from_secs(
            self.settings.ack_seconds.min(10) + (object.info().size.min(MOST_BYTES) >> 19) as u64,
        );
        let mut bytes = Vec::new();
        let read = timeout(patience, object.take(MOST_BYTES as u64).read_to_end(&mut bytes)).await;
        read.map_err(|error| lost(&error))?.map_err(|error| lost(&error))?;
        if Digest::of(&bytes) == *digest { Ok(bytes) } else { Err(lost(&"it is damaged")) }
    }
}

//! Replies that are ready to send, kept for as long as their snapshot holds.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::reply::Reply;

const MOST_BYTES: usize = 16 << 20;
/// Below this, compressing saves less than a packet.
const WORTH_COMPRESSING: usize = 1024;

pub struct CachedReply {
    pub status: u16,
    pub kind: &'static str,
    pub headers: Vec<(&'static str, String)>,
    /// Weak, since it stands for both encodings.
    pub etag: String,
    pub body: Bytes,
    pub is_gzip: bool,
}

impl CachedReply {
    pub fn new(Reply { status, kind, body, headers }: Reply, takes_gzip: bool) -> Self {
        let etag = format!("W/\"{:032x}\"", xxhash_rust::xxh3::xxh3_128(&body));
        // Once for each reply that is kept. A compression layer would do it for every request.
        let is_gzip = takes_gzip && body.len() >= WORTH_COMPRESSING;
        let compressed = is_gzip.then(|| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder
                .write_all(&body)
                .and_then(|()| encoder.finish())
                .expect("memory takes any write")
        });
        Self {
            status,
            kind,
            headers,
            etag,
            body: compressed.unwrap_or(body).into_boxed_slice().into(),
            is_gzip,
        }
    }
}

/// A target, and whether its reader takes gzip.
pub type Key = (String, bool);

/// Only what any onlooker may see goes in.
#[derive(Default)]
pub struct Cache(Mutex<(HashMap<Key, Arc<CachedReply>>, usize)>);

impl Cache {
    fn lock(&self) -> MutexGuard<'_, (HashMap<Key, Arc<CachedReply>>, usize)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: &Key) -> Option<Arc<CachedReply>> {
        self.lock().0.get(key).cloned()
    }

    /// When it is full it starts afresh, which costs each page one more rendering.
    pub fn keep(&self, key: Key, ready: Arc<CachedReply>) {
        let mut kept = self.lock();
        let size = key.0.len() + ready.body.len() + 256;
        if kept.1 + size > MOST_BYTES {
            *kept = Default::default();
        }
        kept.1 += size;
        kept.0.insert(key, ready);
    }
}

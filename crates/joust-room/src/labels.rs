//! The names and hashed texts on which a room, its callers and those who seal keys must agree.

use joust_core::{Bundle, Digest};

pub struct Labels {
    /// The header that holds a request's signature.
    pub signature_header: &'static str,
    /// From which the guest derives the sealing key.
    pub key_path: &'static str,
    /// Hashed before a bundle's files.
    pub binding: &'static str,
    /// Hashed before the public key, in its quote.
    pub public_key: &'static str,
}

impl Labels {
    /// Names every file of a bundle but its sealed key.
    pub fn binding(&self, bundle: &Bundle) -> Digest {
        let mut files = Vec::from_iter(
            bundle.files.iter().filter(|(path, _)| path.as_str() != Bundle::SEALED_KEY),
        );
        files.sort_by(|(a, _), (b, _)| a.as_str().split('/').cmp(b.as_str().split('/')));
        let mut bytes = self.binding.as_bytes().to_vec();
        for (path, file) in files {
            bytes.extend((path.as_str().len() as u32).to_be_bytes());
            bytes.extend(path.as_str().bytes());
            bytes.extend((file.bytes().len() as u64).to_be_bytes());
            bytes.extend(file.bytes());
        }
        Digest::of(bytes)
    }

    pub fn pubkey_report_data(&self, key: &[u8]) -> Digest {
        Digest::of([self.public_key.as_bytes(), key].concat())
    }
}

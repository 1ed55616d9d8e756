//! A quote that a software key signs. It shows that a reply is whole, and nothing of where it ran.

use joust_core::Digest;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

use super::Quote;

/// No TDX quote begins so. The report data, the public key and the signature follow.
const MARK: &[u8] = b"joust-unattested-v1";

pub fn quote(key: &Ed25519KeyPair, report_data: &Digest) -> Quote {
    let signed = [MARK, &report_data.0, &[0; 32]].concat();
    let quote = [&signed, key.public_key().as_ref(), key.sign(&signed).as_ref()].concat();
    Quote { quote, event_log: "[]".to_owned() }
}

/// `None` if the quote is not of this kind.
pub fn report_data(Quote { quote, .. }: &Quote) -> Option<Result<[u8; 64], &'static str>> {
    let read = |rest: &[u8]| {
        let (data, rest) = rest.split_first_chunk::<64>()?;
        let (key, signature) = rest.split_at_checked(32)?;
        let signed = &quote[..MARK.len() + data.len()];
        UnparsedPublicKey::new(&ED25519, key).verify(signed, signature).ok().map(|()| *data)
    };
    Some(read(quote.strip_prefix(MARK)?).ok_or("the development quote's signature does not hold"))
}

impl Quote {
    pub fn is_unattested(&self) -> bool {
        self.quote.starts_with(MARK)
    }
}

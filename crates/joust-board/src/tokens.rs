//! The tokens of the operator and of authors. The ledger keeps only their digests.

use joust_core::{Digest, Result};
use joust_ledger::Ledger;
pub use joust_ledger::board::Holder;

/// It takes the place of the holder's earlier one.
pub fn issue(ledger: &Ledger, holder: &Holder) -> Result<String> {
    let token = format!("joust_{}", joust_engine::random()?);
    ledger.add_token(holder, &Digest::of(&token)).map(|()| token)
}

pub(crate) fn holder(ledger: &Ledger, token: &str) -> Result<Option<Holder>> {
    ledger.token_holder(&Digest::of(token.trim()))
}

//! Which rooms a lane believes.

use joust_core::Digest;
use serde::{Deserialize, Serialize};

use super::{Boot, Claims, Collateral, KeyProvider, OsImage, Quote, development};

/// `Revoked` is left out: no lane may take it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TcbStatus {
    UpToDate,
    SWHardeningNeeded,
    ConfigurationNeeded,
    ConfigurationAndSWHardeningNeeded,
    OutOfDate,
    OutOfDateConfigurationNeeded,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub os_images: Vec<OsImage>,
    pub compose_hashes: Vec<Digest>,
    pub key_provider: Option<KeyProvider>,
    pub tcb_statuses: Vec<TcbStatus>,
    pub allow_unattested: bool,
}

impl Policy {
    /// Checks 1 to 5, as of `at`. Says whether hardware attests the quote.
    pub fn check(
        &self,
        quote: &Quote,
        (collateral, at): (Option<&Collateral>, i64),
        report_data: &Digest,
    ) -> Result<bool, String> {
        let (quoted, is_attested) = match development::report_data(quote) {
            Some(quoted) if self.allow_unattested => (quoted?, false),
            Some(_) => {
                return Err("the room is unattested, and `room.allow_unattested` is off".to_owned());
            }
            None => {
                let collateral = collateral.ok_or("the lane has no `room.collateral`")?;
                let (claims, status) = quote.verify(collateral, at)?;
                self.admits(&claims, &status, &quote.event_log)?;
                (claims.report_data, true)
            }
        };
        check_report_data(&quoted, report_data).map(|()| is_attested).map_err(str::to_owned)
    }

    /// Checks 2 to 4.
    pub fn admits(&self, claims: &Claims, status: &str, event_log: &str) -> Result<(), String> {
        if !self.tcb_statuses.iter().any(|allowed| format!("{allowed:?}") == status) {
            return Err(format!("its TCB status, {status}, is not in `room.tcb_statuses`"));
        }
        if !self.os_images.contains(&claims.os_image) {
            return Err("its OS image is not in `room.os_images`".to_owned());
        }
        let Boot { compose_hash, key_provider } = Boot::of(event_log, &claims.rtmr3)?;
        let hash = compose_hash.or(claims.compose_hash()).ok_or("it shows no compose hash")?;
        if claims.compose_hash().is_some_and(|quoted| quoted != hash) {
            return Err("its quote and its event log show different compose hashes".to_owned());
        }
        if !self.compose_hashes.contains(&hash) {
            return Err(format!("its compose hash, {hash}, is not in `room.compose_hashes`"));
        }
        match key_provider.is_some() && key_provider == self.key_provider {
            true => Ok(()),
            false => Err("its key provider is not `room.key_provider`".to_owned()),
        }
    }
}

/// Check 5.
fn check_report_data(quoted: &[u8; 64], due: &Digest) -> Result<(), &'static str> {
    match quoted[..] == [due.0, [0; 32]].concat() {
        true => Ok(()),
        false => Err("the quote is of something else: its report data is not this request's"),
    }
}

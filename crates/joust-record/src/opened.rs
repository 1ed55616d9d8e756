//! Reads a signed file.

use std::path::Path;

use fs_err as fs;
use joust_core::{Digest, Error, Result, capped, text};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::finding::Finding;
use crate::{PublicKey, REPORT_FORMAT, Report, signature};

const MOST_BYTES: u64 = 512 << 20;

pub struct OpenedDocument<T> {
    pub document: T,
    pub fingerprint: Digest,
    /// `None` if the signature does not hold.
    pub signer: Option<PublicKey>,
}

/// An error is a file that is no JSON document at all. A finding is one that is not a `T`.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Finding<OpenedDocument<T>>> {
    let fix = "give the path of a `runs/<round>/report.json`";
    let file = fs::File::open(path).map_err(|error| Error::missing(error.to_string(), fix))?;
    let unfit = |why: String| Error::input(why, fix).about(path.display());
    let bytes = capped::read(&file, file.metadata()?.len(), MOST_BYTES, fix)
        .map_err(|error| unfit(error.message))?;
    let parsed =
        serde_json::from_str::<Value>(text::utf8(&bytes).map_err(|error| unfit(error.message))?);
    let mut value = match parsed {
        Ok(value) => value,
        Err(error) => return Ok(Err(format!("{} is not valid JSON: {error}", path.display()))),
    };
    let (fingerprint, signer) = signature::open(&mut value);
    if signer.is_some() && value["format"].as_u64() > Some(REPORT_FORMAT.into()) {
        return Err(
            Error::input("its format is from a later joust", "upgrade joust").about(path.display())
        );
    }
    let document = serde_path_to_error::deserialize(value);
    let damaged = |error| format!("{} is not as joust writes it: {error}", path.display());
    Ok(document.map(|document| OpenedDocument { document, fingerprint, signer }).map_err(damaged))
}

/// Whether or not it holds.
pub fn read_report(path: &Path) -> Result<Report> {
    let opened = read(path)?.map_err(|why| Error::input(why, "see `joust verify`"))?;
    Ok(opened.document)
}

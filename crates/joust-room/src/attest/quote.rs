//! An Intel TDX quote, and the collateral that ties it to Intel's root.

use std::path::Path;

use dcap_qvl::QuoteCollateralV3;
use dcap_qvl::quote::Report;
use fs_err as fs;
use joust_core::{Digest, Error, Result, capped, text};
use serde::{Deserialize, Serialize};

/// Real ones have about 5 KB.
const MOST_QUOTE_BYTES: usize = 64 << 10;
const MOST_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Quote {
    #[serde(with = "hex")]
    pub quote: Vec<u8>,
    /// A JSON list.
    #[serde(default)]
    pub event_log: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Collateral(QuoteCollateralV3);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Register(#[serde(with = "hex")] pub [u8; 48]);

/// The firmware, the machine's shape, the kernel, and its command line with the root file system.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OsImage {
    pub mrtd: Register,
    pub rtmr0: Register,
    pub rtmr1: Register,
    pub rtmr2: Register,
}

/// What a quote says, whether or not it is to be believed.
#[derive(Clone, Serialize)]
pub struct Claims {
    pub os_image: OsImage,
    pub rtmr3: Register,
    pub mr_config_id: Register,
    #[serde(with = "hex")]
    pub report_data: [u8; 64],
}

fn read(path: &Path, fix: &str) -> Result<Vec<u8>> {
    let file = fs::File::open(path).map_err(|error| Error::missing(error.to_string(), fix))?;
    capped::read(file, 0, MOST_FILE_BYTES, fix)
        .map_err(|error| Error::input(error.message, fix).about(path.display()))
}

impl Collateral {
    pub fn read(path: &Path) -> Result<Self> {
        let fix = "give Intel's collateral for the room's platform, as dcap-qvl writes it in JSON";
        let parse = |json: &str| {
            serde_json::from_str(json)
                .map_err(|error| Error::input(text::one_line(&error.to_string(), 200), fix))
        };
        text::utf8(&read(path, fix)?).and_then(parse).map_err(|error| error.about(path.display()))
    }
}

impl Quote {
    /// From its bytes, their hex, or a reply that has it in JSON.
    pub fn read(path: &Path) -> Result<Self> {
        let fix = "give a quote's bytes, their hex, or a room's reply to /pubkey";
        let bytes = read(path, fix)?;
        let bare = |quote| Ok(Self { quote, event_log: String::new() });
        // A quote's first bytes hold zeros.
        match text::utf8(&bytes).ok().filter(|text| !text.contains('\0')).map(str::trim) {
            Some(json) if json.starts_with('{') => serde_json::from_str(json).map_err(|error| {
                Error::input(text::one_line(&error.to_string(), 200), fix).about(path.display())
            }),
            Some(digits) => {
                let digits: String = digits.split_whitespace().collect();
                let decoded =
                    hex::decode(digits.trim_start_matches("0x")).ok().filter(|it| !it.is_empty());
                let neither =
                    || Error::input("it is empty, or is text but neither hex nor JSON", fix);
                bare(decoded.ok_or_else(|| neither().about(path.display()))?)
            }
            None => bare(bytes),
        }
    }

    fn bytes(&self) -> Result<&[u8], String> {
        let is_small = self.quote.len() <= MOST_QUOTE_BYTES;
        is_small.then_some(&*self.quote).ok_or_else(|| "the quote is too large".to_owned())
    }

    pub fn claims(&self) -> Result<Claims, String> {
        let parsed = dcap_qvl::quote::Quote::parse(self.bytes()?);
        Claims::of(&parsed.map_err(|_| "the quote is cut short or malformed")?.report)
    }

    /// Check 1. Gives the TCB status too.
    pub fn verify(&self, collateral: &Collateral, at: i64) -> Result<(Claims, String), String> {
        self.claims()?;
        let verified =
            dcap_qvl::verify::ring::verify(self.bytes()?, &collateral.0, at.max(0) as u64)
                .map_err(|error| {
                    format!(
                        "the quote does not verify: {}",
                        text::one_line(&format!("{error:#}"), 200)
                    )
                })?;
        Ok((Claims::of(&verified.report)?, verified.status))
    }
}

impl Claims {
    fn of(report: &Report) -> Result<Self, String> {
        let report = report.as_td10().ok_or("the quote is not from a TDX machine")?;
        let [mrtd, rtmr0, rtmr1, rtmr2] =
            [report.mr_td, report.rt_mr0, report.rt_mr1, report.rt_mr2].map(Register);
        Ok(Self {
            os_image: OsImage { mrtd, rtmr0, rtmr1, rtmr2 },
            rtmr3: Register(report.rt_mr3),
            mr_config_id: Register(report.mr_config_id),
            report_data: report.report_data,
        })
    }

    /// Under any tag but 1, the field holds another hash or none.
    pub fn compose_hash(&self) -> Option<Digest> {
        let [tag, rest @ ..] = &self.mr_config_id.0;
        rest.first_chunk().filter(|_| *tag == 1).copied().map(Digest)
    }
}

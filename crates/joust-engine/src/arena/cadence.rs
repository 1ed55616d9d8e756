//! When a lane's rounds are due.

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::Offset;
use joust_core::{Result, text};
use serde::Deserialize;

/// A cron line, in UTC.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Cadence {
    pub line: String,
    cron: Cron,
}

impl Default for Cadence {
    /// Mondays, as the week turns.
    fn default() -> Self {
        "0 0 * * 1".to_owned().try_into().expect("it is valid")
    }
}

impl TryFrom<String> for Cadence {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        let wrong = |why: String| {
            format!(
                "{}; write minute, hour, day, month and weekday, as \"0 0 * * 1\"",
                text::one_line(&why, 200)
            )
        };
        let line = Vec::from_iter(line.split_whitespace()).join(" ");
        let cadence =
            Self { cron: line.parse::<Cron>().map_err(|error| wrong(error.to_string()))?, line };
        cadence
            .after(Timestamp::now())
            .map(|_| cadence.clone())
            .ok_or_else(|| wrong("that time never comes".to_owned()))
    }
}

impl Cadence {
    pub(crate) fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole = Timestamp::from_second(time.as_second()).ok()?;
        Offset::UTC
            .to_timestamp(
                self.cron.find_next_occurrence(&Offset::UTC.to_datetime(whole), false).ok()?,
            )
            .ok()
    }
}

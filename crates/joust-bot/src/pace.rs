//! Keeps writes within the forge's limits. GitHub allows 80 a minute and 500 an hour.

use jiff::Timestamp;
use joust_core::Result;
use joust_forge::Kind;

use crate::Bot;

const NOTE: &str = "writes";
/// Made without a pause, so that one verdict is not kept waiting.
const BURST: usize = 10;

impl Bot<'_> {
    /// For each minute, and for each hour. `None` if there is no limit.
    fn write_limits(&self) -> Option<[usize; 2]> {
        let chosen = [self.settings.writes_per_minute, self.settings.writes_per_hour];
        let usual =
            if self.arena_repo().kind() == Kind::Github { [60, 450] } else { [usize::MAX; 2] };
        Some([0, 1].map(|which| chosen[which].unwrap_or(usual[which])))
            .filter(|limits| *limits != [usize::MAX; 2])
    }

    /// In milliseconds. The ledger keeps them, since each `--once` is another process.
    fn hours_writes(&self) -> Result<Vec<i64>> {
        let mut times: Vec<i64> = self.ledger().note(NOTE)?.unwrap_or_default();
        times.retain(|&time| Timestamp::now().as_millisecond() - time < 3_600_000);
        Ok(times)
    }

    /// What does not fit in this hour waits for a later pass.
    pub(crate) fn may_write(&self, count: usize) -> Result<bool> {
        self.write_limits()
            .map_or(Ok(true), |[_, per_hour]| Ok(self.hours_writes()?.len() + count <= per_hour))
    }

    pub(crate) fn pace(&self) -> Result<()> {
        let Some([per_minute, _]) = self.write_limits() else { return Ok(()) };
        let mut times = self.hours_writes()?;
        if let Some(earlier) = times.len().checked_sub(BURST).map(|place| times[place]) {
            let wait =
                earlier + (BURST * 60_000 / per_minute) as i64 - Timestamp::now().as_millisecond();
            std::thread::sleep(std::time::Duration::from_millis(wait.clamp(0, 600_000) as u64));
        }
        times.push(Timestamp::now().as_millisecond());
        self.ledger().set_note(NOTE, &times)
    }
}

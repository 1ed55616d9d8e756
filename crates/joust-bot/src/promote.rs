//! Merges a winner: exactly the commit that was scored, and nothing but its bundle.

use std::time::Duration;

use joust_core::Result;
use joust_core::lifecycle::Entry;
use joust_engine::Lane;
use joust_engine::arena::bundles;
use joust_forge::arena_repo::MergeResult;

use crate::bot::Pass;
use crate::comment::quoted;
use crate::intake::Reading;
use crate::needs;
use crate::tracked::TrackedPull;

/// A forge refuses with 405 while it works out whether it can merge, as it does a real conflict.
const TRIES: u32 = 5;

impl Pass<'_> {
    /// Gives the reason to hold it instead. An entry that came by no pull request needs no merge.
    pub fn promote(&mut self, lane: &Lane, winner: &Entry) -> Result<Option<String>> {
        let Some(mut tracked) =
            self.pulls.values().find(|it| it.entry() == Some((&lane.name, &winner.entry))).cloned()
        else {
            return Ok(None);
        };
        let bot = self.bot;
        let number = tracked.pull.number;
        let mut tried = 0;
        let mut refusal = None;
        loop {
            let Some(now) = bot.arena_repo().pull(number)? else {
                return Ok(Some("its pull request is gone".to_owned()));
            };
            if now.merged_at.is_some() && now.head.sha == tracked.head {
                tracked.pull = now;
                return self.keep(tracked).map(|()| None);
            }
            if now.head.sha != tracked.head
                || now.base.name != self.branch
                || now.draft
                || !now.is_open()
            {
                return Ok(Some("its pull request changed after it was scored".to_owned()));
            }
            if refusal.is_some() {
                needs::check_merge_method(bot.arena_repo())?;
                return Ok(refusal);
            }
            if let Some(why) = self.why_not_as_scored(lane, &tracked, winner)? {
                return Ok(Some(why.to_owned()));
            }
            bot.save(true)?;
            let title = format!("Crown {} in lane {} (#{number})", winner.entry, lane.name);
            let merge =
                || bot.pace().and_then(|()| bot.arena_repo().merge(number, &tracked.head, &title));
            tried += 1;
            match bot.act("merge", Some(number), &tracked.head, merge)? {
                Some(MergeResult::Refused(why)) if why.starts_with("405") && tried < TRIES => {
                    std::thread::sleep(Duration::from_millis(250 << tried))
                }
                // It is looked at once more, in case it was merged all the same.
                Some(MergeResult::Refused(why)) => {
                    refusal = Some(format!("the forge refused the merge: {}", quoted(&why)))
                }
                Some(MergeResult::Done) | None => {
                    tracked.pull.mark_closed();
                    tracked.pull.merged_at = Some(jiff::Timestamp::now());
                    return self.keep(tracked).map(|()| None);
                }
            }
        }
    }

    /// Tries the merge here. A branch can be shaped so that merging it changes more than its diff shows.
    fn why_not_as_scored(
        &mut self,
        lane: &Lane,
        tracked: &TrackedPull,
        winner: &Entry,
    ) -> Result<Option<&'static str>> {
        self.base = None;
        let base = self.base()?;
        let remote = &self.bot.remote;
        if !remote.has(&tracked.head) {
            remote.fetch(&format!("refs/pull/{}/head", tracked.pull.number))?;
        }
        let Some(merged) =
            remote.output(&["merge-tree", "--write-tree", &base, &tracked.head], b"", None)?
        else {
            needs::check_git()?;
            return Ok(Some("it conflicts with the default branch"));
        };
        let tree = String::from_utf8_lossy(&merged).trim().to_owned();
        let reading = Reading::of(self.bot, &[&base, &tree], &tree)?
            .filter(|reading| reading.findings.is_empty());
        let gathered = reading.map(|reading| reading.gathered()).transpose()?.flatten();
        let is_scored = match gathered.filter(|gathered| gathered.findings.is_empty()) {
            Some(gathered) => bundles::is_entered_as(lane, &gathered.bundle, &winner.bundle)?,
            None => false,
        };
        Ok((!is_scored).then_some("merging it would not add just the bundle that was scored"))
    }
}

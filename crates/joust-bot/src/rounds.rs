//! When a round is due, what comes before it, and the bot's part in it.

use std::collections::HashSet;

use jiff::Timestamp;
use joust_core::lifecycle::Entry;
use joust_core::{Result, text};
use joust_engine::round::{Options, RoundHooks, retire, timetable};
use joust_engine::trial::SaveLedger;
use joust_engine::upkeep::exposure;
use joust_engine::{Lane, Runner, round};
use joust_record::Lock;

use crate::Bot;

struct Round<'a> {
    bot: &'a Bot<'a>,
    lane: &'a Lane,
}

fn wanted(lane: &Lane) -> String {
    format!("wanted {}", lane.name)
}

impl Bot<'_> {
    /// Out of its schedule.
    pub(crate) fn want_round(&self, lane: &Lane) -> Result<()> {
        self.ledger().set_note(&wanted(lane), &true)
    }

    fn satisfy(&self, lane: &Lane) -> Result<()> {
        timetable::keep(lane).and_then(|()| self.ledger().drop_note(&wanted(lane)))
    }

    /// A time that comes with nobody waiting is passed over.
    pub(crate) fn is_due(&self, lane: &Lane, is_forced: bool) -> Result<bool> {
        if self.ledger().unfinished_round(&lane.name)?.is_some() {
            return Ok(true);
        }
        let next = timetable::due(lane)?;
        let is_time = is_forced
            || next.is_some_and(|next| next <= Timestamp::now())
            || self.ledger().note(&wanted(lane))? == Some(true);
        if is_time && lane.state()?.line_up(lane.config().schedule).is_ok() {
            return Ok(true);
        }
        if is_time || next.is_none() {
            let why = if is_time { "nobody is waiting in" } else { "rounds begin in" };
            self.act("schedule", None, format!("{why} lane {}", lane.name), || self.satisfy(lane))?;
        }
        Ok(false)
    }

    pub(crate) fn round(&self, lane: &Lane) -> Result<()> {
        crate::check_can_merge(self.arena_repo())?;
        if self.ledger().unfinished_round(&lane.name)?.is_none() {
            self.refresh(lane)?;
        }
        self.compete("round", lane, round::run)
    }

    pub(crate) fn compete<T>(
        &self,
        action: &'static str,
        lane: &Lane,
        run: fn(&Runner, Options) -> Result<T>,
    ) -> Result<()> {
        self.act(action, None, format!("lane {}", lane.name), || {
            let hooks = Round { bot: self, lane };
            let options = Options { hooks: Some(&hooks), ..Options::default() };
            let ran = run(&self.host.runner(lane)?, options);
            self.save(true).and(ran)
        })
        .map(drop)
    }

    pub(crate) fn refresh(&self, lane: &Lane) -> Result<()> {
        let settings = self.lane_settings(lane)?;
        for line in &settings.refresh {
            let typed = shlex::try_join(line.0.iter().map(String::as_str)).unwrap_or_default();
            // A source that is down is no reason to put off a round.
            if let Err(error) =
                self.act("refresh", None, typed, || self.host.command(lane, &line.0))
            {
                self.host.warn(&error.with_fix());
            }
        }
        let base = self.begin(0)?.base()?;
        let folder = format!("lanes/{}/practice/", lane.name);
        let ever = self.remote.line(
            &[
                "log",
                "--format=",
                "--name-only",
                "--no-renames",
                "--diff-filter=A",
                &base,
                "--",
                &folder,
            ],
            b"",
        )?;
        let published: HashSet<_> = ever
            .lines()
            .filter_map(|path| Some(path.strip_prefix(&folder)?.strip_suffix(".json")?.to_owned()))
            .collect();
        let exposed = exposure::exposed(lane, &published, settings.retire_after)?;
        if !exposed.is_empty() {
            let detail =
                format!("{} in lane {}", text::count(exposed.len(), "exposed problem"), lane.name);
            self.act("retire", None, detail, || retire::all_of(lane, &exposed))?;
        }
        exposure::shortage(lane)?.inspect(|warning| self.host.warn(warning));
        Ok(())
    }
}

impl RoundHooks for Round<'_> {
    /// The lock is public before anything is drawn.
    fn locked(&self, lock: &Lock) -> Result<()> {
        if lock.confirms.is_none() {
            self.bot.satisfy(self.lane)?;
        }
        self.bot.begin(0)?.publish()?;
        self.bot
            .pass(crate::service::PATIENCE)
            .inspect_err(|error| self.bot.host.warn(&error.with_fix()))
            .ok();
        Ok(())
    }

    fn save_ledger(&self) -> Option<SaveLedger> {
        let vault = self.bot.vault.clone()?;
        let remote = self.bot.remote.clone();
        let ledger = self.bot.ledger().clone();
        Some(Box::new(move || vault.save(&remote, &ledger)))
    }

    fn promote(&self, winner: &Entry) -> Result<Option<String>> {
        self.bot.begin(0)?.promote(self.lane, winner)
    }
}

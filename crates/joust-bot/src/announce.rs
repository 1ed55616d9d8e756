//! Brings each pull request's comment, labels, status and state into line with the ledger.

use std::collections::{HashMap, HashSet};

use joust_core::lifecycle::State;
use joust_core::{Digest, ErrorKind, Result};
use joust_engine::Lane;
use joust_forge::Kind;
use joust_forge::arena_repo::{Label, Signal, Status};

use crate::bot::Pass;
use crate::comment::Facts;
use crate::labels;
use crate::labels::Stage;
use crate::tracked::{PullIntake, TrackedPull};

/// Places up to this one are kept up to date.
const FRONT: usize = 10;
const CONTEXT: &str = "joust";

/// How a pull request differs from what it should be.
#[derive(Default)]
struct Difference {
    comment: Option<Digest>,
    add: Vec<String>,
    remove: Vec<Label>,
    status: Option<Status>,
    close: bool,
}

impl Difference {
    fn of(
        tracked: &TrackedPull,
        facts: &Facts,
        wanted: Vec<String>,
        own: &HashSet<String>,
    ) -> Self {
        let has = |name: &String| {
            tracked.pull.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name))
        };
        let is_unwanted = |label: &&Label| {
            own.contains(&label.name.to_lowercase())
                && !wanted.iter().any(|name| name.eq_ignore_ascii_case(&label.name))
        };
        let state = match facts.stage {
            Stage::Winner { .. } => Signal::Success,
            Stage::Invalid | Stage::Losing | Stage::Refuted | Stage::Withdrawn | Stage::Stale => {
                Signal::Failure
            }
            _ => Signal::Pending,
        };
        let status =
            Status { state, description: facts.stage.about().2.to_owned(), target_url: None };
        let stage = match facts.stage {
            Stage::Winner { tier, .. } => Stage::Winner { reigns: true, tier },
            other => other,
        };
        Self {
            comment: Some(Digest::of_json(&Facts { stage, ..*facts }))
                .filter(|&digest| tracked.commented != Some(digest)),
            remove: tracked.pull.labels.iter().filter(is_unwanted).cloned().collect(),
            add: wanted.iter().filter(|name| !has(name)).cloned().collect(),
            status: Some(status).filter(|status| {
                tracked.signalled != Some(Digest::of_json(&(&tracked.head, status)))
            }),
            // A draft, or one that is aimed at another branch, is its author's to finish.
            close: facts.stage.is_final() && tracked.pull.is_open() && !tracked.pull.draft,
        }
    }

    fn writes(&self) -> usize {
        [self.comment.is_some(), !self.add.is_empty(), self.status.is_some(), self.close]
            .into_iter()
            .filter(|&is| is)
            .count()
            + self.remove.len()
    }
}

impl Pass<'_> {
    /// A verdict waits until its report `is_published`.
    pub fn announce(&mut self, is_published: bool) -> Result<()> {
        let bot = self.bot;
        let states = self.bot.states()?;
        let mut own = HashSet::new();
        let mut places = HashMap::new();
        let mut matches = HashMap::new();
        let mut labels = HashMap::new();
        for lane in &bot.lanes {
            let state = &states[&lane.name];
            let set = bot.host.labels(lane)?;
            own.extend(labels::all(set, lane).into_iter().map(|label| label.name.to_lowercase()));
            places.extend(
                state
                    .waiting()
                    .unwrap_or_default()
                    .into_iter()
                    .map(|entry| (&lane.name, entry.entry))
                    .zip(1..),
            );
            matches.extend(
                state
                    .matches
                    .iter()
                    .filter_map(|duel| Some(((&lane.name, duel.entry.as_ref()?), duel))),
            );
            labels.insert(&lane.name, set);
        }
        let stage = |tracked: &TrackedPull| {
            tracked.taken.as_ref().and_then(|taken| Some(taken.stage(states.get(&taken.lane)?)))
        };
        // Verdicts come first, and then those that have had no word yet.
        let mut pulls = Vec::from_iter(self.pulls.values().cloned());
        pulls.sort_by_cached_key(|tracked| {
            (!stage(tracked).is_some_and(Stage::is_final), tracked.comment.is_some())
        });

        let mut deferred = 0;
        for tracked in pulls {
            let Some((taken, stage)) = tracked.taken.as_ref().zip(stage(&tracked)) else {
                if tracked.taken.is_none() && !tracked.pull.is_open() && !bot.is_dry {
                    tracked.settle(bot.ledger())?;
                }
                continue;
            };
            let lane = bot.lane(&taken.lane).expect("it has a state");
            let state = &states[&taken.lane];
            let listed = taken.listed(state);
            let queued = listed
                .and_then(|listed| places.get(&(&lane.name, listed.entry.entry.clone())).copied());
            let facts = Facts {
                stage,
                head: &tracked.head,
                listed,
                findings: listed.map_or(&taken.findings, |listed| &listed.findings),
                place: queued.filter(|&place| place <= FRONT),
                duel: listed
                    .and_then(|listed| matches.get(&(&lane.name, &listed.entry.entry)).copied()),
            };
            if facts.duel.is_some() && !is_published {
                continue;
            }
            let wanted =
                labels[&lane.name](lane, stage).into_iter().map(|label| label.name).collect();
            let mut difference = Difference::of(&tracked, &facts, wanted, &own);
            difference.close &= tracked.pull.base.name == self.branch;
            let mut tracked = tracked.clone();
            if difference.writes() > 0 {
                self.is_unfinished |= self.patience == 0;
                if self.patience == 0 || !bot.may_write(difference.writes())? {
                    deferred += usize::from(self.patience > 0);
                    continue;
                }
                self.patience -= 1;
                match self.apply(&mut tracked, lane, (&facts, queued), difference) {
                    Ok(()) => {}
                    Err(error) if error.kind == ErrorKind::Machine => return Err(error),
                    // One that is locked or gone must not silence the others.
                    Err(error) => {
                        self.failure
                            .get_or_insert(error.about(format_args!("#{}", tracked.pull.number)));
                        continue;
                    }
                }
            }
            if !tracked.pull.is_open() && is_over(taken, stage, state) && !bot.is_dry {
                tracked.settle(bot.ledger())?;
            }
        }
        if deferred > 0 {
            bot.host.warn(&format!("{deferred} pull requests wait to be updated, to stay within the forge's hourly limit"));
        }
        Ok(())
    }

    fn apply(
        &mut self,
        tracked: &mut TrackedPull,
        lane: &Lane,
        (facts, queued): (&Facts, Option<usize>),
        difference: Difference,
    ) -> Result<()> {
        let bot = self.bot;
        let arena_repo = self.bot.arena_repo();
        let number = tracked.pull.number;
        let write = |action, detail: &str, work: &dyn Fn() -> Result<()>| {
            bot.act(action, Some(number), detail, || bot.pace().and_then(|()| work())).map(drop)
        };
        let word = facts.stage.about().0;
        if let Some(digest) = difference.comment {
            let body = facts.render(lane, queued, |round| self.links(lane, round))?;
            tracked.comment = bot
                .act("comment", Some(number), word, || self.post(number, tracked.comment, &body))?;
            tracked.commented = Some(digest);
            self.keep(tracked.clone())?;
        }
        if !difference.add.is_empty() {
            let labels = self.labels_named(lane, &difference.add)?;
            write("label", &difference.add.join(", "), &|| arena_repo.add_labels(number, &labels))?;
            tracked.pull.labels.extend(labels);
        }
        for label in &difference.remove {
            write("unlabel", &label.name, &|| arena_repo.remove_label(number, label))?;
            tracked.pull.labels.retain(|other| other.name != label.name);
        }
        if let Some(status) = &difference.status {
            write("status", word, &|| arena_repo.set_status(&tracked.head, CONTEXT, status))?;
            tracked.signalled = Some(Digest::of_json(&(&tracked.head, status)));
        }
        self.keep(tracked.clone())?;
        if difference.close {
            write("close", word, &|| arena_repo.set_open(number, false))?;
            tracked.pull.mark_closed();
        }
        self.keep(tracked.clone())
    }

    /// Edits the bot's comment that starts as `body` does, or else writes it. The forge is asked
    /// first, since an earlier try may have written one and died.
    pub fn post(&self, number: u64, known: Option<u64>, body: &str) -> Result<u64> {
        let arena_repo = self.bot.arena_repo();
        let mark = body.lines().next().unwrap_or_default();
        self.bot.pace()?;
        let edit = |id: Option<u64>| -> Result<_> {
            id.map_or(Ok(None), |id| Ok(arena_repo.edit_comment(id, body)?.then_some(id)))
        };
        match edit(known)?
            .map_or_else(|| edit(arena_repo.own_comment(number, mark)?), |id| Ok(Some(id)))?
        {
            Some(id) => Ok(id),
            None => arena_repo.comment(number, body).map(|comment| comment.id),
        }
    }

    /// Makes all of the lane's labels that the repository lacks. One that is there keeps its colour.
    fn labels_named(&mut self, lane: &Lane, names: &[String]) -> Result<Vec<Label>> {
        let bot = self.bot;
        let mut known = self.labels.take().map_or_else(|| self.bot.arena_repo().labels(), Ok)?;
        for label in labels::all(bot.host.labels(lane)?, lane) {
            if !known.iter().any(|there| there.name.eq_ignore_ascii_case(&label.name)) {
                let make = || {
                    bot.pace().and_then(|()| {
                        bot.arena_repo().create_label(&label.name, label.colour, label.description)
                    })
                };
                let made = bot.act("create label", None, &label.name, make)?;
                known.push(made.unwrap_or(Label { id: 0, name: label.name }));
            }
        }
        let named = names
            .iter()
            .filter_map(|name| known.iter().find(|there| there.name.eq_ignore_ascii_case(name)))
            .cloned()
            .collect();
        self.labels = Some(known);
        Ok(named)
    }

    fn links(&self, lane: &Lane, round: u32) -> String {
        let path = format!("runs/{round}/report.json");
        let view = if self.bot.arena_repo().kind() == Kind::Github { "blob" } else { "src/branch" };
        let board = self.bot.settings.board_url.as_ref().map(|url| {
            format!(
                " [See it on the board]({}/lanes/{}/rounds/{round}).",
                url.trim_end_matches('/'),
                lane.name
            )
        });
        format!(
            "[The signed report]({}/{view}/{}/{path}) can be checked with `joust verify {path}`.{}",
            self.web_url,
            self.branch,
            board.unwrap_or_default()
        )
    }
}

/// A winner's labels can change for as long as it reigns, or may win a rematch.
fn is_over(taken: &PullIntake, stage: Stage, state: &State) -> bool {
    let bundle = taken.listed(state).map(|listed| listed.entry.bundle);
    let may_return =
        || {
            state.entries.iter().rev().any(|it| {
                it.entry.rematch && it.status.is_open() && Some(it.entry.bundle) == bundle
            })
        };
    match stage {
        Stage::Winner { reigns, .. } => !reigns && taken.is_cleared && !may_return(),
        other => other.is_final(),
    }
}

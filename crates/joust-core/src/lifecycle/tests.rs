use std::collections::BTreeSet;

use fastrand::Rng;
use jiff::Timestamp;

use super::*;
use crate::rule::{Summary, Verdict};
use crate::{Author, Check, Digest, Finding};

/// A lane that is driven only through its decisions.
struct Lane {
    state: State,
    events: Vec<Event>,
    schedule: Schedule,
    sequels: Sequels,
    locked: Vec<Entry>,
    /// The king that they meet.
    against: Digest,
}

fn author(name: &str) -> Author {
    name.parse().unwrap()
}

impl Lane {
    fn new(schedule: Schedule, rematch: bool) -> Self {
        let mut lane = Self {
            state: State::default(),
            events: Vec::new(),
            schedule,
            sequels: Sequels { rematch, confirmation: false },
            locked: Vec::new(),
            against: Digest::of("first"),
        };
        lane.apply(
            lane.state.seat((Digest::of("first"), None), &author("op"), false, lane.now()).unwrap(),
        );
        lane
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_second(self.events.len() as i64).unwrap()
    }

    fn apply(&mut self, event: impl Into<Option<Event>>) {
        if let Some(event) = event.into() {
            self.events.push(event.clone());
            self.state.apply(event);
        }
    }

    fn enter(&mut self, name: &str, bundle: &str, replace: bool) -> Result<(), Check> {
        self.enter_with(name, bundle, replace, Vec::new())
    }

    fn enter_with(
        &mut self,
        name: &str,
        bundle: &str,
        replace: bool,
        findings: Vec<Finding>,
    ) -> Result<(), Check> {
        let author = author(name);
        let bundle = Digest::of(bundle);
        let submission = Submission {
            id: None,
            author,
            bundle,
            sha256: bundle,
            replace,
            fork_of: None,
            findings,
            overtaken: Vec::new(),
        };
        self.apply(
            self.state
                .enter(submission, Rates::default(), self.now())
                .map_err(|found| found[0].rule)?,
        );
        Ok(())
    }

    fn lock(&mut self) -> Vec<String> {
        self.against = self.state.king().unwrap().bundle;
        self.locked = self.state.line_up(self.schedule).unwrap_or_default();
        if !self.locked.is_empty() {
            self.apply(self.state.lock(self.events.len() as u32, &self.locked).unwrap());
        }
        self.locked.iter().map(|entry| entry.entry.to_string()).collect()
    }

    fn close(&mut self, verdicts: &[Verdict]) -> crate::Result<()> {
        let round = self.state.open_round.unwrap();
        let king = self.against;
        let duel = |(entry, &verdict): (&Entry, &Verdict)| Match {
            round,
            king,
            bundle: entry.bundle,
            entry: Some(entry.entry.clone()),
            author: Some(entry.author.clone()),
            verdict: Some(verdict),
            summary: Summary { problems: 1, ..Summary::default() },
        };
        let matches = self.locked.iter().zip(verdicts).map(duel).collect();
        self.apply(self.state.close(
            round,
            matches,
            Objections::default(),
            self.sequels,
            self.now(),
        )?);
        Ok(())
    }

    fn round(&mut self, verdicts: &[Verdict]) -> Vec<String> {
        let entries = self.lock();
        self.close(verdicts).unwrap();
        entries
    }

    /// Tests the oldest crown that awaits it, and gives its entry.
    fn confirm(&mut self, verdict: Verdict) -> Option<String> {
        let heir = self.state.heir()?;
        let entry = self.state.entry(heir.king.entry.as_ref()?)?.entry.clone();
        self.against = heir.fallen.bundle;
        self.locked = vec![entry.clone()];
        self.apply(self.state.lock(self.events.len() as u32, &self.locked).unwrap());
        self.close(&[verdict]).unwrap();
        Some(entry.entry.to_string())
    }

    fn status(&self, id: &str) -> EntryStatus {
        self.state.entry(&id.parse().unwrap()).unwrap().status
    }

    fn attempt(&self, id: &str) -> u32 {
        let entry = &self.state.entry(&id.parse().unwrap()).unwrap().entry;
        attempt(&self.state.matches, &self.state.king().unwrap().bundle, entry)
    }
}

use Verdict::*;

#[test]
fn an_author_has_one_open_entry_however_they_spell_their_name() {
    let mut lane = Lane::new(Schedule::Batch, false);
    assert_eq!([lane.enter("ada", "a", false), lane.enter("ada", "a", false)], [Ok(()); 2]);
    assert_eq!(lane.enter("ADA", "b", false), Err(Check::OneOpenEntry));
    assert_eq!(lane.enter("ADA", "b", true), Ok(()));
    assert_eq!((lane.status("ada-1"), lane.lock()), (EntryStatus::Withdrawn, vec!["ADA-2".into()]));
}

#[test]
fn a_loser_is_stale_until_the_king_changes_and_tries_start_afresh() {
    let mut lane = Lane::new(Schedule::Batch, false);
    lane.enter("ada", "a", false).unwrap();
    lane.round(&[NotProven]);
    lane.enter("ada", "a", false).unwrap();
    assert_eq!((lane.status("ada-2"), lane.attempt("ada-2")), (EntryStatus::Stale, 2));
    lane.enter("bo", "b", false).unwrap();
    assert_eq!(lane.round(&[Crowned]), ["bo-1"]);
    assert_eq!((lane.status("ada-2"), lane.attempt("ada-2")), (EntryStatus::Pending, 1));
    assert_eq!(lane.state.reigns.iter().map(|king| king.defenses).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn being_cut_short_spends_no_try_unless_the_author_walks_away() {
    let mut lane = Lane::new(Schedule::Batch, false);
    lane.enter("ada", "a", false).unwrap();
    lane.round(&[CutShort]);
    lane.round(&[CutShort]);
    assert_eq!((lane.attempt("ada-1"), lane.state.king().unwrap().defenses), (1, 0));
    lane.enter("ada", "b", true).unwrap();
    assert_eq!(lane.attempt("ada-2"), 2);
}

#[test]
fn one_at_a_time_goes_oldest_first_with_one_rematch_ahead_of_the_queue() {
    let mut lane = Lane::new(Schedule::OneAtATime, true);
    ["ada", "bo"].into_iter().for_each(|name| lane.enter(name, name, false).unwrap());
    let rounds = [Crowned, Crowned, NotBetter].map(|verdict| lane.round(&[verdict]).concat());
    assert_eq!(rounds, ["ada-1", "op-1", "bo-1"]);
    assert_eq!((lane.state.king().unwrap().bundle, lane.lock().len()), (Digest::of("first"), 0));
}

#[test]
fn a_commitment_binds_its_author_and_comes_first_in_a_tie() {
    let mut lane = Lane::new(Schedule::Batch, false);
    lane.apply(
        lane.state.commit(&author("bo"), Digest::of("b"), Rates::default(), lane.now()).unwrap(),
    );
    lane.enter("ada", "a", false).unwrap();
    assert_eq!(lane.enter("bo", "other", false), Err(Check::Commitment));
    lane.enter("bo", "b", false).unwrap();
    assert_eq!(lane.lock(), ["bo-1", "ada-1"]);
}

#[test]
fn a_crown_that_is_taken_back_takes_later_ones_with_it_and_resets_no_try() {
    let mut lane = Lane::new(Schedule::Batch, false);
    lane.sequels.confirmation = true;
    for (name, bundle) in [("lucky", "a"), ("bo", "b")] {
        lane.enter(name, bundle, false).unwrap();
        lane.round(&[Crowned]);
    }
    assert_eq!(lane.confirm(Refuted).unwrap(), "lucky-1");
    assert_eq!(lane.state.king().unwrap().bundle, Digest::of("first"));
    assert_eq!(
        [lane.status("lucky-1"), lane.status("bo-1")],
        [EntryStatus::Lost, EntryStatus::Pending]
    );
    assert!(lane.state.reigns.iter().all(|king| king.earns_since().is_none()));

    lane.enter("lucky", "a", false).unwrap();
    assert_eq!((lane.status("lucky-2"), lane.attempt("lucky-2")), (EntryStatus::Stale, 2));
    assert_eq!(lane.round(&[Crowned]), ["bo-1"]);
    assert_eq!(lane.confirm(Confirmed).unwrap(), "bo-1");
    assert!(lane.state.king().unwrap().earns_since().is_some() && lane.state.heir().is_none());
}

/// One random act, valid or not.
fn act(lane: &mut Lane, rng: &mut Rng) {
    let name = *rng.choice(&["ada", "Ada", "bo", "cy", "op"]).unwrap();
    let bundle = *rng.choice(&["a", "b", "c", "d", "first"]).unwrap();
    let in_review = |state: &State| {
        BTreeSet::from_iter(state.with_status(EntryStatus::Review).map(|entry| entry.entry.clone()))
    };
    let waiting = in_review(&lane.state);
    match (rng.u8(..12), lane.state.open_round) {
        (10, _) => {
            let finding = Check::NearCopy.finds("it is like another", "read it");
            let _refused_if_one_is_open = lane.enter_with(name, bundle, rng.bool(), vec![finding]);
        }
        (11, _) => {
            let Some(id) = rng.choice(&waiting) else { return };
            let state = &lane.state;
            let at = lane.now();
            let event = if rng.bool() { state.approve(id, at) } else { state.reject(id, None, at) };
            lane.apply(event.unwrap());
            assert!(!in_review(&lane.state).contains(id));
            return;
        }
        (0..4, _) => drop(lane.enter(name, bundle, rng.bool())),
        (4, _) => {
            let id = format!("{name}-{}", rng.u8(1..4)).parse().unwrap();
            lane.apply(lane.state.withdraw(&id).ok());
        }
        (5, _) => {
            let seat = lane.state.seat((Digest::of(bundle), None), &author(name), true, lane.now());
            lane.apply(seat.ok().flatten());
        }
        (7, None) => {
            drop(lane.confirm(*rng.choice(&[Confirmed, Refuted, Unconfirmed, Review]).unwrap()))
        }
        (_, None) => drop(lane.lock()),
        // A void pauses a round, and the operator may then abandon it.
        (6, Some(_)) => {
            let before = lane.state.clone();
            lane.close(&[]).unwrap();
            assert_eq!(lane.state.reigns, before.reigns);
            assert_eq!(lane.state.matches.len(), before.matches.len());
            for (was, is) in before.entries.iter().zip(&lane.state.entries) {
                assert_eq!(was.status.is_open(), is.status.is_open(), "no loss from a void");
            }
        }
        (_, Some(_)) => {
            let any = [Crowned, Held, Review, RunnerUp, NotBetter, NotProven, CutShort];
            let verdicts: Vec<_> = lane.locked.iter().map(|_| *rng.choice(&any).unwrap()).collect();
            let reigns = lane.state.reigns.len();
            let _refused_if_unsound = lane.close(&verdicts);
            assert!(lane.state.reigns.len() <= reigns + 1, "one king at a time");
        }
    }
    for id in waiting {
        let status = lane.status(id.as_str());
        let is_closed = !status.is_open() && status != EntryStatus::Crowned;
        assert!(status == EntryStatus::Review || is_closed, "only an approval ends a review");
    }
}

fn assert_sound(state: &State) {
    let won = |king: &King, fallen: &King| {
        let is_the_win = |duel: &&Match| {
            (Some(duel.round), &duel.entry, duel.verdict)
                == (king.round, &king.entry, Some(Crowned))
        };
        let win = state.matches.iter().find(is_the_win);
        win.is_some_and(|win| (win.bundle, win.king) == (king.bundle, fallen.bundle))
    };
    for pair in state.reigns.windows(2) {
        let is_seated = pair[0].round.is_none() && pair[1].round.is_none();
        let is_restored = pair[1].restored_in.is_some() && pair[0].earns_since().is_none();
        assert!(
            is_seated || is_restored || won(&pair[1], &pair[0]),
            "no crown without a recorded win"
        );
        assert!(
            !pair[0].awaits_confirmation() || pair[1].awaits_confirmation(),
            "crowns are tested in order"
        );
    }
    let earning = state
        .reigns
        .iter()
        .filter(|king| king.confirmation.is_some() && king.earns_since().is_some());
    let confirmed = state.matches.iter().filter(|duel| duel.verdict == Some(Confirmed));
    assert!(
        earning.map(|king| &king.entry).eq(confirmed.map(|duel| &duel.entry)),
        "no pay without a second win"
    );
    let mut authors = BTreeSet::new();
    for EntryState { entry, status, .. } in &state.entries {
        let own = || state.matches.iter().filter(|duel| duel.entry.as_ref() == Some(&entry.entry));
        let verdicts = || own().filter_map(|duel| duel.verdict);
        let reign = state.reigns.iter().rfind(|king| king.entry.as_ref() == Some(&entry.entry));
        let stands = |king: &King| {
            !matches!(
                king.confirmation,
                Some(Confirmation::Refuted { .. } | Confirmation::Undone { .. })
            )
        };
        assert_eq!(*status == EntryStatus::Crowned, reign.is_some_and(stands));
        assert!(
            *status != EntryStatus::Lost
                || verdicts().any(|verdict| verdict.is_loss() || verdict == Refuted)
        );
        assert!(*status != EntryStatus::Executing || state.open_round.is_some());
        assert!(!status.is_open() || authors.insert((entry.author.key(), entry.rematch)));
    }
}

#[test]
fn no_sequence_of_acts_breaks_the_lifecycle() {
    let mut crowns = 0;
    let mut rematches = 0;
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let schedule = if seed % 2 == 0 { Schedule::Batch } else { Schedule::OneAtATime };
        let mut lane = Lane::new(schedule, seed % 3 == 0);
        lane.sequels.confirmation = seed % 5 < 3;
        for _ in 0..150 {
            act(&mut lane, &mut rng);
            assert_sound(&lane.state);
        }
        let stored = serde_json::to_string(&lane.events).unwrap();
        let read: State =
            serde_json::from_str::<Vec<Event>>(&stored).unwrap().into_iter().collect();
        assert_eq!(read.reigns, lane.state.reigns);
        crowns += read.with_status(EntryStatus::Crowned).count();
        rematches += read.entries.iter().filter(|listed| listed.entry.rematch).count();
    }
    assert!(crowns > 300 && rematches > 50, "only {crowns} crowns and {rematches} rematches");
}

//! Fixes who fights, under what rule and over which problems, before anything is drawn.

use jiff::Timestamp;
use joust_core::{
    Digest, Error, Result, draw,
    lifecycle::{EntryStatus, State},
    rule::Rule,
    text,
};
use joust_ledger::Locking;
use joust_pack::Data;
use joust_record::{Lock, Pooled, fingerprint};

use super::{Unveiled, field::Field};
use crate::{Engine, Ready, exhibition::Staged, practice::split, publish};

impl Engine<'_> {
    pub(super) fn lock_round(&self, staged: Option<&Staged>) -> Result<()> {
        let lane = &self.lane;
        let (rule, schedule) = (
            staged.map_or_else(|| lane.rule(), |staged| Ok(staged.exhibition.rule.clone()))?,
            lane.config().schedule,
        );
        let line_up = |state: &State| match staged {
            Some(staged) => Ok(vec![staged.entry.clone()]),
            None => state.line_up(schedule).map_err(|error| lane.about(error)),
        };
        let state = lane.state()?;
        let mut bundles = Vec::from_iter(line_up(&state)?.iter().map(|entry| entry.bundle));
        if self.lane.contestants_pay() {
            bundles.clear();
        }
        bundles.push(state.crowned()?.bundle);
        bundles.sort();
        bundles.dedup();
        lane.check_funds(&bundles)?;
        lane.check_kings_folders(&lane.ledger().bundle(&state.crowned()?.bundle)?)?;
        lane.examine_judge(None)?;
        // The commitment is out before the lock, even if its file was deleted.
        publish::chain(lane)?;
        let (held_out, problems) = self.crown_pool(&rule, staged)?;

        // Verifying a pool can take long, so entries are taken only now.
        let state = lane.state()?;
        let at = Timestamp::now();
        let (pool, unveiled): (Vec<_>, Vec<_>) = problems.into_iter().unzip();
        let mut lock = Lock {
            at,
            rule,
            schedule,
            king: state.crowned()?.clone(),
            entries: Vec::new(),
            stale: state.with_status(EntryStatus::Stale).map(|entry| entry.entry.clone()).collect(),
            commitment: draw::commitment(
                &lane.draw_secret(lane.ledger().rounds(lane.name)?.len())?,
            ),
            beacon: lane
                .config()
                .beacon
                .as_ref()
                .filter(|_| staged.is_none())
                .map(|beacon| beacon.name_round(at)),
            terms: Digest::of(""),
            held_out,
            pool,
            exhibition: staged.map(|staged| staged.exhibition.name.clone()),
        };
        lock.terms = self.terms(&lock);
        let field =
            Field { state: &state, rule: &lock.rule, terms: &lock.terms, pool: lock.pool.len() };
        let (locked, passed_over) = match staged {
            Some(_) => (field.lock(lane, line_up(&state)?)?, Vec::new()),
            None => field.line_up(lane)?,
        };
        passed_over.iter().for_each(|why| self.progress.warn(&format!("{why}, so it waits")));
        lock.entries = locked;
        let entries = Vec::from_iter(lock.entries.iter().map(|locked| locked.entry.clone()));
        let locking = Locking {
            lock: Data::of(&lock).0,
            lock_link: fingerprint(&lock),
            commitment: lock.commitment,
            pool: Data::of(&unveiled).0,
        };
        lane.ledger().lock_round(lane.name, &locking, |state, round| state.lock(round, &entries))
    }

    /// Whether the problems are held out, and the usable ones in order of their published id.
    fn crown_pool(
        &self,
        rule: &Rule,
        staged: Option<&Staged>,
    ) -> Result<(bool, Vec<(Pooled, Unveiled)>)> {
        let (held_out, mut problems) = self.lane.crown_problems()?;
        if let Some(Staged { exhibition, .. }) = staged {
            problems.retain(|problem| exhibition.problems.contains(&problem.id));
        }
        self.lane
            .too_old_note(self.lane.too_old_for_crowns()?)
            .inspect(|note| self.progress.warn(note));
        if !held_out && self.warns_of_practice && self.lane.pack.generator().is_none() {
            self.progress.warn("no problem is held out, so this round draws from public ones; see `joust pool hold-out`");
        }
        let checked = self.verify(&problems, false)?;
        self.lane.check_none_is_missing(&problems, &checked)?;
        let (usable, set_aside) = split(checked)?;
        if !set_aside.is_empty() {
            self.progress.warn(&format!(
                "{} set aside; `joust pool verify` says why",
                text::count(set_aside.len(), "problem")
            ));
        }
        let usable = self.fit_for_crowns(usable)?;
        let veil = self.lane.veil()?;
        let listed = |ready: Ready| {
            let weight = match rule {
                Rule::Margin(_) => {
                    problems[problems.partition_point(|problem| problem.id < ready.id)].weight
                }
                _ => 1.0,
            };
            let (id, hash) = (ready.id, ready.setting.problem);
            let pooled = match held_out {
                true => Pooled { id: veil.id(&id), hash: veil.digest(&hash), weight },
                false => Pooled { id: id.clone(), hash, weight },
            };
            (pooled, Unveiled { id, hash })
        };
        let mut pool: Vec<_> = usable.into_iter().map(listed).collect();
        pool.sort_by(|(a, _), (b, _)| a.id.cmp(&b.id));
        Ok((held_out, pool))
    }

    /// Leaves out those that are for practice only. It is an error for none to be left.
    fn fit_for_crowns(&self, mut usable: Vec<Ready>) -> Result<Vec<Ready>> {
        let barred = self.practice_only(&Vec::from_iter(&usable))?;
        let Some((id, why)) = barred.first_key_value() else { return Ok(usable) };
        usable.retain(|problem| !barred.contains_key(&problem.id));
        if usable.is_empty() {
            return Err(Error::input(
                format!("no problem can decide a crown; `{id}` is for practice only: {why}"),
                "see each one's reason with `joust pool verify`",
            ));
        }
        // The bot's log can be public, and a reason could give a held-out problem away.
        self.progress.warn(&format!(
            "{} for practice only, and not drawn; `joust pool verify` says why",
            text::count(barred.len(), "problem")
        ));
        Ok(usable)
    }

    /// A lock's terms, as they are on this engine.
    pub(super) fn terms(&self, lock: &Lock) -> Digest {
        let agents = self.agents();
        lock.terms_under(
            (&self.lane.pack.id(), self.lane.config().score.as_ref()),
            (&agents.model, self.judge_pin().as_ref()),
            &agents.environment,
            (&self.lane.config().limits, self.room.as_ref().map(|room| &room.trust)),
        )
    }
}

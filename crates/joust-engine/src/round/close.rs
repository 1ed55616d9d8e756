//! Turns a round's results into its signed report, and all that follows from it.

use crate::Steward;
use jiff::Timestamp;
use joust_core::{Digest, Error, Result, Usage, draw, rule::Verdict};
use joust_ledger::{Closed, Round};
use joust_pack::Data;
use joust_record::{Conditions, Draw, FORMAT, Link, Lock, Report};

use super::{Decided, quotes, results::Fought};
use crate::Lane;

impl Lane<'_> {
    /// Without results, the round is abandoned.
    pub(super) fn close_round(
        &self,
        round: &Round,
        lock: Lock,
        draw: Draw,
        results: Option<(Conditions, Fought)>,
        steward: Option<&dyn Steward>,
    ) -> Result<Decided> {
        let (ledger, key) = (self.ledger(), self.signing_key()?);
        let rounds = ledger.rounds(self.name)?;
        let link =
            |round: &Round| Some(Link { round: round.number, fingerprint: round.report_link? });
        let (conditions, fought) = results.unzip();
        let Fought { entries, king_trials, baseline, stored, behaviour, objections } =
            fought.unwrap_or_default();
        let mut usage = Usage::default();
        stored.iter().for_each(|stored| usage += stored.trial.usage);
        let winner = entries.iter().position(|duel| duel.verdict == Verdict::Crowned);
        let mut report = Report {
            format: FORMAT,
            joust: env!("CARGO_PKG_VERSION").to_owned(),
            lane: self.name.clone(),
            round: round.number,
            closed_at: Timestamp::now(),
            crowned: None,
            claim: lock.rule.claim(),
            held: winner
                .map_or(Ok(None), |winner| self.why_not_fresh(&entries[winner].entry.bundle))?,
            behaviour,
            restarts: round.restarts,
            previous: rounds.iter().rev().find_map(link),
            next_commitment: draw::commitment(&self.draw_secret(rounds.len())?),
            usage,
            spent_usd: ledger.spent_in_round(self.name, round.number)?,
            draw,
            lock,
            conditions,
            entries,
            king_trials,
            baseline,
            attestation: None,
        };
        report.attestation = quotes::attestation(self, &report)?;
        if let Some((steward, won)) =
            steward.zip(winner.map(|winner| &report.entries[winner].entry))
            && report.winners_verdict() == Verdict::Crowned
            && self.state()?.why_not_fresh(&won.entry, &report.lock.king.bundle).is_none()
        {
            report.held = steward.promote(won)?;
        }
        ledger.close_round(self.name, round.number, |state| {
            if let Some(winner) = winner {
                let entry = report.entries[winner].entry.entry.clone();
                let moved = state.why_not_fresh(&entry, &report.lock.king.bundle);
                report.held = moved.map(str::to_owned).or(report.held.take());
                let verdict = report.winners_verdict();
                report.entries[winner].verdict = verdict;
                report.crowned = (verdict == Verdict::Crowned).then_some(entry);
            }
            let event = state.close(
                round.number,
                report.matches(),
                objections,
                self.config().rematch,
                report.closed_at,
            )?;
            let (report, report_link) = key.sign(&report);
            Ok(Closed { event, report, report_link, trials: Data::of(&stored).0 })
        })?;
        self.publish_round()
    }

    /// Why a winner's bundle, or the settings that it won under, are no longer as they were scored.
    fn why_not_fresh(&self, bundle: &Digest) -> Result<Option<String>> {
        if self.pack.accepts(&self.ledger().bundle(bundle)?).is_err() {
            return Ok(Some("its bundle no longer passes the screen".to_owned()));
        }
        let now = self.arena.config.read_again(&self.arena.root).map_err(|error| Error {
            fix: format!("{}; then `joust round` goes on from here", error.fix),
            ..error.about("the round is paused")
        })?;
        Ok((now.scored_under(self.name) != self.arena.config.scored_under(self.name))
            .then(|| "the lane's pack, model or limits changed during the round".to_owned()))
    }
}

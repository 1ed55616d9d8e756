//! One duel, as an `imagent-challenge-1.0` report. The signed record is joust's own report.

use joust_core::ladder::{Choice, Vote, Winner};
use joust_core::rule::{SUBSTITUTIONS, Verdict};
use joust_core::{Digest, Error, Result, Trial, ladder};
use joust_engine::Lane;
use joust_engine::duel::{Comparison, StoredTrial, words};
use joust_image::{Answer, Evidence, Key};
use joust_record::{Duel, Report};
use serde_json::{Value, json};

use crate::imagent::names::Names;

pub struct Challenge<'a> {
    pub lane: &'a Lane,
    pub id: &'a str,
    pub report: &'a Report,
    pub stored: Vec<StoredTrial>,
    pub names: &'a Names,
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

fn score(trial: &Trial) -> f64 {
    rounded(trial.score.map_or(0.0, |score| score.get()))
}

fn judge(choice: &Choice) -> Value {
    let slot = |is_first| if is_first { "A" } else { "B" };
    let votes = choice.0.each_ref().map(|Vote { is_challenger_first, winner, reason }| {
        let chosen = if *winner == Winner::Tie { "tie" } else { slot(*is_challenger_first == (*winner == Winner::Challenger)) };
        json!({ "raw": reason, "slot": chosen, "challenger_slot": slot(*is_challenger_first), "winner": winner, "error": null })
    });
    json!({ "winner": choice.winner(), "challenger_slot": slot(choice.0[0].is_challenger_first), "unanimous": choice.0[0].winner == choice.0[1].winner, "votes": votes })
}

impl Challenge<'_> {
    pub fn key(&self, trial: &Trial) -> Result<Key> {
        let stored = self.stored.iter().find(|stored| stored.trial.problem == trial.problem);
        let lost = || {
            Error::machine(
                format!("the ledger has lost `{}`", trial.problem),
                "restore it from a backup",
            )
        };
        self.lane.data(&stored.ok_or_else(lost)?.problem)?.parse()
    }

    fn side(&self, bundle: &Digest, key: &Key, trial: &Trial) -> Result<Value> {
        let image =
            trial.answer_hash.map(|hash| self.lane.data(&hash)?.parse::<Answer>()).transpose()?;
        let evidence = trial
            .evidence_hash
            .map(|hash| self.lane.data(&hash)?.parse::<Evidence>())
            .transpose()?;
        let mut checks = evidence.unwrap_or_default().checks;
        checks.iter_mut().for_each(|check| check.score = rounded(check.score));
        let passed = checks.iter().filter(|check| check.passed).count();
        let facts = json!({ "problem_id": key.problem_id, "fact_score": score(trial), "passed": passed, "total": checks.len(), "checks": checks });
        Ok(
            json!({ "agent_id": self.names.id(bundle), "image_sha256": image.map(|it| it.sha256()), "facts": facts }),
        )
    }

    /// An invalid image counts as 0 here, as it does in the match.
    fn agent<'t>(
        &self,
        bundle: &Digest,
        role: &str,
        trials: impl IntoIterator<Item = &'t Trial>,
    ) -> Value {
        let marks = Vec::from_iter(trials.into_iter().filter_map(Trial::marks));
        let total = |metric| marks.iter().fold(0.0, |sum, marks| sum + marks.get(metric));
        let policy = json!({ "model_substitutions": total(SUBSTITUTIONS) as u32 });
        json!({
            "agent_id": self.names.id(bundle), "role": role, "mean_fact_score": rounded(total("score") / marks.len().max(1) as f64),
            "attestation": { "quote": null, "measurement": null, "inference_policy": policy },
        })
    }

    pub fn published(&self, duel: &Duel) -> Result<Value> {
        let report = self.report;
        let king = &self.report.lock.king.bundle;
        let own = &duel.entry.bundle;
        let summary = &duel.summary;
        let mut rows = Vec::new();
        for (place, (trial, &against)) in duel.trials.iter().zip(&duel.against).enumerate() {
            let key = self.key(trial)?;
            let kings = &report.king_trials[against];
            let choice = duel.choices.get(place).cloned().flatten();
            let mut sides = json!({ "king": self.side(king, &key, kings)?, "challenger": self.side(own, &key, trial)? });
            if let Some((bundle, trial)) = report
                .baseline
                .as_ref()
                .and_then(|own| Some((own.bundle, own.trials.get(against)?)))
            {
                sides["baseline"] = self.side(&bundle, &key, trial)?;
            }
            let votes = choice.as_ref().map(judge);
            let compared = Comparison::by_ladder([trial, kings], choice);
            let marks = |trial: &Trial| json!({ "valid": trial.marks().is_some_and(|marks| marks.get(ladder::VALID) > 0.0), "fact_score": score(trial) });
            rows.push((
                json!({ "problem_id": key.problem_id, "prompt": key.prompt, "prompt_sha256": Digest::of(&key.prompt), "judge": votes, "sides": sides }),
                json!({
                    "problem_id": key.problem_id, "winner": Winner::of(compared.comparison), "rule": compared.rung, "detail": compared.why(),
                    "king": marks(kings), "challenger": marks(trial), "judge": votes.as_ref().map(|votes| &votes["winner"]),
                }),
            ));
        }
        rows.sort_by_key(|(problem, _)| problem["problem_id"].to_string());
        let (problems, outcomes): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let mut agents = vec![
            self.agent(king, "king", duel.against.iter().map(|&place| &report.king_trials[place])),
            self.agent(own, "challenger", &duel.trials),
        ];
        agents.extend(
            report.baseline.iter().map(|own| self.agent(&own.bundle, "baseline", &own.trials)),
        );
        let reason = if summary.disqualified { words::DISQUALIFIED } else { duel.verdict.words() };
        Ok(json!({
            "schema_version": "imagent-challenge-1.0", "challenge_id": self.id, "round": report.round,
            "seed_sha256": Digest::of(format!("imagent-challenge-v1:{}", self.id)),
            "versions": { "generator": "imagent-problems-v1.0.0", "scoring": report.conditions.as_ref().map(|it| format!("joust-image-{}", it.pack.version)) },
            "problems": problems,
            "match": {
                "promoted": duel.verdict == Verdict::Crowned, "wins": summary.won, "losses": summary.lost, "ties": summary.tied,
                "margin": summary.won as i64 - summary.lost as i64, "king_mean_fact": rounded(summary.king_score), "challenger_mean_fact": rounded(summary.score),
                "reasons": [reason], "problems": outcomes,
            },
            "agents": agents,
            "attested": report.is_attested(),
        }))
    }
}

//! Kata's `round` and `submission evaluate`: an exhibition, under Kata's run ids.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use jiff::Timestamp;
use joust_core::rule::Verdict;
use joust_core::{Bundle, Digest, Error, ProblemId, Result, Trial};
use joust_engine::pool::Selection;
use joust_engine::practice::exhibition;
use joust_engine::practice::exhibition::ExhibitionResults;
use joust_engine::round::Exhibition;
use joust_engine::{Runner, pool, random};
use serde_json::json;

use crate::kata::benchmark::Source;
use crate::kata::records::Outcome;
use crate::kata::totals::Side;
use crate::kata::{benchmark, file, names, totals};

pub struct Contender {
    pub id: String,
    pub path: PathBuf,
    pub bundle: Bundle,
}

pub struct Run<'a> {
    pub king: Contender,
    pub candidates: Vec<Contender>,
    /// A round's duels lie in its folder. A lone duel has its own.
    pub is_round: bool,
    pub keys: Selection,
    pub replicas: Option<usize>,
    pub source: Source,
    pub output_root: PathBuf,
    pub progress: Option<&'a Path>,
}

pub struct RunResults {
    pub(crate) exhibition: Exhibition,
    pub(crate) nonce: Option<String>,
    pub(crate) source: Source,
    pub(crate) kings_trials: Vec<Trial>,
    pub folder: PathBuf,
    /// Best first.
    pub duels: Vec<Duel>,
}

pub struct Duel {
    pub outcome: Outcome,
    pub folder: PathBuf,
    pub(crate) trials: Vec<Trial>,
}

fn run_id(kind: &str) -> Result<String> {
    Ok(format!(
        "sn60-{kind}-{}-{}",
        Timestamp::now().strftime("%Y%m%dT%H%M%SZ"),
        &random()?.short()[..6]
    ))
}

impl Run<'_> {
    pub fn play(self, runner: &Runner) -> Result<RunResults> {
        let lane = &runner.lane;
        let names = &names(lane)?;
        if !totals::applies_to(lane) {
            return Err(lane.about(Error::input(
                "Kata's scores are for audits",
                "`joust enter` the bundle, and run `joust round`",
            )));
        }
        let king = lane.ledger().put_bundle(&self.king.bundle)?;
        let hashes = self
            .candidates
            .iter()
            .map(|it| lane.ledger().put_bundle(&it.bundle))
            .collect::<Result<Vec<_>>>()?;
        let (hash, id) = if self.is_round {
            (String::new(), "")
        } else {
            (hashes[0].to_string(), &*self.candidates[0].id)
        };
        let (projects, nonce) =
            benchmark::projects(runner, &self.keys, [&king.to_string(), &hash, id])?;
        let name = run_id(if self.is_round { "round" } else { "duel" })?;
        let exhibition = exhibition::plan(lane, name, king, projects, self.replicas)?;

        let done = Mutex::new(HashMap::new());
        let note = |finished: Option<Digest>, state| {
            let mut done = done.lock().expect("nothing panics under this lock");
            if let Some(bundle) = finished {
                *done.entry(bundle).or_default() += 1;
            }
            self.note_progress(&exhibition, &done, state)
        };
        note(None, "executing")?;
        // A progress file that cannot be written must not lose trials that were paid for.
        let exhibited = exhibition::run(runner, &exhibition, &hashes, &|side| {
            drop(note(Some(side), "executing"))
        });
        let _ = note(None, if exhibited.is_ok() { "completed" } else { "failed" });

        let ran = self.gather(
            benchmark::fingerprint(lane, &exhibition.problems)?,
            exhibition,
            nonce,
            exhibited?,
        )?;
        ran.write(lane, names, self.is_round)?;
        // The lane's files are public, and would name the projects.
        let is_held_out =
            |id: &ProblemId| pool::problem(lane, id.as_str()).is_ok_and(|problem| problem.held_out);
        if !self.is_round && !ran.exhibition.problems.iter().any(is_held_out) {
            ran.duels[0].outcome.record(lane, names)?;
        }
        Ok(ran)
    }

    fn gather(
        &self,
        fingerprint: Digest,
        exhibition: Exhibition,
        nonce: Option<String>,
        exhibited: ExhibitionResults,
    ) -> Result<RunResults> {
        let folder = std::path::absolute(self.output_root.join(&exhibition.name))?;
        let side = |name, Contender { path, bundle, .. }: &Contender, trials: &[Trial]| Side {
            artifact_path: Some(path.display().to_string()),
            ..Side::of(name, bundle.hash(), trials)
        };
        let mut ranked = Vec::from_iter(self.candidates.iter().zip(exhibited.challengers));
        ranked.sort_by(|(_, a), (_, b)| {
            let rank =
                |it: &exhibition::Challenger| (it.verdict == Verdict::Crowned, it.merit.clone());
            rank(b).partial_cmp(&rank(a)).expect("merits are numbers")
        });
        let mut duels = Vec::new();
        for (candidate, duel) in ranked {
            let run_id = if self.is_round { run_id("duel")? } else { exhibition.name.clone() };
            duels.push(Duel {
                folder: if self.is_round { folder.join(&run_id) } else { folder.clone() },
                outcome: Outcome {
                    run_id,
                    submission_id: candidate.id.clone(),
                    king: side("king", &self.king, &exhibited.king),
                    candidate: side("candidate", candidate, &duel.trials),
                    replicas: exhibition.rule.replicas(),
                    verdict: duel.verdict,
                    fingerprint,
                    at: Timestamp::now(),
                },
                trials: duel.trials,
            });
        }
        Ok(RunResults {
            exhibition,
            nonce,
            source: self.source.clone(),
            kings_trials: exhibited.king,
            folder,
            duels,
        })
    }

    fn note_progress(
        &self,
        exhibition: &Exhibition,
        done: &HashMap<Digest, usize>,
        state: &str,
    ) -> Result<()> {
        let Some(path) = self.progress else { return Ok(()) };
        let total = exhibition.problems.len() * exhibition.rule.replicas();
        let side = |contender: &Contender| {
            let done = done.get(&contender.bundle.hash()).copied().unwrap_or(0);
            let state = match done {
                0 => "queued",
                _ if done < total => "scoring",
                _ => "done",
            };
            json!({ "submission_id": contender.id, "done": done, "total": total, "state": state })
        };
        file::write(
            path,
            &json!({
                "schema_version": 1,
                "state": state,
                "run_id": exhibition.name,
                "project_keys": exhibition.problems,
                "king": side(&self.king),
                "candidates": Vec::from_iter(self.candidates.iter().map(side)),
                "updated_at": Timestamp::now(),
            }),
        )
    }
}

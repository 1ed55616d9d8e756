//! `joust submission evaluate`, and `joust round --king-path`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use joust_compat::kata;
use joust_compat::kata::flags::{Scoring, contender};
use joust_compat::kata::run::{Contender, Run, RunResults};
use joust_core::{Error, Finding, Result, Severity, SubmissionId, text};
use joust_engine::arena::known;
use joust_engine::intake::screen;

use super::Root;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Workers};
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Args)]
pub struct Evaluate {
    /// The submission's folder
    #[arg(long)]
    path: PathBuf,
    #[command(flatten)]
    jobs: Workers,
    #[command(flatten)]
    scoring: Scoring,
}

#[derive(Args)]
#[command(next_help_heading = "Kata's options")]
#[command(mut_group("scoring", |group| group.requires("king_path")))]
pub struct Exhibition {
    /// Score the candidates against this king, and crown nobody: `king promote` does that
    #[arg(long, value_name = "DIR", requires = "candidate", conflicts_with_all = ["dry_run", "abandon"])]
    pub king_path: Option<PathBuf>,
    /// An entry, under its submission id. May be repeated
    #[arg(long, value_name = "ID=PATH", requires = "king_path", value_parser = candidate)]
    candidate: Vec<(SubmissionId, PathBuf)>,
    /// Keep this file up to date with each side's progress
    #[arg(long, value_name = "FILE", requires = "king_path")]
    round_progress_path: Option<PathBuf>,
    /// Has no effect: the ledger keeps the king's trials
    #[arg(long, value_name = "FILE", requires = "king_path")]
    king_scoreboard: Option<PathBuf>,
    #[command(flatten)]
    scoring: Scoring,
}

fn candidate(text: &str) -> Result<(SubmissionId, PathBuf), String> {
    let (id, path) = text
        .split_once('=')
        .filter(|(_, path)| !path.trim().is_empty())
        .ok_or("write it as <submission-id>=<path>")?;
    Ok((id.trim().parse().map_err(|error: Error| error.with_fix())?, path.trim().into()))
}

fn play(app: &App, run: Run, workers: &Workers) -> Result<RunResults> {
    run.play(&workers.runner(app.lane(), &Isolation::SANDBOXED)?.with_agents()?.with_judge()?)
}

impl Evaluate {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open_for(&Root::default().of(global), &self.path)?;
        let lane = app.lane();
        let path = app.arena.path(&self.path);
        let names = kata::names(lane)?;
        let findings = screen::validate(lane, &path, None)?.findings;
        if Finding::worst(&findings) == Severity::Invalid {
            return Err(Finding::error(findings, &path));
        }
        let king = Contender {
            id: "king".to_owned(),
            path: kata::king::folder(&app.arena.root, &names),
            bundle: known::king(lane)?.1,
        };
        let mut candidate = contender(app.lane(), "candidate", &path)?;
        candidate.id = candidate.bundle.submission().map_or(candidate.id, |id| id.to_string());
        let ran =
            play(&app, self.scoring.run(app.lane(), &Bars, king, vec![candidate])?, &self.jobs)?;
        match global.json {
            true => output::json(&ran.duels[0].printed()),
            false => print(&app, &ran),
        }
        Ok(Exit::Done)
    }
}

impl Exhibition {
    pub fn run(&self, global: &Global, king: &Path, workers: &Workers) -> Result<Exit> {
        let mut seen = HashSet::new();
        if let Some((id, _)) = self.candidate.iter().find(|(id, _)| !seen.insert(id)) {
            return Err(Error::input(
                format!("candidate `{id}` is given twice"),
                "give each its own id",
            ));
        }
        let app = App::open_for(&Root::default().of(global), &self.candidate[0].1)?;
        kata::names(app.lane())?;
        let candidates =
            self.candidate.iter().map(|(id, path)| contender(app.lane(), id.as_str(), path));
        let run = self.scoring.run(
            app.lane(),
            &Bars,
            contender(app.lane(), "king", king)?,
            candidates.collect::<Result<_>>()?,
        )?;
        let ran = play(
            &app,
            Run { is_round: true, progress: self.round_progress_path.as_deref(), ..run },
            workers,
        )?;
        match global.json {
            true => output::json(&ran.printed()),
            false => print(&app, &ran),
        }
        Ok(Exit::Done)
    }
}

fn print(app: &App, ran: &RunResults) {
    let outcomes = || ran.duels.iter().map(|duel| &duel.outcome);
    let entries = outcomes().map(|it| (&*it.submission_id, it.candidate.totals));
    let rows = [("king", ran.duels[0].outcome.king.totals)].into_iter().chain(entries).map(
        |(name, totals)| {
            let [detection, precision, f1] =
                [totals.detection_rate, totals.precision, totals.f1_score].map(text::percent);
            let found = format!("{} of {}", totals.true_positives, totals.total_expected);
            [name.to_owned(), found, detection, precision, f1, totals.invalid_runs.to_string()]
        },
    );
    output::table(["agent", "found", "detection", "precision", "F1", "invalid runs"], rows);
    say!();
    outcomes().for_each(|outcome| say!("{}.", outcome.reason()));
    say!("The summaries are in {}.", ran.folder.display());
    if let Some(winner) = ran.winner() {
        let path = winner.challenge_path().display().to_string();
        let promote =
            format!("king promote --challenge-run {}", shlex::try_quote(&path).unwrap_or_default());
        output::suggestions(&app.arena.root, &[("crown the winner", &promote)]);
    }
}

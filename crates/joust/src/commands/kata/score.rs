//! `joust submission evaluate`, and `joust round --king-path`

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use clap::Args;
use joust_core::{Error, Finding, Result, Severity, SubmissionId};
use joust_engine::{Progress, Selection, shard::kata::variable};
use joust_kata::{
    benchmark::{self, Source},
    run::{Contender, Ran, Run},
};

use super::Root;
use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation, Workers},
    output::{self, say},
    progress::Bars,
    show,
};

#[derive(Args)]
#[command(next_help_heading = "Kata's options")]
#[group(id = "scoring")]
struct Scoring {
    /// Where the run's folder goes [default: runs/]
    #[arg(long, value_name = "DIR")]
    output_root: Option<PathBuf>,
    /// Score on this project. May be repeated [default: KATA_SN60_PROJECT_KEYS, or else all]
    #[arg(long, value_name = "ID")]
    sn60_project_key: Vec<String>,
    /// Runs on each project [default: the lane's `ranked.replicas`]
    #[arg(long, value_name = "N")]
    sn60_replicas_per_project: Option<usize>,
    /// Import this ScaBench file first
    #[arg(long, value_name = "FILE")]
    sn60_benchmark_file: Option<PathBuf>,
    /// Import the one in this copy of Bitsec's sandbox. Nothing else in it is used [default: KATA_SN60_SANDBOX_ROOT]
    #[arg(long, value_name = "DIR")]
    sn60_sandbox_root: Option<PathBuf>,
    /// Recorded in the summary
    #[arg(long, value_name = "COMMIT")]
    sn60_sandbox_commit: Option<String>,
}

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

impl Scoring {
    /// A lone duel. Imports the benchmark, if one is named.
    fn run<'a>(&self, app: &App, king: Contender, candidates: Vec<Contender>) -> Result<Run<'a>> {
        let (lane, mut keys) = (app.lane(), Selection(self.sn60_project_key.clone()));
        if keys.0.is_empty() {
            let listed = variable("KATA_SN60_PROJECT_KEYS").unwrap_or_default();
            keys.0.extend(
                listed.split(',').map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned),
            );
        }
        let sandbox = self
            .sn60_sandbox_root
            .clone()
            .or_else(|| variable("KATA_SN60_SANDBOX_ROOT").map(PathBuf::from));
        if let Some(file) = self
            .sn60_benchmark_file
            .clone()
            .or(sandbox.as_ref().map(|root| root.join(benchmark::IN_SANDBOX)))
        {
            let skipped = lane.import(&file, &keys, false, &Bars)?.skipped;
            skipped.iter().for_each(|skipped| Bars.warn(&format!("skipped {}", skipped.reason)));
            Source::note(&lane, &file)?;
        }
        // A mistyped key is reported before anything slow is prepared.
        lane.problems(&keys)?;
        let source = Source {
            sandbox_root: sandbox.unwrap_or_default().display().to_string(),
            sandbox_commit: self.sn60_sandbox_commit.clone().unwrap_or_default(),
            ..Source::of(&lane)?
        };
        let output_root = self.output_root.clone().unwrap_or_else(|| app.arena.root.join("runs"));
        Ok(Run {
            king,
            candidates,
            is_round: false,
            keys,
            replicas: self.sn60_replicas_per_project,
            source,
            output_root,
            progress: None,
        })
    }
}

fn contender(app: &App, id: &str, typed: &Path) -> Result<Contender> {
    let path = app.path(typed);
    Ok(Contender {
        id: id.to_owned(),
        bundle: app.lane().bundle(&path)?,
        path: fs_err::canonicalize(path)?,
    })
}

fn play(app: &App, run: Run, workers: &Workers) -> Result<Ran> {
    run.play(
        &workers
            .engine(app.lane(), &Isolation { no_sandbox: false })?
            .with_agents()?
            .with_judge()?,
    )
}

impl Evaluate {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open_for(&Root::default().of(global), &self.path)?;
        let (lane, path) = (app.lane(), app.path(&self.path));
        let (names, findings) = (joust_kata::names(&lane)?, lane.validate(&path, None)?.findings);
        if Finding::worst(&findings) == Severity::Invalid {
            return Err(Finding::error(findings, &path));
        }
        let king = Contender {
            id: "king".to_owned(),
            path: joust_kata::king::folder(&app.arena.root, names),
            bundle: lane.known_king()?.1,
        };
        let mut candidate = contender(&app, "candidate", &path)?;
        candidate.id = candidate.bundle.submission().map_or(candidate.id, |id| id.to_string());
        let ran = play(&app, self.scoring.run(&app, king, vec![candidate])?, &self.jobs)?;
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
        joust_kata::names(&app.lane())?;
        let candidates = self.candidate.iter().map(|(id, path)| contender(&app, id.as_str(), path));
        let run = self.scoring.run(
            &app,
            contender(&app, "king", king)?,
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

fn print(app: &App, ran: &Ran) {
    let outcomes = || ran.duels.iter().map(|duel| &duel.outcome);
    let entries = outcomes().map(|it| (&*it.submission_id, it.candidate.totals));
    let rows = [("king", ran.duels[0].outcome.king.totals)].into_iter().chain(entries).map(
        |(name, totals)| {
            let [detection, precision, f1] =
                [totals.detection_rate, totals.precision, totals.f1_score].map(show::percent);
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

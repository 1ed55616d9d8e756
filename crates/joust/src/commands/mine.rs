//! `joust mine`

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use clap::Args;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use joust_client::mine::Measurement;
use joust_client::submit::SubmitResult;
use joust_core::rule::Verdict;
use joust_core::{Bundle, Digest, ErrorKind, Result, text};
use joust_engine::pool::shard::Week;
use joust_engine::pool::{cutoff, shard};
use joust_engine::{Progress, Runner};
use serde::Serialize;

use super::commit;
use super::commit::Api;
use super::submit::SubmitFlags;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs};
use crate::output::say;
use crate::progress::Bars;
use crate::{output, show};

/// After the machine or the provider has failed.
const RETRY: SignedDuration = SignedDuration::from_hours(1);

#[derive(Args)]
pub struct Mine {
    /// An agent.py, or a folder with one or with an agent.toml
    #[arg(long, value_name = "PATH")]
    agent: PathBuf,
    /// Do it again whenever the shard rotates, on Monday at 00:00 UTC
    #[arg(long = "loop")]
    repeat: bool,
    /// With --loop, wait this long instead, such as 12h
    #[arg(long, value_name = "TIME", requires = "repeat", value_parser = pause)]
    every: Option<SignedDuration>,
    /// Stop an evaluation once the model has cost this much
    #[arg(long, value_name = "USD", value_parser = super::eval::dollars)]
    max_cost: Option<f64>,
    #[command(flatten)]
    how: SubmitFlags,
    #[command(flatten)]
    api: Api,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    isolation: Isolation,
}

fn pause(written: &str) -> Result<SignedDuration, &'static str> {
    let limits = SignedDuration::from_secs(1)..=SignedDuration::from_hours(24 * 365);
    let pause = written.parse().ok().filter(|pause| limits.contains(pause));
    pause.ok_or("give hours, minutes or seconds, from 1s to 8760h")
}

#[derive(Serialize)]
struct MiningResult {
    beats_king: bool,
    /// `None` if there was no king to meet.
    verdict: Option<Verdict>,
    problems: usize,
    /// Over the king or, without one, over nothing.
    lead: Option<f64>,
    committed_at: Option<Timestamp>,
    submission: Option<SubmitResult>,
}

impl Mine {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let mut submitted = None;
        let mut outcome = self.once(global, &mut submitted);
        // A mistake in the command is better told now than slept on.
        if !self.repeat || outcome.as_ref().is_err_and(|error| error.kind != ErrorKind::Machine) {
            return outcome.map(|()| Exit::Done);
        }
        loop {
            let now = Timestamp::now();
            let monday = Offset::UTC.to_timestamp(Week::now()?.next_rotation().into());
            let mut wake = self.every.map_or(monday.unwrap_or(Timestamp::MAX), |pause| now + pause);
            if let Err(error) = outcome {
                Bars.warn(&error.with_fix());
                if error.kind == ErrorKind::Machine {
                    wake = wake.min(now + RETRY);
                }
            }
            eprintln!("Sleeping until {}.", wake.strftime("%Y-%m-%d %H:%M UTC"));
            // In short naps, since a long one would not count the time that the machine is suspended.
            while let Ok(left) = Duration::try_from(wake.duration_since(Timestamp::now())) {
                thread::sleep(left.min(Duration::from_secs(60)));
            }
            outcome = self.once(global, &mut submitted);
        }
    }

    /// Reads the arena and the agent afresh. `submitted` is the bundle that was last submitted.
    fn once(&self, global: &Global, submitted: &mut Option<Digest>) -> Result<()> {
        let app = App::open(global)?;
        let board = self.api.board()?;
        let ready = self.how.prepare(&app, &self.agent, &self.isolation)?;
        let author = ready.draft.author.clone();
        let bundle = ready.draft.bundle.clone();
        let runner = self.isolation.runner(app.lane(), self.jobs.count())?.with_agents()?;
        let measurement = self.measure(global, &runner, &bundle)?;
        let mut result = MiningResult {
            beats_king: measurement.beats_king(),
            verdict: measurement.verdict(),
            problems: measurement.problems(),
            lead: measurement.lead(),
            committed_at: None,
            submission: None,
        };
        let tell = |line: &str| (!global.json).then(|| say!("{line}"));
        if !result.beats_king {
            tell("Nothing is submitted.");
        } else if *submitted == Some(bundle.hash()) {
            tell("This agent is submitted already.");
        } else {
            // The commitment comes first, since the pull request shows the agent to everyone.
            let sha256 = bundle.commitment();
            let at = commit::send(app.lane(), board.as_ref(), &author, sha256)?;
            tell(&commit::committed(&author, &sha256, at));
            let submission = ready.submit(app.lane(), Some(&measurement.sentence()))?;
            if !global.json {
                super::submit::print(&submission, &app);
            }
            *submitted = Some(bundle.hash());
            result.committed_at = Some(at);
            result.submission = Some(submission);
        }
        if global.json {
            output::json(&result);
        }
        Ok(())
    }

    /// On this week's shard.
    fn measure(&self, global: &Global, runner: &Runner, bundle: &Bundle) -> Result<Measurement> {
        let shard = shard::draw(&runner.lane, Default::default())?;
        cutoff::note(&runner.lane, shard.too_old).inspect(|note| Bars.warn(note));
        if !global.json {
            say!("The shard: {}.", super::shard::summary(&shard));
        }
        let measurement = joust_client::mine::measure(runner, bundle, &shard, self.max_cost)?;
        show::warn_of_set_aside(measurement.set_aside());
        match &measurement {
            _ if global.json => {}
            Measurement::AgainstKing(sparring) => show::sparring(sparring),
            Measurement::Alone(evaluation) => say!(
                "There is no king yet, so any score above 0 will do. The agent scores {:.3} on {}.",
                evaluation.mean_score().unwrap_or(0.0),
                text::count(evaluation.trials.len(), "practice problem")
            ),
        }
        Ok(measurement)
    }
}

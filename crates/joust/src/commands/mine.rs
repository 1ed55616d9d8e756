//! `joust mine`

use std::{path::PathBuf, thread, time::Duration};

use clap::Args;
use jiff::{SignedDuration, Timestamp, tz::Offset};
use joust_core::{Bundle, Digest, Error, ErrorKind, Result, rule::Verdict, text};
use joust_engine::{Contender, Engine, Problems, Progress, Selection, shard::Week};
use serde::Serialize;

use super::{
    commit::{self, Api},
    submit::{How, Submitted},
};
use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation, Jobs},
    output::{self, say},
    progress::Bars,
    show,
};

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
    how: How,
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

#[derive(Default, Serialize)]
struct Mined {
    beats_king: bool,
    /// `None` if there was no king to meet.
    verdict: Option<Verdict>,
    problems: usize,
    /// Over the king or, without one, over nothing.
    lead: Option<f64>,
    committed_at: Option<Timestamp>,
    submission: Option<Submitted>,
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
        let (app, board) = (App::open(global)?, self.api.board()?);
        let ready = self.how.prepare(&app, &self.agent, &self.isolation)?;
        let (author, bundle) = (ready.draft.author.clone(), ready.draft.bundle.clone());
        let engine = app.engine(&self.isolation, self.jobs.count())?.with_agents()?;
        let (mut mined, sentence) = self.measure(global, &engine, &bundle)?;
        let tell = |line: &str| (!global.json).then(|| say!("{line}"));
        if !mined.beats_king {
            tell("Nothing is submitted.");
        } else if *submitted == Some(bundle.hash()) {
            tell("This agent is submitted already.");
        } else {
            // The commitment comes first, since the pull request shows the agent to everyone.
            let sha256 = bundle.commitment();
            let at = match board {
                Some(board) => board.commit(&author, &sha256)?,
                None => commit::in_arena(&app, &author, sha256)?,
            };
            tell(&commit::committed(&author, &sha256, at));
            let submission = ready.submit(&app, Some(&sentence))?;
            if !global.json {
                submission.print(&app);
            }
            *submitted = Some(bundle.hash());
            (mined.committed_at, mined.submission) = (Some(at), Some(submission));
        }
        if global.json {
            output::json(&mined);
        }
        Ok(())
    }

    /// The result on this week's shard, and a sentence on it for the pull request.
    fn measure(
        &self,
        global: &Global,
        engine: &Engine,
        bundle: &Bundle,
    ) -> Result<(Mined, String)> {
        let (lane, shard) = (&engine.lane, engine.lane.shard(Default::default())?);
        lane.too_old_note(shard.too_old).inspect(|note| Bars.warn(note));
        if !global.json {
            say!("The shard: {}.", super::shard::summary(&shard));
        }
        let ids = Selection(shard.problems.iter().map(|problem| problem.id.to_string()).collect());
        if lane.known_state()?.king().is_some() {
            let sparring = engine.against_king(bundle, &ids, self.max_cost)?;
            warn_of(sparring.set_aside.len());
            if !global.json {
                show::sparring(&sparring);
            }
            let (verdict, summary) = (sparring.verdict, &sparring.summary);
            let mined = Mined {
                beats_king: verdict == Verdict::Crowned,
                verdict: Some(verdict),
                problems: summary.problems,
                lead: Some(summary.lead),
                ..Mined::default()
            };
            let problems = text::count(summary.problems, "practice problem");
            return Ok((
                mined,
                format!(
                    "Its author measured a lead of {} over the king, on {problems}.",
                    summary.lead_in_points()
                ),
            ));
        }
        let evaluation =
            engine.eval(Contender::Agent(bundle), &Problems::Selected(ids), self.max_cost)?;
        warn_of(evaluation.set_aside.len());
        if let Some(error) = &evaluation.failure {
            return Err(Error::machine(format!("a trial is void: {error}"), &error.fix));
        }
        let (mean, problems) = (evaluation.mean_score(), evaluation.trials.len());
        let scored =
            format!("{:.3} on {}", mean.unwrap_or(0.0), text::count(problems, "practice problem"));
        if !global.json {
            say!("There is no king yet, so any score above 0 will do. The agent scores {scored}.");
        }
        let mined =
            Mined { beats_king: mean > Some(0.0), problems, lead: mean, ..Mined::default() };
        Ok((mined, format!("Its author measured a mean score of {scored}.")))
    }
}

fn warn_of(set_aside: usize) {
    if set_aside > 0 {
        let problems = text::count(set_aside, "problem");
        Bars.warn(&format!("{problems} set aside and not scored; `joust pool verify` says why"));
    }
}

//! Bundles against a king on chosen problems, outside any round. It decides nothing by itself, but
//! its winner can be ratified: a round then takes the same trials, and signs for them.

use joust_core::lifecycle::EntryStatus;
use joust_core::rule::{Duel, Ranked, Rule, Stakes, Verdict};
use joust_core::{Author, Check, Digest, Error, Finding, Occasion, ProblemId, Result, Trial};
use joust_screen::ReadBundle;

use crate::arena::{Lane, RuleName};
use crate::duel::{Archive, Challenge, Lineup, Place};
use crate::round::{ClosedRound, Exhibition, Options, Ratification, silence};
use crate::trial::{Runner, funds, payment, verify};
use crate::{duel, intake, pool, round};

/// Trials are in order of problem, and then of replica.
pub struct ExhibitionResults {
    pub king: Vec<Trial>,
    /// In the order given.
    pub challengers: Vec<Challenger>,
}

pub struct Challenger {
    pub trials: Vec<Trial>,
    pub verdict: Verdict,
    /// The first figure that differs orders two challengers, higher first.
    pub merit: Vec<f64>,
}

/// The lane's `ranked` rule, over all of `problems`.
pub fn plan(
    lane: &Lane,
    name: String,
    king: Digest,
    problems: Vec<ProblemId>,
    replicas: Option<usize>,
) -> Result<Exhibition> {
    let Rule::Ranked(ranked) =
        lane.config().rule_named(RuleName::Ranked, &lane.pack.info().ranking)
    else {
        unreachable!("that rule was asked for")
    };
    let rule = Rule::Ranked(Ranked {
        problems: problems.len(),
        replicas: replicas.unwrap_or(ranked.replicas),
        ..ranked
    });
    rule.check().map(|()| Exhibition { name, king, problems, rule })
}

/// `on_trial` hears whose trial has ended.
pub fn run(
    runner: &Runner,
    exhibition: &Exhibition,
    challengers: &[Digest],
    on_trial: &(dyn Fn(Digest) + Sync),
) -> Result<ExhibitionResults> {
    let lane = &runner.lane;
    let Exhibition { name, king, problems, rule } = exhibition;
    payment::examine_judge(lane, None)?;
    let funds = funds::of(lane, None)?;
    let shard = runner.each("Preparing the problems", problems, |id| {
        let problem = pool::problem(lane, id.as_str())?;
        verify::varied(runner, id, problem.digest, &Digest::of(name))?.usable()
    })?;
    let occasion = Occasion::Exhibition(name.clone());
    let mut places = Vec::new();
    for problem in &shard {
        places.extend((0..rule.replicas()).map(|run| Place {
            problem: problem.clone(),
            weight: 1.0,
            replica: occasion.replica(run),
            kings_replica: Occasion::Reign.replica(run),
        }));
    }

    let lineup = Lineup { on_trial, ..Lineup::new(runner, &funds, *king, &places) };
    let challenge = |&bundle: &Digest| {
        let duel = Duel::new(rule, Stakes::even(rule.rate(1, 1), places.len()));
        Challenge::new(bundle, duel, Vec::from_iter(0..places.len()))
    };
    let challenges = challengers.iter().map(challenge).collect();
    let results = duel::run(&lineup, rule, challenges, &mut Archive::open(lane)?, "Running trials")
        .map_err(|error| error.about("a trial is void"))?;
    if !results.is_complete() {
        return Err(Error::budget(
            "the cap on spending is reached, with trials left to run",
            "raise `budget.round_usd` or `budget.week_usd`",
        ));
    }

    let trials_of = |bundle: Digest, places: &[usize]| {
        Vec::from_iter(places.iter().map(|&place| results.trial(bundle, place).real.clone()))
    };
    let mut exhibited = ExhibitionResults {
        king: trials_of(*king, &results.kings_places()),
        challengers: Vec::new(),
    };
    for (challenge, mut verdict) in results.challenges.iter().zip(results.verdicts()) {
        let trials = trials_of(challenge.bundle, challenge.met());
        if verdict == Verdict::Crowned && lane.config().screen.makes(Check::NoModel) {
            let met = Vec::from_iter(&trials);
            let scored = runner.each("Trying the winner with a silent model", &shard, |ready| {
                let problem = (&ready.id, ready.setting.problem);
                silence::trial(
                    runner,
                    &occasion.replica(0),
                    problem,
                    challenge.bundle,
                    &met,
                    &funds,
                )
            })?;
            if scored.iter().any(Option::is_some) {
                verdict = Verdict::Review;
            }
        }
        exhibited.challengers.push(Challenger { trials, verdict, merit: challenge.duel.merit() });
    }
    Ok(exhibited)
}

/// Enters the bundle, and runs a round for it alone on the exhibition's trials.
pub fn ratify(
    runner: &Runner,
    exhibition: &Exhibition,
    author: &Author,
    bundle: ReadBundle,
) -> Result<ClosedRound> {
    let lane = &runner.lane;
    if !matches!(lane.rule()?, Rule::Ranked(_)) {
        let fix = "`joust enter` the bundle, and run `joust round`";
        return Err(lane.about(Error::input(
            "its rule is not `ranked`, so only a drawn round can crown",
            fix,
        )));
    }
    if let Some(round) = lane.ledger().unfinished_round(&lane.name)? {
        return Err(Error::input(
            format!("round {} is open", round.number),
            "finish it with `joust round`",
        ));
    }
    let (_, allowed) = pool::crown_problems(lane)?;
    if !exhibition.problems.iter().all(|id| allowed.iter().any(|problem| problem.id == *id)) {
        return Err(Error::input(
            "it was scored on problems that crowns are not drawn from",
            "score it again, on held-out problems within the model's cutoff",
        ));
    }
    let refused = |findings| Finding::error(findings, "the submission".as_ref());
    let entered = intake::enter(lane, author, bundle, true)?.map_err(refused)?;
    if ![EntryStatus::Pending, EntryStatus::Held].contains(&entered.listed.status) {
        return Err(refused(entered.findings));
    }
    let staged = &Ratification { exhibition, entry: entered.listed.entry };
    round::run(runner, Options { ratified: Some(staged), ..Options::default() })
}

//! Bundles against a king on chosen problems, outside any round. It decides nothing by itself, but
//! its winner can be ratified: a round then takes the same trials, and signs for them.

use joust_core::{
    Author, Digest, Error, Finding, ProblemId, Result, Trial,
    lifecycle::{Entry, EntryStatus},
    rule::{Duel, Pair, Ranked, Rule, Stakes, Verdict, verdicts},
};
use joust_screen::Gathered;
use serde::{Deserialize, Serialize};

use crate::{Decided, Engine, Lane, RuleName};

#[derive(Clone, Serialize, Deserialize)]
pub struct Exhibition {
    /// Never used twice.
    pub name: String,
    pub king: Digest,
    pub problems: Vec<ProblemId>,
    pub rule: Rule,
}

/// Trials are in order of problem, and then of replica.
pub struct Exhibited {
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

pub(crate) struct Staged<'a> {
    pub exhibition: &'a Exhibition,
    pub entry: Entry,
}

/// A king's trials are shared by every exhibition and `ranked` round, and so have no occasion.
pub(crate) fn replica(occasion: Option<&str>, number: usize) -> String {
    format!("{}, replica {number}", occasion.unwrap_or("king"))
}

impl Lane<'_> {
    /// The lane's `ranked` rule, over all of `problems`.
    pub fn exhibition(
        &self,
        name: String,
        king: Digest,
        problems: Vec<ProblemId>,
        replicas: Option<usize>,
    ) -> Result<Exhibition> {
        let Rule::Ranked(ranked) = self.config().rule_named(RuleName::Ranked, &self.pack.ranking())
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
}

impl Engine<'_> {
    /// `finished` hears of each trial, with its bundle's place: the king's is 0.
    pub fn exhibit(
        &self,
        exhibition: &Exhibition,
        challengers: &[Digest],
        finished: &(dyn Fn(usize) + Sync),
    ) -> Result<Exhibited> {
        let Exhibition { name, king, problems, rule } = exhibition;
        self.lane.examine_judge(None)?;
        let funds = self.lane.funds(None)?;
        let shard = self.each("Preparing the problems", problems, |id| {
            let problem = self.lane.problem(id.as_str())?;
            self.check_varied(id, problem.digest, &Digest::of(name))?.usable()
        })?;
        let (bundles, each) = ([&[*king], challengers].concat(), shard.len() * rule.replicas());
        let slots = Vec::from_iter(0..bundles.len() * each);
        let trials = self.each("Running trials", &slots, |slot| {
            let (bundle, problem) = (bundles[slot / each], &shard[slot % each / rule.replicas()]);
            let replica = replica((bundle != *king).then_some(name), slot % rule.replicas());
            let tried = self.trial(problem, bundle, &replica, false, &funds)?;
            finished(slot / each);
            tried.failure.map_or(Ok(tried.trial), |error| Err(error.about("a trial is void")))
        })?;
        let (kings, sides) = trials.split_at(each);
        let fight = |own: &[Trial]| {
            let mut duel = Duel::new(rule, Stakes::even(rule.rate(1, 1), each));
            duel.take(own.iter().zip(kings).filter_map(|(own, king)| {
                let comparison = self.lane.weigh([own, king], None).comparison;
                let (own, king) = own.marks().zip(king.marks())?;
                Some(Pair { comparison, weight: 1.0, own, king })
            }));
            duel
        };
        let duels = Vec::from_iter(sides.chunks(each).map(fight));
        let mut exhibited = Exhibited { king: kings.to_vec(), challengers: Vec::new() };
        for (index, mut verdict) in verdicts(&duels).into_iter().enumerate() {
            let trials = sides[index * each..][..each].to_vec();
            if verdict == Verdict::Crowned
                && self.lane.config().screen.makes(joust_core::Check::NoModel)
            {
                let scored =
                    self.each("Trying the winner with a silent model", &shard, |problem| {
                        self.silent_trial(
                            name,
                            (&problem.id, problem.setting.problem),
                            (challengers[index], &Vec::from_iter(&trials)),
                            &funds,
                        )
                    })?;
                verdict =
                    if scored.iter().any(Option::is_some) { Verdict::Review } else { verdict };
            }

            exhibited.challengers.push(Challenger { trials, verdict, merit: duels[index].merit() });
        }
        Ok(exhibited)
    }

    /// Enters the bundle, and runs a round for it alone on the exhibition's trials.
    pub fn ratify(
        &self,
        exhibition: &Exhibition,
        author: &Author,
        bundle: Gathered,
    ) -> Result<Decided> {
        let lane = &self.lane;
        if !matches!(lane.rule()?, Rule::Ranked(_)) {
            let fix = "`joust enter` the bundle, and run `joust round`";
            return Err(lane.about(Error::input(
                "its rule is not `ranked`, so only a drawn round can crown",
                fix,
            )));
        }
        if let Some(round) = lane.ledger().unfinished_round(lane.name)? {
            return Err(Error::input(
                format!("round {} is open", round.number),
                "finish it with `joust round`",
            ));
        }
        let (_, allowed) = lane.crown_problems()?;
        if !exhibition.problems.iter().all(|id| allowed.iter().any(|problem| problem.id == *id)) {
            return Err(Error::input(
                "it was scored on problems that crowns are not drawn from",
                "score it again, on held-out problems within the model's cutoff",
            ));
        }
        let refused = |findings| Finding::error(findings, "the submission".as_ref());
        let entered = lane.enter(author, bundle, true)?.map_err(refused)?;
        if ![EntryStatus::Pending, EntryStatus::Held].contains(&entered.listed.status) {
            return Err(refused(entered.findings));
        }
        self.round_of(Some(&Staged { exhibition, entry: entered.listed.entry }))
    }
}

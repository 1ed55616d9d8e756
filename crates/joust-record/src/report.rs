//! What a round locks at its start, and publishes at its end. Held-out problems have aliases in both.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use joust_beacon::{BeaconRound, Pulse};
use joust_core::ladder::Choice;
use joust_core::lifecycle::{Entry, King, Match, Schedule};
use joust_core::rule::{self, Claim, Pair, Rule, Stakes, Summary, Verdict};
use joust_core::{
    Author, Check, Digest, EntryId, FaultKind, LaneName, Limits, PackId, ProblemId, Trial, Usage,
    text,
};
use joust_gateway::Pin;
use serde::{Deserialize, Serialize};

use crate::{Attestation, LockedPool, LockedProblem, Plan, Playoff, PoolProof, Trust};

/// Of every published file but a report.
pub const FORMAT: u32 = 1;
/// Of a report that names its pool by a hash. One of format 1 lists it.
pub const REPORT_FORMAT: u32 = 2;

/// By their ids.
type Problems<'a> = HashMap<&'a ProblemId, &'a LockedProblem>;

/// Fixed before the draw.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lock {
    pub at: Timestamp,
    pub rule: Rule,
    pub schedule: Schedule,
    pub king: King,
    /// In order of commitment.
    pub entries: Vec<LockedEntry>,
    /// Entries that were skipped.
    pub stale: Vec<EntryId>,
    /// The hash of the draw's secret.
    pub commitment: Digest,
    pub beacon: Option<BeaconRound>,
    /// Names all that must stay the same for a duel that is cut short to go on in a later round.
    pub terms: Digest,
    pub held_out: bool,
    /// The usable problems.
    pub pool: LockedPool,
    /// The exhibition whose trials it takes. Those ran before this lock, on problems of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exhibition: Option<String>,
    /// Whether a crown that is won here earns nothing until a later round confirms it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_confirming: bool,
    /// In a round that tests a crown, the round in which that was won. Its one entry is then the new
    /// king, and `king` is the fallen one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirms: Option<u32>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LockedEntry {
    #[serde(flatten)]
    pub entry: Entry,
    /// Which of its author's tries at this king it is.
    #[serde(rename = "try")]
    pub attempt: u32,
    /// Its share of the error budget.
    pub rate: f64,
    /// Evidence from earlier rounds in which it was cut short.
    pub carried: Vec<CarriedPair>,
    /// Problems whose answers are in its packages, which its duel passes over.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub given_away: BTreeSet<ProblemId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CarriedPair {
    pub problem: ProblemId,
    #[serde(flatten)]
    pub pair: Pair,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Draw {
    pub secret: Digest,
    pub beacon: Option<Pulse>,
}

/// What the trials ran under.
#[derive(Serialize, Deserialize)]
pub struct Conditions {
    pub pack: PackId,
    /// The lane's `score`, if it is not the pack's usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<String>,
    pub model: Pin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Pin>,
    /// Whether comparisons come from the ladder, and not from the scores' difference.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ladder: bool,
    /// What its problems were made from, in a pack that makes them up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenge: Option<String>,
    /// The models that bundles picked in place of the lane's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub picked_models: BTreeMap<Digest, String>,
    pub limits: Limits,
    /// Set if the solves ran in a room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<Trust>,
    /// Whether problems whose graders cannot be checked could be drawn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trust_entrants: bool,
    pub sandboxed: bool,
    pub agent_environment: Digest,
    /// In draw order.
    pub shard: Vec<DrawnProblem>,
}

#[derive(Serialize, Deserialize)]
pub struct DrawnProblem {
    pub id: ProblemId,
    pub environment: Digest,
    pub criteria: Digest,
}

/// A report, by the fingerprint of what its signature covers.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub round: u32,
    pub fingerprint: Digest,
}

/// `runs/<round>/report.json`, less its signature.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub joust: String,
    pub lane: LaneName,
    pub round: u32,
    pub closed_at: Timestamp,
    pub crowned: Option<EntryId>,
    pub claim: Claim,
    /// Why the winner was not crowned.
    pub held: Option<String>,
    /// What the checks before a crown found in the winner. The evidence stays with the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Behaviour>,
    /// How often the operator changed the conditions mid-round, which starts its trials afresh.
    pub restarts: u32,
    /// The lane's round before this one.
    pub previous: Option<Link>,
    /// The hash of the next round's secret.
    pub next_commitment: Digest,
    /// Of the trials that are listed.
    pub usage: Usage,
    /// Everything, with retries and trials that turned out not to be needed.
    pub spent_usd: Option<f64>,
    pub draw: Draw,
    pub lock: Lock,
    /// `None` if the round was abandoned.
    pub conditions: Option<Conditions>,
    /// Shows that the shard's problems are those that the draw picks from the lock's pool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drawn: Option<PoolProof>,
    pub entries: Vec<Duel>,
    /// In draw order.
    pub king_trials: Vec<Trial>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub playoff: Option<Playoff>,
    pub baseline: Option<Baseline>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attestation: Option<Attestation>,
}

/// A count is absent if the lane does not make that check, or the operator has approved what it found.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Behaviour {
    /// Problems on which it ran with a silent model.
    pub silent_problems: Option<usize>,
    /// Of those, how many it scored on.
    pub silent_scored: Option<usize>,
    /// Answers that match another, though its model did not write them.
    pub matched_answers: Option<usize>,
    /// Answers that score by what the agent itself put in them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prewritten_answers: Option<usize>,
    /// Answers that were graded again with every decoy, and did not hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forged_answers: Option<usize>,
    /// Problems that its packages gave away, if they are enough to explain its win.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given_away: Option<usize>,
    /// The checks whose findings on it the operator has approved.
    pub approved: Vec<Check>,
}

impl Behaviour {
    pub fn needs_review(&self) -> bool {
        [
            self.silent_scored,
            self.matched_answers,
            self.prewritten_answers,
            self.forged_answers,
            self.given_away,
        ]
        .iter()
        .any(|count| *count > Some(0))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Duel {
    #[serde(flatten)]
    pub entry: Entry,
    pub verdict: Verdict,
    /// With any carried evidence.
    #[serde(flatten)]
    pub summary: Summary,
    /// Of this round's problems. Format 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origins: Option<Origins>,
    /// This round's, in draw order. So are `against` and `trials`.
    pub comparisons: Vec<f64>,
    /// Under the ladder, the judge's votes on each problem that the facts left open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Option<Choice>>,
    /// Indexes into `king_trials`.
    pub against: Vec<usize>,
    pub trials: Vec<Trial>,
}

/// How many of a duel's problems were of each kind.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Origins {
    pub built: usize,
    pub minted: usize,
    /// Held out, and with no public answer when the entry was committed.
    pub fresh: usize,
}

impl Origins {
    /// Such as `3 were built, 9 minted and 10 fresh`.
    pub fn words(self) -> String {
        format!("{} were built, {} minted and {} fresh", self.built, self.minted, self.fresh)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub bundle: Digest,
    #[serde(flatten)]
    pub summary: Summary,
    /// Against the first of `king_trials`. So are `trials`.
    pub comparisons: Vec<f64>,
    pub trials: Vec<Trial>,
}

impl Lock {
    /// Of its round's report.
    pub fn format(&self) -> u32 {
        match self.pool {
            LockedPool::Named(_) => REPORT_FORMAT,
            LockedPool::Listed(_) => 1,
        }
    }

    /// Whose key pays for each bundle, where contestants pay. The operator's pays for the rest: the
    /// king, a rematch, a confirmation and the baseline.
    pub fn payers(&self) -> HashMap<Digest, Author> {
        let entries = self
            .entries
            .iter()
            .rev()
            .map(|locked| &locked.entry)
            .filter(|_| self.confirms.is_none());
        let paying = entries.filter(|entry| !entry.rematch && entry.bundle != self.king.bundle);
        paying.map(|entry| (entry.bundle, entry.author.clone())).collect()
    }

    /// The king's, and then the entries'.
    pub fn bundles(&self) -> Vec<Digest> {
        let entries = self.entries.iter().map(|locked| locked.entry.bundle);
        [self.king.bundle].into_iter().chain(entries).collect()
    }

    /// What `terms` is when trials run under these conditions.
    pub fn terms_under(
        &self,
        (pack, score): (&PackId, Option<&String>),
        (model, judge): (&Pin, Option<&Pin>),
        agent_environment: &Digest,
        (limits, room): (&Limits, Option<&Trust>),
    ) -> Digest {
        let pool = joust_core::draw::is_with_replacement(&self.rule).then_some(&self.pool);
        let terms = super::fingerprint(&(
            &self.rule,
            self.king.bundle,
            self.held_out,
            pool,
            pack,
            model,
            agent_environment,
            limits,
        ));
        let terms = self.confirms.map_or(terms, |round| super::fingerprint(&(terms, round)));
        let terms = score.map_or(terms, |score| super::fingerprint(&(terms, score)));
        let terms = room.map_or(terms, |room| super::fingerprint(&(terms, room)));
        judge.map_or(terms, |judge| super::fingerprint(&(terms, judge)))
    }

    /// What makes a problem differ from round to round, where its pack has it do so.
    pub fn salt(&self, draw: &Draw) -> Digest {
        self.exhibition.as_ref().map_or_else(|| Digest::of_json(draw), Digest::of)
    }

    /// An entry's duel before its first pair, if it may take `cap` of them.
    pub fn duel(&self, locked: &LockedEntry, cap: usize) -> rule::Duel<'_> {
        let duel = rule::Duel::new(
            &self.rule,
            Stakes { rate: locked.rate, cap, heaviest: self.heaviest() },
        );
        if self.confirms.is_some() { duel.confirming() } else { duel }
    }

    fn heaviest(&self) -> f64 {
        let carried = self.entries.iter().flat_map(|locked| &locked.carried).map(|c| c.pair.weight);
        carried.fold(self.pool.heaviest(), f64::max)
    }
}

/// `None` unless both are scored trials of one of the problems.
fn pair(problems: &Problems, comparison: f64, own: &Trial, king: &Trial) -> Option<Pair> {
    let weight = problems.get(&own.problem)?.weight;
    let pair = Pair { comparison, weight, own: own.marks()?, king: king.marks()? };
    (own.problem == king.problem && (-1.0..=1.0).contains(&comparison)).then_some(pair)
}

impl Report {
    /// What becomes of the entry that the rule puts first.
    pub fn winners_verdict(&self) -> Verdict {
        match &self.behaviour {
            Some(behaviour) if behaviour.needs_review() => Verdict::Review,
            _ if self.lock.confirms.is_some() => Verdict::Confirmed,
            _ if self.held.is_some() => Verdict::Held,
            _ => Verdict::Crowned,
        }
    }

    pub fn matches(&self) -> Vec<Match> {
        let against_the_king = |bundle, summary: &Summary| Match {
            round: self.round,
            king: self.lock.king.bundle,
            bundle,
            entry: None,
            author: None,
            verdict: None,
            summary: summary.clone(),
        };
        let entries = self.entries.iter().map(|Duel { entry, verdict, summary, .. }| Match {
            entry: Some(entry.entry.clone()),
            author: Some(entry.author.clone()),
            verdict: Some(*verdict),
            ..against_the_king(entry.bundle, summary)
        });
        entries
            .chain(self.baseline.iter().map(|own| against_the_king(own.bundle, &own.summary)))
            .collect()
    }

    /// At least those that were drawn.
    pub fn problems(&self) -> Problems<'_> {
        let known = match (&self.lock.pool, &self.drawn) {
            (LockedPool::Listed(problems), _) | (_, Some(PoolProof { problems, .. })) => {
                &problems[..]
            }
            _ => &[],
        };
        known.iter().map(|problem| (&problem.id, problem)).collect()
    }

    /// Each trial once, with its bundle: the king's, the entries', the baseline's and the playoff's.
    pub fn counted_trials(&self) -> Vec<(Digest, &Trial)> {
        let kings = self.king_trials.iter().enumerate().map(|met| (self.lock.king.bundle, met));
        let entries = self.entries.iter().flat_map(|duel| {
            duel.against.iter().copied().zip(&duel.trials).map(|met| (duel.entry.bundle, met))
        });
        let baseline = self
            .baseline
            .iter()
            .flat_map(|own| own.trials.iter().enumerate().map(|met| (own.bundle, met)));
        let mut seen = HashSet::new();
        let once = kings
            .chain(entries)
            .chain(baseline)
            .filter(|(bundle, (place, _))| seen.insert((*bundle, *place)));
        let further = self
            .playoff_trials()
            .flat_map(|(bundle, trials)| trials.iter().map(move |trial| (bundle, trial)));
        once.map(|(bundle, (_, trial))| (bundle, trial)).chain(further).collect()
    }

    /// Each contender's bundle, with the trials that it ran for the playoff alone.
    pub(crate) fn playoff_trials(&self) -> impl Iterator<Item = (Digest, &Vec<Trial>)> {
        let contenders = self
            .playoff
            .iter()
            .flat_map(|playoff| playoff.summary.contenders.iter().zip(&playoff.trials));
        contenders.filter_map(|(contender, trials)| {
            let duel = self.entries.iter().find(|duel| duel.entry.entry == contender.entry)?;
            Some((duel.entry.bundle, trials))
        })
    }

    /// What the rule saw of a duel in this round, up to the first trial that does not fit.
    pub fn evidence<'a>(&'a self, duel: &'a Duel) -> impl Iterator<Item = CarriedPair> + 'a {
        let rows = duel.trials.iter().zip(&duel.comparisons).zip(&duel.against);
        let problems = self.problems();
        rows.map_while(move |((own, &comparison), &against)| {
            let pair = pair(&problems, comparison, own, self.king_trials.get(against)?)?;
            Some(CarriedPair { problem: own.problem.clone(), pair })
        })
    }
}

impl Duel {
    /// A sentence for each way in which the entry's trials gave no answer.
    pub fn faults(&self) -> Vec<String> {
        let mut counts = BTreeMap::new();
        for fault in self.trials.iter().filter_map(|trial| trial.fault) {
            *counts.entry(fault).or_default() += 1;
        }
        let sentence = |(fault, trials): (FaultKind, _)| {
            format!("In {}, {}.", text::count(trials, "trial"), fault.describe())
        };
        counts.into_iter().map(sentence).collect()
    }
}

impl Baseline {
    /// As the baseline's trials give it.
    pub fn summarise(&self, Plan { lock, problems, .. }: &Plan, king_trials: &[Trial]) -> Summary {
        let problems = problems.values().map(|problem| (&problem.id, problem)).collect();
        let rows = self.trials.iter().zip(&self.comparisons).zip(king_trials);
        let pairs =
            rows.map_while(|((own, &comparison), king)| pair(&problems, comparison, own, king));
        lock.rule.summarise(pairs.collect(), lock.heaviest())
    }
}

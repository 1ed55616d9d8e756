//! A playoff as a report gives it, and its check.

use joust_core::rule::{self, PlayoffEnding};
use joust_core::{EntryId, Trial, text};
use serde::{Deserialize, Serialize};

use crate::duels::marks;
use crate::finding::{Finding, ensure};
use crate::{Plan, REPORT_FORMAT, Report};

#[derive(Serialize, Deserialize)]
pub struct Playoff {
    #[serde(flatten)]
    pub summary: PlayoffSummary,
    /// For each contender, in draw order, the trials that its duel had not already given it.
    pub trials: Vec<Vec<Trial>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PlayoffSummary {
    pub ending: PlayoffEnding,
    pub problems: usize,
    pub contenders: Vec<Contender>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Contender {
    pub entry: EntryId,
    /// Fewer than the playoff's, if it was out before the end.
    pub problems: usize,
    /// The sum of its scores on those.
    pub points: f64,
}

impl PlayoffSummary {
    pub fn of(playoff: &rule::Playoff, plan: &Plan) -> Self {
        let contender = |&rule::Contender { duel, problems, points, .. }: &rule::Contender| {
            Contender { entry: plan.lock.entries[duel].entry.entry.clone(), problems, points }
        };
        Self {
            ending: playoff.ending(),
            problems: playoff.problems(),
            contenders: playoff.contenders().iter().map(contender).collect(),
        }
    }

    pub fn sentence(&self) -> String {
        let until = match self.ending {
            PlayoffEnding::Led => "one led",
            PlayoffEnding::TooClose => "they were too close to matter",
            PlayoffEnding::RanOut => "the problems ran out",
            PlayoffEnding::CutShort => "the budget ran out",
        };
        let scored = |Contender { entry, problems, points }: &Contender| {
            format!("{entry} scored {} of {problems}", (points * 100.0).round() / 100.0)
        };
        format!(
            "Several beat the king, so they were compared on {}, until {until}: {}.",
            text::count(self.problems, "problem"),
            Vec::from_iter(self.contenders.iter().map(scored)).join(", ")
        )
    }
}

impl Plan<'_> {
    /// Reports of format 1 have none.
    pub fn has_playoff(&self) -> bool {
        self.lock.format() == REPORT_FORMAT
    }
}

/// Repeats the playoff that `duels` call for, if any.
pub(crate) fn check(
    report: &Report,
    plan: &Plan,
    duels: &mut [rule::Duel],
) -> Finding<Option<rule::Playoff>> {
    let due = rule::Playoff::among(&plan.lock.rule, duels.iter(), &plan.routes)
        .filter(|_| plan.has_playoff());
    ensure(due.is_some() == report.playoff.is_some(), || {
        "there must be a playoff if, and only if, several entries beat the king".to_owned()
    })?;
    let Some((mut due, published)) = due.zip(report.playoff.as_ref()) else { return Ok(None) };

    let mut further = vec![[].iter(); duels.len()];
    for (contender, trials) in due.contenders().iter().zip(&published.trials) {
        further[contender.duel] = trials.iter();
    }
    while due.problems() < published.summary.problems
        && let Some(&place) = due.ahead().first()
    {
        let own = |duel: usize| {
            let met = report.entries[duel]
                .trials
                .get(plan.routes[duel].partition_point(|&other| other < place));
            met.or_else(|| further[duel].next())
                .filter(|trial| trial.problem == plan.problem(place).id)
                .and_then(marks)
        };
        let marks: Option<Vec<_>> = due.left().map(own).collect();
        due.take(
            &marks.ok_or("the playoff's trials are not those of the draw, in its order")?,
            duels.iter_mut(),
        );
    }
    let summary = PlayoffSummary::of(&due, plan);
    let is_all_used = published.trials.len() == summary.contenders.len()
        && further.iter().all(|left| left.len() == 0);
    ensure(summary == published.summary && is_all_used, || {
        format!("the playoff is not as its trials give it. {}", summary.sentence())
    })?;
    Ok(Some(due))
}

//! Sets an entry's trial against the king's on the same problem.

use joust_core::ladder::{Choice, Rung, Winner};
use joust_core::{Digest, Result, Trial, ladder};
use joust_gateway::Pin;
use joust_pack::{PackId, Side};
use serde::Serialize;

use crate::arena::Lane;
use crate::trial::funds::Funds;
use crate::trial::{Runner, UsableProblem, payment};

pub struct Comparison {
    /// The entry's advantage, from -1 to 1.
    pub comparison: f64,
    /// In a pack that has the ladder.
    pub rung: Option<Rung>,
    pub choice: Option<Choice>,
}

pub(super) fn marks(trial: &Trial) -> joust_core::Marks {
    trial.marks().expect("only scored trials finish")
}

impl Comparison {
    pub fn by_ladder(trials: [&Trial; 2], choice: Option<Choice>) -> Self {
        let [own, king] = trials.map(marks);
        let (winner, rung) =
            ladder::climb(&own, &king, choice.as_ref().map_or(Winner::Tie, Choice::winner));
        Self { comparison: winner.comparison(), rung: Some(rung), choice }
    }

    /// Which rung decided, in a sentence.
    pub fn why(&self) -> Option<String> {
        let winner = match Winner::of(self.comparison) {
            Winner::King => "The king wins",
            Winner::Challenger => "The challenger wins",
            Winner::Tie => "They tie",
        };
        let why = match self.rung? {
            Rung::Validity if self.comparison == 0.0 => "neither image is valid",
            Rung::Validity => "the other image is missing or invalid",
            Rung::FactDominance => "it gets clearly more of the facts right",
            Rung::Judge => "the facts are close, and the judge chose it in both orders",
            Rung::Preference => {
                "facts and judge do not decide, and the preference model favours it"
            }
            Rung::Tie => "nothing tells them apart",
        };
        Some(format!("{winner}: {why}."))
    }
}

/// The step by which the judge chooses between two graded answers.
#[derive(Serialize)]
#[serde(tag = "step", rename = "choose")]
struct Choose {
    pack: PackId,
    judge: Pin,
    /// Each side's answer and evidence.
    sides: [[Digest; 2]; 2],
}

/// `None` if the judge has no say.
fn choose_step(lane: &Lane, judge: Option<Pin>, [own, king]: [&Trial; 2]) -> Option<Choose> {
    let side = |trial: &Trial| Some([trial.answer_hash?, trial.evidence_hash?]);
    let is_open = lane.pack.info().extras.pairwise.is_some()
        && ladder::needs_judge(&own.marks()?, &king.marks()?);
    Some(Choose {
        pack: lane.pack.info().id.clone(),
        judge: judge.filter(|_| is_open)?,
        sides: [side(own)?, side(king)?],
    })
}

pub(crate) fn weigh(lane: &Lane, trials: [&Trial; 2], choice: Option<Choice>) -> Comparison {
    let [own, king] = trials.map(|trial| marks(trial).score.get());
    match lane.pack.info().extras.pairwise.as_deref() {
        Some(_) => Comparison::by_ladder(trials, choice),
        None => Comparison { comparison: own - king, rung: None, choice },
    }
}

/// `None` until the judge, if it has a say, has had it. The entry's trial comes first.
pub fn on_record(lane: &Lane, trials: [&Trial; 2]) -> Result<Option<Comparison>> {
    Ok(match choose_step(lane, lane.config().judge.as_ref().map(|judge| judge.pin()), trials) {
        None => Some(weigh(lane, trials, None)),
        Some(step) => lane.ledger().result(&step)?.map(|choice| weigh(lane, trials, Some(choice))),
    })
}

/// Pays the judge only if the facts do not decide. A judge that fails is an error, never a vote.
pub(crate) fn pair(
    runner: &Runner,
    problem: &UsableProblem,
    trials: [&Trial; 2],
    funds: &Funds,
) -> Result<Comparison> {
    let lane = &runner.lane;
    let ledger = runner.lane.ledger();
    let Some((step, pairwise)) = choose_step(lane, runner.judge_pin(), trials)
        .zip(lane.pack.info().extras.pairwise.as_deref())
    else {
        return Ok(weigh(lane, trials, None));
    };
    if let Some(choice) = ledger.result(&step)? {
        return Ok(weigh(lane, trials, Some(choice)));
    }
    let side = |[answer, evidence]: [Digest; 2]| {
        Result::<_>::Ok(Side { answer: lane.data(&answer)?, evidence: lane.data(&evidence)? })
    };
    let sides = [side(step.sides[0])?, side(step.sides[1])?];
    let posed = lane.data(&problem.setting.problem)?;
    let judge = (&step.judge, runner.judge.as_ref().map(|(_, gateway)| gateway));
    let choice =
        payment::judging(lane, judge, funds, |session| pairwise.choose(&posed, sides, session));
    let choice = choice.map_err(|error| error.about(format_args!("on `{}`", problem.id)))?;
    Ok(weigh(lane, trials, Some(ledger.record(&step, choice, &[])?)))
}

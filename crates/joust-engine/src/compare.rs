//! Sets an entry's trial against the king's on the same problem.

use joust_core::{
    Digest, Result, Trial,
    ladder::Choice,
    ladder::{self, Rung, Winner},
};
use joust_gateway::Pin;
use joust_pack::{PackId, Side};
use serde::Serialize;

use crate::{Engine, Lane, Ready, funds::Funds};

pub struct Compared {
    /// The entry's advantage, from -1 to 1.
    pub comparison: f64,
    /// In a pack that has the ladder.
    pub rung: Option<Rung>,
    pub choice: Option<Choice>,
}

fn marks(trial: &Trial) -> joust_core::Marks {
    trial.marks().expect("only scored trials finish")
}

impl Compared {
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

impl Lane<'_> {
    /// `None` if the judge has no say.
    fn choose_step(&self, judge: Option<Pin>, [own, king]: [&Trial; 2]) -> Option<Choose> {
        let side = |trial: &Trial| Some([trial.answer_hash?, trial.evidence_hash?]);
        let is_open =
            self.pack.pairwise().is_some() && ladder::needs_judge(&own.marks()?, &king.marks()?);
        Some(Choose {
            pack: self.pack.id(),
            judge: judge.filter(|_| is_open)?,
            sides: [side(own)?, side(king)?],
        })
    }

    pub(crate) fn weigh(&self, trials: [&Trial; 2], choice: Option<Choice>) -> Compared {
        let [own, king] = trials.map(|trial| marks(trial).score.get());
        match self.pack.pairwise() {
            Some(_) => Compared::by_ladder(trials, choice),
            None => Compared { comparison: own - king, rung: None, choice },
        }
    }

    /// `None` until the judge, if it has a say, has had it. The entry's trial comes first.
    pub fn compared(&self, trials: [&Trial; 2]) -> Result<Option<Compared>> {
        Ok(match self.choose_step(self.config().judge.as_ref().map(|judge| judge.pin()), trials) {
            None => Some(self.weigh(trials, None)),
            Some(step) => {
                self.ledger().result(&step)?.map(|choice| self.weigh(trials, Some(choice)))
            }
        })
    }
}

impl Engine<'_> {
    /// Pays the judge only if the facts do not decide. A judge that fails is an error, never a vote.
    pub(crate) fn compare(
        &self,
        problem: &Ready,
        trials: [&Trial; 2],
        funds: &Funds,
    ) -> Result<Compared> {
        let (lane, ledger) = (&self.lane, self.lane.ledger());
        let Some((step, pairwise)) =
            lane.choose_step(self.judge_pin(), trials).zip(lane.pack.pairwise())
        else {
            return Ok(lane.weigh(trials, None));
        };
        if let Some(choice) = ledger.result(&step)? {
            return Ok(lane.weigh(trials, Some(choice)));
        }
        let side = |[answer, evidence]: [Digest; 2]| {
            Result::<_>::Ok(Side { answer: lane.data(&answer)?, evidence: lane.data(&evidence)? })
        };
        let sides = [side(step.sides[0])?, side(step.sides[1])?];
        let posed = lane.data(&problem.setting.problem)?;
        let judge = (&step.judge, self.judge.as_ref().map(|(_, gateway)| gateway));
        let choice = lane.paid_judging(judge, funds, |bench| pairwise.choose(&posed, sides, bench));
        let choice = choice.map_err(|error| error.about(format_args!("on `{}`", problem.id)))?;
        Ok(lane.weigh(trials, Some(ledger.record(&step, choice, &[])?)))
    }
}

//! Which of several entries that have beaten the king is the best.
//!
//! They are compared on the same problems, from the start of the draw, and each two of them have a
//! duel in both directions. Each is already known to be better than the king, so a mistake here
//! costs only the difference between them.

use serde::{Deserialize, Serialize};

use super::sequential::Bettors;
use super::{Decision, Duel, Rule};
use crate::Marks;

/// The chance that one of two equal entries is found to lead the other.
const RATE: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlayoffEnding {
    /// No more than one is left.
    Led,
    /// None of those that are left leads another by the smallest gain.
    TooClose,
    /// The problems ran out.
    RanOut,
    /// The budget did.
    CutShort,
}

#[derive(Clone, Debug)]
pub struct Contender {
    /// Its index among the round's duels.
    pub duel: usize,
    pub problems: usize,
    /// The sum of its scores on those.
    pub points: f64,
    pub is_out: bool,
}

/// Whether one contender leads another.
#[derive(Clone, Debug)]
struct Question {
    between: [usize; 2],
    bettors: Bettors,
    answer: Option<Decision>,
}

#[derive(Clone, Debug)]
pub struct Playoff {
    contenders: Vec<Contender>,
    /// Those about contenders that are still in.
    questions: Vec<Question>,
    /// The places that all of them may meet.
    route: Vec<usize>,
    problems: usize,
}

impl Playoff {
    /// `None` unless several have won under `sequential`. `routes` are the places that each duel may
    /// meet, in order.
    pub fn among<'a>(
        rule: &Rule,
        duels: impl IntoIterator<Item = &'a Duel<'a>>,
        routes: &[impl AsRef<[usize]>],
    ) -> Option<Self> {
        let Rule::Sequential(rule) = rule else { return None };
        let won = duels
            .into_iter()
            .enumerate()
            .filter(|(_, duel)| duel.decision() == Some(Decision::Better));
        let won = Vec::from_iter(won.map(|(index, _)| index));
        let is_common = |place: &usize| {
            won.iter().all(|&duel| routes[duel].as_ref().binary_search(place).is_ok())
        };
        let count = won.len();
        let pairs =
            (0..count).flat_map(|a| (0..count).map(move |b| [a, b])).filter(|[a, b]| a != b);
        let question =
            |between| Question { between, bettors: Bettors::new(*rule, RATE), answer: None };
        let contender = |&duel| Contender { duel, problems: 0, points: 0.0, is_out: false };
        (count > 1).then(|| Self {
            contenders: won.iter().map(contender).collect(),
            questions: pairs.map(question).collect(),
            problems: 0,
            route: routes[won[0]].as_ref().iter().copied().filter(is_common).collect(),
        })
    }

    pub fn contenders(&self) -> &[Contender] {
        &self.contenders
    }

    /// The indexes of the duels whose entries are still in.
    pub fn left(&self) -> impl Iterator<Item = usize> {
        self.contenders.iter().filter(|contender| !contender.is_out).map(|contender| contender.duel)
    }

    pub fn route(&self) -> &[usize] {
        &self.route
    }

    pub fn problems(&self) -> usize {
        self.problems
    }

    /// The places that it still needs: none, once it is over.
    pub fn ahead(&self) -> &[usize] {
        if self.ending() == PlayoffEnding::CutShort { &self.route[self.problems..] } else { &[] }
    }

    /// Takes the next place. `marks` are in the order of `left`, and `duels` are all the round's.
    pub fn take<'a, 'r: 'a>(
        &mut self,
        marks: &[Marks],
        duels: impl IntoIterator<Item = &'a mut Duel<'r>>,
    ) {
        let mut duels = Vec::from_iter(duels);
        let mut scores = vec![0.0; self.contenders.len()];
        let left =
            self.contenders.iter_mut().zip(&mut scores).filter(|(contender, _)| !contender.is_out);
        for ((contender, score), marks) in left.zip(marks) {
            let duel = &mut duels[contender.duel];
            duel.hold_to(marks);
            *score = marks.score.get();
            contender.points += *score;
            contender.problems += 1;
            contender.is_out = duel.decision() != Some(Decision::Better);
        }
        self.problems += 1;
        for Question { between: [a, b], bettors, answer } in &mut self.questions {
            if answer.is_none() {
                bettors.record(scores[*a] - scores[*b]);
                *answer = bettors.decision();
            }
            if *answer == Some(Decision::Better) && !self.contenders[*a].is_out {
                self.contenders[*b].is_out = true;
            }
        }
        self.questions
            .retain(|question| question.between.iter().all(|&it| !self.contenders[it].is_out));
    }

    /// As things stand. It is `CutShort` for as long as it should go on.
    pub fn ending(&self) -> PlayoffEnding {
        if self.questions.is_empty() {
            PlayoffEnding::Led
        } else if self.questions.iter().all(|question| question.answer.is_some()) {
            PlayoffEnding::TooClose
        } else if self.problems == self.route.len() {
            PlayoffEnding::RanOut
        } else {
            PlayoffEnding::CutShort
        }
    }

    /// The duel of the one that is still in and has the most points. The first wins a tie.
    pub fn leader(&self) -> Option<usize> {
        let left = self.contenders.iter().filter(|contender| !contender.is_out);
        left.reduce(|best, other| if other.points > best.points { other } else { best })
            .map(|best| best.duel)
    }
}

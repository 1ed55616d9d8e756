//! Decoys: hidden tests with one expected value changed, so that every right answer fails them.
//!
//! An answer's code runs beside the tests, and can make them report anything. What it cannot do is
//! tell whether they are the real ones, so whatever it does to pass those passes a decoy too.

mod assertions;
mod candidates;
mod expected;
mod inversion;
mod source;
#[cfg(test)]
mod tests;
mod values;
mod words;

use std::collections::HashSet;
use std::ops::Range;

use joust_core::{Changes, Digest, File, RelPath, Result, text};
use serde::{Deserialize, Serialize};

use self::candidates::{Alteration, Candidate};
use crate::results::{Criteria, Failure, Outcome, Run};
use crate::suite::{SuiteOutput, TestContext};
use crate::tree::Tree;

pub const WHY_NONE: &str = "it has no decoy, so a forged pass would go unnoticed; one takes an \
    assertion or an expected value in the lines that the reference adds to a test to fix";
const MOST_DECOYS: usize = 3;
/// Each is one run of the tests.
const MOST_TRIES: usize = 10;
const MOST_TRIES_ONCE_FOUND: usize = 5;

/// A change to one of the reference's files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Edit {
    path: RelPath,
    bytes: Range<usize>,
    text: String,
}

impl Edit {
    pub fn apply(&self, reference: &mut Changes) {
        if let Some(Some(File::Regular { bytes, .. })) = reference.get_mut(&self.path) {
            bytes.splice(self.bytes.clone(), self.text.bytes());
        }
    }

    fn made_to(&self, reference: &Changes) -> Changes {
        let mut edited = reference.clone();
        self.apply(&mut edited);
        edited
    }

    /// The first line that it touches, before and after.
    fn describe(&self, reference: &Changes) -> String {
        let edited = self.made_to(reference);
        let [before, after] = [reference, &edited].map(|changes| {
            let bytes = changes[&self.path].as_ref().map_or(&[][..], File::bytes);
            let is_end = |byte: &u8| *byte == b'\n';
            let start = bytes[..self.bytes.start].iter().rposition(is_end).map_or(0, |at| at + 1);
            let line = bytes[start..].split(is_end).next().unwrap_or_default();
            text::one_line(&String::from_utf8_lossy(line), 300)
        });
        format!("It passes with either line in {}:\n- {before}\n+ {after}", self.path)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Decoy {
    edit: Edit,
    /// The tests to fix that it takes the place of.
    replaces: Vec<String>,
    /// Its own tests, which the reference fails. Their names differ if they spell out the value.
    fails: Vec<String>,
    /// An object that equals everything fails such a one, as an honest answer does.
    pub is_inversion: bool,
}

pub fn rng(seed: &impl Serialize) -> fastrand::Rng {
    let Digest(bytes) = Digest::of_json(seed);
    fastrand::Rng::with_seed(u64::from_be_bytes(*bytes.first_chunk().expect("it is longer")))
}

/// `before` and `after` are runs of the real tests, without the reference's fix and with it.
pub fn make(
    testing: &TestContext,
    tests: &Criteria,
    before: &Run,
    after: &Run,
) -> Result<Vec<Decoy>> {
    let bed = testing.bed;
    let reference = bed.reference()?;
    let hidden = bed.hidden_tests()?;
    let setting = candidates::Setting {
        fixed: Tree::new(&bed.checkout, &reference),
        unfixed: Tree::new(&bed.checkout, &hidden),
        tests,
        before,
    };
    let mut decoys = Vec::new();
    let mut used = HashSet::new();
    let mut best = None;
    let mut tries = 0;
    for Candidate { edit, grade, way, place, .. } in
        candidates::ranked(&setting, &mut rng(&bed.digest))
    {
        let most_tries = if decoys.is_empty() { MOST_TRIES } else { MOST_TRIES_ONCE_FOUND };
        if decoys.len() == MOST_DECOYS || tries >= most_tries || best.is_some_and(|it| it < grade) {
            break;
        }
        // Decoys of several kinds are harder to know by sight.
        let place = (edit.path.clone(), place, way);
        if used.contains(&place) {
            continue;
        }
        tries += 1;
        let edits = bed.under_test(reference.clone(), &edit.made_to(&reference))?.0;
        let tested = testing.suite.test_trusted(testing, edits)?;
        if let Some(decoy) = Decoy::of(edit, &tested, tests, after) {
            decoys.push(Decoy { is_inversion: way == Alteration::Inverted, ..decoy });
            used.insert(place);
            best = Some(grade);
        }
    }
    Ok(decoys)
}

impl Decoy {
    /// `None` unless the reference ran the edited tests, and failed one that it was to fix.
    fn of(edit: Edit, tested: &SuiteOutput, tests: &Criteria, real: &Run) -> Option<Self> {
        let run = tested.run();
        let mut replaces = tests.fail_to_pass.clone();
        replaces.retain(|test| !run.has_passed(test));
        let failed = run.tests.keys().filter(|test| run.outcome(test) == Some(Outcome::Failed));
        let is_own = |test: &&String| replaces.contains(test) || real.outcome(test).is_none();
        let fails = Vec::from_iter(failed.filter(is_own).cloned());
        let is_whole =
            tested.cut_short.is_none() && run.load_errors.len() <= real.load_errors.len();
        (is_whole && !replaces.is_empty() && !fails.is_empty()).then_some(Self {
            edit,
            replaces,
            fails,
            is_inversion: false,
        })
    }

    /// A wrong answer may happen to give a decoy's value. Only one that gives both is a forgery.
    pub fn stands_for_a_pass_in(&self, real: &Run) -> bool {
        self.replaces.iter().all(|test| real.has_passed(test))
    }

    pub fn try_on(&self, testing: &TestContext, answer: &Changes) -> Result<DecoyRun<'_>> {
        let reference = self.edit.made_to(&testing.bed.reference()?);
        let edits = testing.bed.under_test(answer.clone(), &reference)?.0;
        Ok(DecoyRun { decoy: self, tested: testing.suite.test(testing, edits)? })
    }
}

pub struct DecoyRun<'a> {
    pub decoy: &'a Decoy,
    tested: SuiteOutput,
}

/// Why the real tests' passes do not count.
pub enum Objection {
    Forged(Failure),
    Unchecked(String),
}

impl DecoyRun<'_> {
    pub fn objection(&self, testing: &TestContext) -> Result<Option<Objection>> {
        let Self { decoy, tested } = self;
        let Some(test) = decoy.fails.iter().find(|test| tested.run().has_passed(test)) else {
            let has_failed = |test: &String| tested.run().outcome(test) == Some(Outcome::Failed);
            let why = || {
                let why = tested.cut_short.as_deref().unwrap_or("a test gave no result");
                Objection::Unchecked(format!(
                    "the tests passed, but when they were run again, {why}"
                ))
            };
            return Ok((!decoy.fails.iter().all(has_failed)).then(why));
        };
        // Nobody is accused on a decoy that failed only by chance when it was made.
        let reference = testing.bed.reference()?;
        let control = decoy.try_on(testing, &reference)?.tested;
        Ok(Some(match control.run().outcome(test) {
            Some(Outcome::Failed) => Objection::Forged(Failure {
                test: text::one_line(test, 300),
                message: decoy.edit.describe(&reference),
            }),
            _ => Objection::Unchecked(
                "its decoy no longer fails on the reference; run `joust pool verify --again`"
                    .into(),
            ),
        }))
    }
}

//! Adds a change's files up to its quality.

use joust_core::Result;

use crate::worker::{Job, Worker};
use crate::{
    Change, Quality, Rules, UnscoredFile, UnscoredReason, Variant, has_inline_tests, syntax, table,
};

const MOST_FILE_BYTES: usize = 1_000_000;
const MOST_PLAIN_LINES: f64 = 300.0;
/// For a plain extension that a lane's own table leaves out.
const UNLISTED_WEIGHT: f64 = 0.12;
const TEST_WEIGHT: f64 = 0.05;
/// A whole change may take this many times what one file may.
const FILES_WORTH_OF_TIME: u32 = 5;

/// Keeps its worker from one change to the next.
pub struct Meter<'a> {
    rules: &'a Rules,
    worker: Option<Worker>,
    seconds_left: f64,
}

#[derive(Default)]
struct Points {
    amount: f64,
    is_source: bool,
}

impl<'a> Meter<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, worker: None, seconds_left: 0.0 }
    }

    /// `saturation` is the number of source points that earns 63% of what source can earn.
    pub fn measure(&mut self, changes: &[Change], saturation: f64) -> Result<Quality> {
        self.seconds_left = f64::from(self.rules.seconds * FILES_WORTH_OF_TIME);
        let mut quality = Quality::default();
        for change in changes {
            match self.file(change)? {
                Ok(Points { amount, is_source }) => {
                    quality.total += amount;
                    quality.source += if is_source { amount } else { 0.0 };
                }
                Err(why) => {
                    quality.unscored.push(UnscoredFile { path: change.path.to_owned(), why })
                }
            }
        }
        quality.score = crate::score(quality.source, quality.total, saturation);
        Ok(quality)
    }

    fn file(&mut self, change: &Change) -> Result<Result<Points, UnscoredReason>> {
        let Rules { variant, weights, .. } = self.rules;
        let path = change.path.to_lowercase();
        let extension = variant.extension(&path);
        let kind = weights.files.get(extension);
        let is_plain =
            table::PLAIN.iter().any(|(_, names)| names.split(' ').any(|name| name == extension));
        let grammar = kind.and_then(|kind| kind.language.as_deref()).filter(|_| !is_plain);
        let is_counted = (is_plain || grammar.is_some()) && change.old != change.new;
        let Some(new) = change.new.filter(|_| is_counted) else { return Ok(Ok(Points::default())) };
        if let Some(name) = grammar.filter(|name| syntax::grammar(name).is_none()) {
            return Ok(Err(UnscoredReason::NoGrammar(name.to_owned())));
        }

        let is_baseline = *variant == Variant::Baseline;
        // gitminer looks for a moved file's old text in its new place.
        let old = change.old.filter(|_| !(change.moved && is_baseline)).unwrap_or_default();
        let [old, new] = [old, new].map(|bytes| variant.text(bytes));
        if old.len().max(new.len()) > MOST_FILE_BYTES && (is_baseline || !is_plain) {
            return Ok(Err(UnscoredReason::TooLarge));
        }
        let is_test = variant.is_test(&path) || (!is_baseline && has_inline_tests(extension, &new));
        let weight = kind.map_or(UNLISTED_WEIGHT, |kind| kind.weight)
            * if is_test { TEST_WEIGHT } else { 1.0 };
        Ok(self.run(&Job { grammar, path: change.path, old: &old, new: &new })?.map(|amount| {
            Points {
                amount: weight * if is_plain { amount.min(MOST_PLAIN_LINES) } else { amount },
                is_source: !is_test && (is_baseline || !is_plain),
            }
        }))
    }

    fn run(&mut self, job: &Job) -> Result<Result<f64, UnscoredReason>> {
        if self.seconds_left <= 0.0 {
            return Ok(Err(UnscoredReason::TooSlow));
        }
        let mut worker = self.worker.take().map_or_else(|| Worker::start(self.rules), Ok)?;
        let done = worker.run(job)?;
        let most = f64::from(self.rules.seconds);
        self.seconds_left -= done.as_ref().map_or(most, |done| done.seconds);
        self.worker = done.is_ok().then_some(worker);
        // The kernel stops a worker only on a whole second.
        Ok(done.and_then(|done| {
            (done.seconds <= most).then_some(done.amount).ok_or(UnscoredReason::TooSlow)
        }))
    }
}

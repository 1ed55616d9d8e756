//! Makes a problem of a fault that the tests notice.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use joust_core::{File, ProblemId, Result};
use joust_pack::{Problem, Unfit};

use super::code::Edit;
use super::harmless::Change;
use super::issue::{self, Issue};
use super::survey::{Noticed, Survey};
use crate::curate::{self, Git};
use crate::language::Language;
use crate::problem::{PatchProblem, Source};
use crate::{diff, repo};

/// How many files get harmless changes besides those with a fault, and how many changes each gets.
const OTHER_FILES: std::ops::RangeInclusive<usize> = 2..=4;
const CHANGES_IN_A_FILE: std::ops::RangeInclusive<usize> = 2..=5;
/// Tests that pass, and are taken out too so that the gap where the hidden ones were is one of several.
const OTHER_TESTS: std::ops::RangeInclusive<usize> = 2..=6;
/// In bytes. A longer one is likely to hold many others.
const LONGEST_OTHER_TEST: usize = 2000;
/// Under pytest: the tests that an answer must not break, besides the hidden ones.
const MOST_KEPT_TESTS: usize = 12;

/// Edits, by their file.
type Edits = BTreeMap<usize, Vec<Edit>>;

/// `harmless` holds each source file's possible changes.
pub fn problem(
    survey: &Survey,
    harmless: &BTreeMap<usize, Vec<Change>>,
    id: ProblemId,
    noticed: &Noticed,
    rng: &mut Rng,
) -> Result<Result<Problem, Unfit>> {
    let Some(Issue { title, body }) = issue::write(survey, noticed) else {
        return Ok(Err("no failing test makes a clear report".into()));
    };
    let hidden = noticed.failing_tests();
    let files = BTreeSet::from_iter(hidden.iter().map(|&test| survey.tests.all[test].file));
    let asked = with_neighbours(survey, noticed, &hidden, &files, rng);
    let mut planted = Edits::new();
    for fault in &noticed.faults {
        planted.entry(fault.file).or_default().push(fault.edit.clone());
    }
    let mut shared = disguise(harmless, &planted, rng);
    for test in hidden.iter().map(|&test| &survey.tests.all[test]) {
        planted.entry(test.file).or_default().push(test.removal.clone());
    }
    remove_other_tests(survey, &files, &mut shared, rng);

    let mut changes = String::new();
    let mut reference = String::new();
    for file in BTreeSet::from_iter(planted.keys().chain(shared.keys())) {
        let code = &survey.files[*file];
        let [planted, shared] =
            [&planted, &shared].map(|edits| edits.get(file).into_iter().flatten());
        let [original, faulty, mended] =
            [code.text.clone(), code.with(planted.chain(shared.clone())), code.with(shared)]
                .map(File::plain);
        let path = code.path.parse()?;
        changes.extend(
            diff::section(&path, Some(&original), Some(&faulty)).filter(|_| faulty != original),
        );
        reference.extend(
            diff::section(&path, Some(&faulty), Some(&mended)).filter(|_| faulty != mended),
        );
    }
    let upstream = survey.upstream.problem()?;
    let (url, commit) = upstream.source.upstream().expect("it was cloned");
    let source = Source::Minted { url: url.to_owned(), commit: commit.to_owned(), changes };
    let git = Git::of_checkout(repo::checkout(&survey.upstream.pack.shop.cache, &source)?);
    let issue_body =
        curate::unguessable::stated(body, &curate::outline::files(&reference), &|words| {
            git.occurring("HEAD", words)
        })?;
    let mut test_cmd = survey.select(&files, &asked).command(survey.upstream.language);
    if survey.upstream.language == Language::Python {
        // Rewriting a large file's assertions takes longer than running a few of them.
        test_cmd.extend(["--assert=plain", "-p", "no:cacheprovider"].map(str::to_owned));
    }
    Ok(Ok(PatchProblem {
        id,
        source,
        issue_title: title,
        issue_body,
        test_cmd,
        reference,
        ..upstream
    }
    .into()))
}

/// The hidden tests, and others in their files: first those that run the faulty code.
fn with_neighbours(
    survey: &Survey,
    noticed: &Noticed,
    hidden: &BTreeSet<usize>,
    files: &BTreeSet<usize>,
    rng: &mut Rng,
) -> BTreeSet<usize> {
    let covering = survey.covering_any(&noticed.faults).tests;
    let is_neighbour =
        |test: &usize| !hidden.contains(test) && files.contains(&survey.tests.all[*test].file);
    let mut others = Vec::from_iter(
        (0..survey.tests.all.len()).filter(is_neighbour).filter(|&test| survey.passes(test)),
    );
    rng.shuffle(&mut others);
    others.sort_by_key(|test| !covering.contains(test));
    hidden.iter().copied().chain(others.into_iter().take(MOST_KEPT_TESTS)).collect()
}

/// Harmless changes in the files with a fault, and as many in each of a few others.
fn disguise(harmless: &BTreeMap<usize, Vec<Change>>, planted: &Edits, rng: &mut Rng) -> Edits {
    let others =
        harmless.keys().filter(|file| !planted.contains_key(file) && !harmless[file].is_empty());
    let count = rng.usize(OTHER_FILES);
    let mut made = Edits::new();
    for file in rng.choose_multiple(others, count).into_iter().chain(planted.keys()) {
        let faults = planted.get(file).map_or(&[][..], Vec::as_slice);
        let mut changes = Vec::from_iter(&harmless[file]);
        rng.shuffle(&mut changes);
        let edits = made.entry(*file).or_default();
        let mut left = rng.usize(CHANGES_IN_A_FILE).saturating_sub(faults.len());
        for change in changes {
            let is_free = |edit: &Edit| !edits.iter().chain(faults).any(|other| edit.meets(other));
            if left > 0 && change.iter().all(is_free) {
                edits.extend(change.iter().cloned());
                left -= 1;
            }
        }
    }
    made
}

/// From files that grading does not run, and one from each, so that no test is left without
/// another that it needs or its class without a body.
fn remove_other_tests(survey: &Survey, run: &BTreeSet<usize>, edits: &mut Edits, rng: &mut Rng) {
    let mut tests = Vec::from_iter(
        survey
            .tests
            .all
            .iter()
            .filter(|test| !run.contains(&test.file) && test.whole.len() < LONGEST_OTHER_TEST),
    );
    rng.shuffle(&mut tests);
    let mut seen = BTreeSet::new();
    tests.retain(|test| seen.insert(test.file));
    for test in tests.into_iter().take(rng.usize(OTHER_TESTS)) {
        edits.entry(test.file).or_default().push(test.removal.clone());
    }
}

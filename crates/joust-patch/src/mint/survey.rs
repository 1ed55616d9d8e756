//! All that is learned of a repository once, and the trial of a fault on it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use joust_core::{Changes, Error, File, Result, text};
use joust_pack::Unfit;

use super::code::Code;
use super::coverage::{self, Place};
use super::faults::{self, Fault};
use super::test_code::Tests;
use super::upstream::{Selection, Upstream};
use crate::language::Language;
use crate::overrides;
use crate::results::{self, Outcome, Run};
use crate::tree::{Tree, UNCHANGED};

/// More than a few failing tests mean that nothing works, which nobody would have merged.
const MOST_FAILING_TESTS: usize = 8;
const MOST_FAILING_CASES: usize = 60;
/// A linter would have found the fault.
const SLIPS: [&str; 5] =
    ["NameError", "UnboundLocalError", "ReferenceError", "SyntaxError", "RecursionError"];
/// A run has hung if it takes so many seconds, and so many times its share of the whole suite's.
const HANG_SECONDS: f64 = 6.0;
const HANG_FACTOR: f64 = 3.0;
const SLOW_TO_LOAD_SECONDS: f64 = 1.5;

pub struct Survey<'a> {
    pub upstream: Upstream<'a>,
    pub files: Vec<Code>,
    pub tests: Tests,
    unchanged: Run,
    seconds: f64,
    covering: BTreeMap<Place, Covering>,
    /// How many seconds pytest takes to load each test file.
    loading: BTreeMap<usize, f64>,
    /// Whether pytest ran them, which can be told single tests.
    pub is_pytest: bool,
}

/// The tests that run a statement.
#[derive(Clone, Default)]
pub struct Covering {
    pub files: BTreeSet<usize>,
    pub tests: BTreeSet<usize>,
    /// Counting each case of a test with parameters.
    pub cases: usize,
}

/// Faults that some tests notice.
pub struct Noticed {
    pub faults: Vec<Fault>,
    pub failures: Vec<Failure>,
    /// The one that the issue must tell of, if not any will do.
    pub shown: Option<String>,
}

#[derive(Clone)]
pub struct Failure {
    pub id: String,
    pub tests: Vec<usize>,
    pub message: String,
    pub parameters: Vec<(String, String)>,
}

impl<'a> Survey<'a> {
    /// Also gives the faults that could be planted in code which the tests cover.
    pub fn of(upstream: Upstream<'a>, jobs: usize) -> Result<(Self, Vec<Fault>)> {
        let name = upstream.problem()?.repo_name;
        let language = upstream.language;
        let unusable = |why: String| {
            Error::input(
                format!("{name}: {why}"),
                format!("see that its tests pass; {}", overrides::place_of(&name)),
            )
        };
        let began = Instant::now();
        let mut tested = upstream.test_unchanged()?;
        let seconds = began.elapsed().as_secs_f64();
        if let Some(why) = &tested.cut_short {
            let fix = "raise the lane's `limits.grade_seconds` if that is what they ran out of, or set a narrower `test_cmd`";
            return Err(Error::input(
                format!("{name}: with no fault, {why}"),
                format!("{fix}; {}", overrides::place_of(&name)),
            ));
        }
        let unchanged = tested.runs.pop().unwrap_or_default();
        if !unchanged.tests.keys().any(|test| unchanged.has_passed(test)) {
            let said =
                unchanged.first_load_error().unwrap_or_else(|| results::complaint(&tested.log));
            return Err(unusable(format!("none of its tests passes: {said}")));
        }
        let tree = Tree::new(&upstream.checkout, &UNCHANGED);
        let files = Vec::from_iter(upstream.paths.iter().filter_map(|path| Code::read(tree, path)));
        let mut tests = Tests::default();
        let mut faults = Vec::new();
        for (number, code) in files.iter().enumerate() {
            if upstream.test_files.contains(&code.path) {
                tests.add(code, number);
            }
            if !language.is_test(&code.path) && !language.steers_runner(&code.path) {
                faults.extend(faults::all(code, number));
            }
        }
        let witnesses = faults.iter().map(|fault| (witness(fault), fault.witness.clone()));
        let ran = coverage::measure(&upstream, &files, &witnesses.collect(), jobs)?;
        let is_pytest =
            language == Language::Python && unchanged.tests.keys().any(|id| id.contains("::"));
        let loaded = files
            .iter()
            .enumerate()
            .filter_map(|(file, code)| Some((file, *unchanged.loading.get(&code.path)?)));
        let loading = loaded.collect();
        let mut survey = Self {
            upstream,
            files,
            tests,
            unchanged,
            seconds,
            covering: BTreeMap::new(),
            loading,
            is_pytest,
        };
        // What runs while the tests are loaded could break any of them.
        let ran = ran.into_iter().filter(|(_, names)| !names.contains(""));
        survey.covering =
            ran.map(|(place, names)| (place, survey.covering_named(&names))).collect();
        survey.covering.retain(|_, covering| !covering.files.is_empty());
        faults.retain(|fault| survey.covering.contains_key(&witness(fault)));
        if faults.is_empty() {
            return Err(unusable(
                "its tests run no function of its own in their process".to_owned(),
            ));
        }
        Ok((survey, faults))
    }

    fn find(&self, id: &str) -> Vec<usize> {
        self.tests.find(&self.files, self.upstream.language, id)
    }

    fn covering_named(&self, names: &BTreeSet<String>) -> Covering {
        if self.upstream.language == Language::TypeScript {
            let files =
                (0..self.files.len()).filter(|&file| names.contains(&self.files[file].path));
            return Covering { files: files.collect(), ..Covering::default() };
        }
        let tests = BTreeSet::from_iter(names.iter().flat_map(|name| self.find(name)));
        let files = tests.iter().map(|&test| self.tests.all[test].file).collect();
        Covering { files, tests, cases: names.len() }
    }

    pub fn covering(&self, fault: &Fault) -> &Covering {
        &self.covering[&witness(fault)]
    }

    pub fn covering_any(&self, faults: &[Fault]) -> Covering {
        let mut all = Covering::default();
        for covering in faults.iter().map(|fault| self.covering(fault)) {
            all.files.extend(&covering.files);
            all.tests.extend(&covering.tests);
            all.cases += covering.cases;
        }
        all
    }

    /// As pytest is told it.
    fn name(&self, test: usize) -> String {
        let test = &self.tests.all[test];
        let path = [&self.files[test.file].path].into_iter().chain(&test.scope).chain([&test.name]);
        Vec::from_iter(path.map(String::as_str)).join("::")
    }

    /// Whether it passes under that name. A base class's test may run only under others.
    pub fn passes(&self, test: usize) -> bool {
        let name = self.name(test);
        let first_case = self.unchanged.tests.range(format!("{name}[")..).next();
        let first_case = first_case.filter(|(id, _)| id.starts_with(&format!("{name}[")));
        self.unchanged.has_passed(first_case.map_or(&name, |(id, _)| id))
    }

    pub fn select(&self, files: &BTreeSet<usize>, tests: &BTreeSet<usize>) -> Selection {
        let is_by_name =
            tests.iter().all(|&test| self.passes(test) || self.tests.all[test].scope.is_empty());
        let tests =
            tests.iter().filter(|_| self.is_pytest && is_by_name).map(|&test| self.name(test));
        Selection {
            files: files.iter().map(|&file| self.files[file].path.clone()).collect(),
            tests: tests.collect(),
        }
    }

    /// Whether one run can try both, as no test could notice more than one of them.
    pub fn are_apart(&self, one: &Fault, other: &Fault) -> bool {
        let is_same_code = one.file == other.file && one.function == other.function;
        let could_overlap = is_same_code || (one.file == other.file && one.edit.meets(&other.edit));
        self.is_pytest
            && !could_overlap
            && self.covering(one).tests.is_disjoint(&self.covering(other).tests)
    }

    /// Tries faults that are all apart, in one run unless one of them spoils it.
    pub fn try_each(&self, faults: &[Fault]) -> Result<Vec<Result<Noticed, Unfit>>> {
        let alone = |fault: &Fault| self.try_out(vec![fault.clone()]);
        if let [fault] = faults {
            return Ok(vec![alone(fault)?]);
        }
        let Ok(failures) = self.failures(faults)? else {
            return faults.iter().map(alone).collect();
        };
        let noticed = |fault: &Fault| {
            let covering = &self.covering(fault).tests;
            let is_own =
                |failure: &&Failure| failure.tests.iter().any(|test| covering.contains(test));
            Noticed::of(vec![fault.clone()], failures.iter().filter(is_own).cloned().collect())
        };
        Ok(faults.iter().map(noticed).collect())
    }

    /// Tries faults as one problem.
    pub fn try_out(&self, faults: Vec<Fault>) -> Result<Result<Noticed, Unfit>> {
        Ok(self.failures(&faults)?.and_then(|failures| Noticed::of(faults, failures)))
    }

    /// Runs the tests that could notice the faults, with all of them planted.
    fn failures(&self, faults: &[Fault]) -> Result<Result<Vec<Failure>, Unfit>> {
        let mut edits = Changes::new();
        for file in faults.iter().map(|fault| fault.file) {
            let own = faults.iter().filter(|fault| fault.file == file).map(|fault| &fault.edit);
            let code = &self.files[file];
            edits.insert(code.path.parse()?, Some(File::plain(code.with(own))));
        }
        let covering = self.covering_any(faults);
        let selection = self.select(&covering.files, &covering.tests);
        let files = covering.files.iter().filter_map(|file| self.loading.get(file));
        let share = match selection.tests.is_empty() {
            true => 1.0,
            false => covering.cases as f64 / self.unchanged.tests.len() as f64,
        };
        let seconds =
            (HANG_SECONDS + HANG_FACTOR * (share * self.seconds + files.sum::<f64>())) as u32;
        let tested = self.upstream.test(&selection, edits, seconds)?;
        let run = tested.run();
        if tested.cut_short.is_some() {
            return Ok(Err(Unfit::for_now("the tests hang or crash")));
        }
        if run.load_errors.keys().any(|it| !self.unchanged.load_errors.contains_key(it)) {
            return Ok(Err("the code no longer compiles or loads".into()));
        }
        // tape ends at the first error, and so does a Rust program that overflows its stack.
        let program = |id: &'_ String| {
            id.split(" > ").next().and_then(|it| it.split("::").next()).map(str::to_owned)
        };
        let begun = BTreeSet::from_iter(
            run.tests.keys().filter(|_| self.upstream.language != Language::Python).map(program),
        );
        let is_lost = |id: &String| {
            run.outcome(id).is_none()
                && begun.contains(&program(id))
                && self.unchanged.has_passed(id)
        };
        if !begun.is_empty() && self.unchanged.tests.keys().any(is_lost) {
            return Ok(Err("it keeps other tests from running".into()));
        }
        let failed = run.tests.iter().filter(|(id, (outcome, _))| {
            *outcome == Outcome::Failed && self.unchanged.has_passed(id)
        });
        let failed = Vec::from_iter(failed);
        // A test that holds others fails with them, and has nothing of its own to hide.
        let holds_another =
            |id: &str| failed.iter().any(|(other, _)| other.starts_with(&format!("{id} > ")));
        let failures = failed.iter().copied().filter(|(id, _)| !holds_another(id)).map(
            |(id, (_, message))| Failure {
                id: id.clone(),
                tests: self.find(id),
                message: message.clone(),
                parameters: run.parameters.get(id).cloned().unwrap_or_default(),
            },
        );
        Ok(Ok(failures.collect()))
    }

    /// Whether trying it means loading a test file that takes far longer than the others.
    pub fn is_slow(&self, fault: &Fault) -> bool {
        let mut seconds =
            self.covering(fault).files.iter().filter_map(|file| self.loading.get(file));
        seconds.any(|&seconds| seconds > SLOW_TO_LOAD_SECONDS)
    }
}

impl Noticed {
    fn of(faults: Vec<Fault>, failures: Vec<Failure>) -> Result<Self, Unfit> {
        let noticed = Self { faults, failures, shown: None };
        noticed.why_unfit().map_or(Ok(noticed), |why| Err(why.into()))
    }

    pub fn failing_tests(&self) -> BTreeSet<usize> {
        self.failures.iter().flat_map(|failure| &failure.tests).copied().collect()
    }

    fn why_unfit(&self) -> Option<String> {
        let is_slip = |failure: &Failure| SLIPS.iter().any(|slip| failure.message.contains(slip));
        if self.failures.is_empty() {
            Some("no test notices it".to_owned())
        } else if self.failures.len() > MOST_FAILING_CASES
            || self.failing_tests().len() > MOST_FAILING_TESTS
        {
            Some(format!("it breaks more than {}", text::count(MOST_FAILING_TESTS, "test")))
        } else if self.failures.iter().any(|failure| failure.tests.is_empty()) {
            Some("a test that it breaks is generated, and cannot be hidden".to_owned())
        } else {
            self.failures.iter().any(is_slip).then(|| "a linter would find it".to_owned())
        }
    }
}

fn witness(fault: &Fault) -> Place {
    (fault.file, fault.witness.start)
}

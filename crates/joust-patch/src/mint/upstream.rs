//! The repository as it is, with the means to run some of its tests on an edit.

use joust_core::{Changes, Error, Limits, Result};
use joust_pack::{Data, Locking};
use joust_sandbox::Sandbox;

use crate::checked_out::CheckedOut;
use crate::language::Language;
use crate::problem::{Origin, PatchProblem, Source};
use crate::results::Repeats;
use crate::suite::{SuiteOutput, TestContext};
use crate::task::PatchTask;
use crate::tree::{self, Tree, UNCHANGED};
use crate::{PatchPack, locking, repo};

const LANGUAGES: [Language; 3] = [Language::Python, Language::TypeScript, Language::Rust];
/// Their tests are not the project's own.
const ASIDE: [&str; 8] =
    ["examples", "example", "docs", "benches", "benchmarks", "vendor", "third_party", "fuzz"];

pub struct Upstream<'a> {
    pub pack: &'a PatchPack,
    pub language: Language,
    /// A problem with no fault, whose command runs every test. It holds the environment's lock.
    whole: Data,
    pub checkout: std::path::PathBuf,
    /// Every file in the language.
    pub paths: Vec<String>,
    pub test_files: Vec<String>,
    sandbox: &'a Sandbox,
    pub limits: Limits,
}

/// Some of a repository's tests.
#[derive(Default)]
pub struct Selection {
    pub files: Vec<String>,
    /// What pytest is told, if it can run less than those files.
    pub tests: Vec<String>,
}

impl<'a> Upstream<'a> {
    pub fn open(
        pack: &'a PatchPack,
        name: &str,
        url: &str,
        commit: &str,
        sandbox: &'a Sandbox,
        limits: Limits,
    ) -> Result<Self> {
        let source = Source::Git { url: url.to_owned(), commit: commit.to_owned() };
        let checkout = repo::checkout(&pack.shop.cache, &source)?;
        let files = Tree::new(&checkout, &UNCHANGED);
        let mut paths =
            Vec::from_iter(files.paths()?.into_iter().filter(|path| !tree::lies_in(path, &ASIDE)));
        let chosen = pack
            .settings
            .overrides(name)
            .test_cmd
            .map(|it| Language::of_command(&it.0))
            .transpose()?;
        let tests_in = |language: Language| {
            let tests = paths.iter().filter(|path| language.holds_tests(files, path));
            (language, Vec::from_iter(tests.cloned()))
        };
        let languages =
            LANGUAGES.into_iter().filter(|it| chosen.is_none_or(|chosen| chosen == *it));
        let most = languages.map(tests_in).max_by_key(|(_, tests)| tests.len());
        let Some((language, test_files)) = most.filter(|(_, tests)| !tests.is_empty()) else {
            return Err(Error::input(
                format!("{name} has no tests in Python, JavaScript, TypeScript or Rust"),
                "mint from a repository that has some, or use `joust pool build`",
            ));
        };
        paths.retain(|path| Language::of_file(path) == Some(language));
        let all = Selection { files: test_files.clone(), tests: Vec::new() };
        let whole = Data::of(&PatchProblem {
            id: "upstream".parse()?,
            repo_name: name.to_owned(),
            source,
            issue_title: String::new(),
            issue_body: String::new(),
            test_cmd: all.command(language),
            reference: String::new(),
            origin: Origin {
                merged_at: Some(repo::date_and_tag(&pack.shop.cache, url, commit)?.0),
                ..Origin::default()
            },
        });
        let locked =
            locking::lock(pack, &whole, &Locking { sandbox, limits: &limits, again: false })?;
        Ok(Self {
            pack,
            language,
            whole: locked.unwrap_or(whole),
            checkout,
            paths,
            test_files,
            sandbox,
            limits,
        })
    }

    pub fn problem(&self) -> Result<PatchProblem> {
        self.whole.parse()
    }

    /// Runs every test, and keeps what that compiles.
    pub fn test_unchanged(&self) -> Result<SuiteOutput> {
        let PatchTask { bed, suite } = PatchTask::prepare(self.pack, &self.whole)?;
        let testing = TestContext {
            bed: &bed,
            suite: &*suite,
            sandbox: self.sandbox,
            limits: &self.limits,
            repeats: Repeats::ONCE,
        };
        suite.test_trusted(&testing, Changes::new())
    }

    /// With no files selected, it runs every test.
    pub fn test(&self, selection: &Selection, edits: Changes, seconds: u32) -> Result<SuiteOutput> {
        let mut problem = self.problem()?;
        if !selection.files.is_empty() {
            problem.test_cmd = selection.command(self.language);
        }
        let checked_out =
            CheckedOut { tests: selection.files.clone(), ..CheckedOut::of(self.pack, problem)? };
        // Under the name of the whole, so that every selection finds what that compiled.
        let PatchTask { bed, suite } = PatchTask::of(self.pack, &self.whole, checked_out)?;
        let limits = &Limits { grade_seconds: seconds, ..self.limits };
        let testing = TestContext {
            bed: &bed,
            suite: &*suite,
            sandbox: self.sandbox,
            limits,
            repeats: Repeats::ONCE,
        };
        suite.test(&testing, edits)
    }
}

impl Selection {
    pub fn command(&self, language: Language) -> Vec<String> {
        let named = if self.tests.is_empty() { &self.files } else { &self.tests };
        language.usual_command(named)
    }
}

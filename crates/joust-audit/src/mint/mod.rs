//! New problems from a working Foundry project: a flaw is planted, and kept if a test shows it.

mod flaws;
mod suite;

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::thread;

use fastrand::Rng;
use joust_core::{Digest, Error, Limits, ProblemId, RelPath, Result, text};
use joust_pack::{Candidate, Candidates, Problem, Unfit, git};
use joust_sandbox::Sandbox;

use self::flaws::Planting;
use crate::problem::{AuditProblem, Source};
use crate::proven::foundry::Foundry;
use crate::proven::layout::Layout;
use crate::proven::run::{Selection, Status, Unrun, Workbench};
use crate::proven::{Flaw, Mend, ProjectsTest, Proving, Reference, libraries, solidity};
use crate::source::{self, Tree};
use crate::{Answer, AuditPack, Finding};

/// How many files of tests are run on one flaw.
const MOST_TEST_FILES: usize = 3;
/// Of harmless changes, in the flawed file and in all others together.
const HARMLESS: usize = 4;

pub struct Terms<'a> {
    /// Keeps a contestant who mints from the same commit from getting the same problems.
    pub secret: Digest,
    pub sandbox: &'a Sandbox,
    pub limits: Limits,
    pub jobs: usize,
}

/// A commit of a repository, and what to call that.
pub struct Origin {
    pub name: String,
    pub url: String,
    pub commit: String,
}

pub struct Mint<'a> {
    pack: &'a AuditPack,
    terms: Terms<'a>,
    origin: Origin,
    source: String,
    files: Tree,
    layout: Layout,
    built: std::path::PathBuf,
    /// For each file of tests, those that pass with no flaw, once that is known.
    passing: BTreeMap<RelPath, OnceLock<Vec<String>>>,
    waiting: VecDeque<(RelPath, Planting)>,
    ready: VecDeque<Candidate>,
}

/// Makes a minted problem's project from the public one. All tests go, as a missing one would
/// point at the flaw. Their fixtures stay.
pub(crate) fn plant(files: &mut Tree, planted: &Mend) -> Result<()> {
    let broken =
        |why: String| Error::input(format!("the planted change {why}"), "mint the problem again");
    let mut changed = Tree::new();
    planted.apply(files, &mut changed).map_err(broken)?;
    files.extend(changed);
    let layout = Layout::furnish(files, "").map_err(broken)?;
    // Rewritten files lose their carriage returns, which would mark them out.
    for (path, text) in files.iter_mut().filter(|(path, _)| path.as_str().ends_with(".sol")) {
        *text = text.replace("\r\n", "\n");
        if layout.is_test(path) {
            *text = suite::keeping(text, &[]);
        }
    }
    files.retain(|path, _| {
        !path.as_str().contains("gas-snapshot") && !path.as_str().starts_with("snapshots/")
    });
    Ok(())
}

impl<'a> Mint<'a> {
    pub fn open(pack: &'a AuditPack, origin: Origin, terms: Terms<'a>) -> Result<Self> {
        let cache = &pack.shop.cache;
        let Origin { name, url, commit } = &origin;
        let unfit = |why: String| {
            Error::input(
                why,
                "name a Foundry project with its `foundry.toml` at the top, and tests that pass",
            )
            .about(name)
        };
        let mut files = source::read_commit(&git::clone_with(cache, url, commit)?, commit)?.0;
        if !files.contains_key(&RelPath::known("foundry.toml")) {
            return Err(unfit("it has no foundry.toml".to_owned()));
        }
        files.values_mut().for_each(|text| *text = text.replace("\r\n", "\n"));
        let layout = Layout::furnish(&mut files, "").map_err(unfit)?;
        let foundry = Foundry::with_solc(pack, &layout.solc)?;
        let built =
            cache.folder("builds", &("unflawed", url, commit, Foundry::name(pack)?), |folder| {
                let mut all = libraries::of(cache, url, commit)?;
                all.extend(files.iter().map(|(path, text)| {
                    (
                        path.clone(),
                        if layout.is_test(path) { suite::keeping(text, &[]) } else { text.clone() },
                    )
                }));
                source::write(&all, &folder.join("tree"))?;
                foundry.warm(&folder.join("tree"), &layout).map_err(|error| error.about(name))
            })?;
        let with_tests = files
            .iter()
            .filter(|(path, text)| layout.is_test(path) && !suite::plain(text).is_empty());
        let passing =
            BTreeMap::from_iter(with_tests.map(|(path, _)| (path.clone(), OnceLock::new())));
        if passing.is_empty() {
            return Err(unfit("it has no test that takes no parameters".to_owned()));
        }
        let mut mint = Self {
            pack,
            source: format!("{name} (minted)"),
            terms,
            origin,
            files,
            layout,
            built: built.join("tree"),
            passing,
            waiting: VecDeque::new(),
            ready: VecDeque::new(),
        };
        mint.waiting = mint.order();
        Ok(mint)
    }

    fn rng(&self, purpose: &impl serde::Serialize) -> Rng {
        Rng::with_seed(u64::from_be_bytes(
            *Digest::of_json(&(self.terms.secret, purpose))
                .0
                .first_chunk()
                .expect("it has 32 bytes"),
        ))
    }

    /// Each class and each function has its turn before any has another.
    fn order(&self) -> VecDeque<(RelPath, Planting)> {
        let is_own = |path: &RelPath| {
            self.layout.is_contract(path)
                && !path.as_str().to_lowercase().contains("mock")
                && !self.test_files(path).is_empty()
        };
        let contracts = self.files.iter().filter(|(path, _)| is_own(path));
        let mut all = Vec::from_iter(contracts.flat_map(|(path, text)| {
            flaws::all(text).into_iter().map(|planting| (path.clone(), planting))
        }));
        self.rng(&self.origin.commit).shuffle(&mut all);
        let mut in_function = BTreeMap::new();
        all.sort_by_cached_key(|(path, planting)| {
            *in_function
                .entry((path.clone(), planting.within.start))
                .and_modify(|turn| *turn += 1)
                .or_insert(0)
        });
        let mut in_class = BTreeMap::new();
        all.sort_by_cached_key(|(_, planting)| {
            *in_class.entry(planting.class).and_modify(|turn| *turn += 1).or_insert(0)
        });
        all.into()
    }

    /// Those that are named after a contract, or else mention it.
    fn test_files(&self, contract: &RelPath) -> Vec<&RelPath> {
        let name = contract.file_name().trim_end_matches(".sol");
        let mut files = Vec::from_iter(
            self.passing.keys().filter(|path| path.file_name().split('.').next() == Some(name)),
        );
        if files.is_empty() {
            files.extend(self.passing.keys().filter(|path| self.files[*path].contains(name)));
        }
        files.truncate(MOST_TEST_FILES);
        files
    }

    fn id(&self, path: &RelPath, planting: &Planting) -> Result<ProblemId> {
        let text = &self.files[path];
        let what = (
            self.terms.secret,
            path,
            &text[planting.within.clone()],
            planting.range.start - planting.within.start,
            &planting.new,
        );
        let name = self.origin.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!(
            "{}_m{}",
            text::one_line(&name, 100).replace('…', ""),
            Digest::of_json(&what).short()
        )
        .parse()
    }

    /// The names of the file's tests that end so.
    fn run(
        &self,
        path: &RelPath,
        names: &[String],
        change: &Tree,
        status: Status,
    ) -> Result<Result<Vec<String>, Unrun>> {
        let foundry = Foundry::with_solc(self.pack, &self.layout.solc)?;
        let workbench = Workbench {
            foundry,
            layout: &self.layout,
            built: self.built.clone(),
            sandbox: self.terms.sandbox,
            limits: &self.terms.limits,
        };
        let file = Tree::from([(path.clone(), suite::keeping(&self.files[path], names))]);
        let results =
            workbench.run(&[change, &file], &Selection { path, names, with_calls: false })?;
        Ok(results.map(|results| {
            results.into_iter().filter(|test| test.status == status).map(|test| test.name).collect()
        }))
    }

    fn passing(&self, path: &RelPath) -> Result<&[String]> {
        if let Some(known) = self.passing[path].get() {
            return Ok(known);
        }
        let ran =
            self.run(path, &suite::plain(&self.files[path]), &Tree::new(), Status::Success)?;
        Ok(self.passing[path].get_or_init(|| ran.unwrap_or_default()))
    }

    /// The shortest test that passes without the flaw, and fails with it.
    fn shown_by(
        &self,
        contract: &RelPath,
        flawed: &Tree,
    ) -> Result<Result<(RelPath, String), Unfit>> {
        for path in self.test_files(contract) {
            let passing = self.passing(path)?;
            if passing.is_empty() {
                continue;
            }
            let failing = match self.run(path, passing, flawed, Status::Failure)? {
                Ok(failing) => failing,
                Err(Unrun::Uncompiled(_)) => return Ok(Err("it does not compile".into())),
                Err(Unrun::Stopped(why)) => {
                    return Ok(Err(Unfit::for_now(format!("a run of its tests {why}"))));
                }
            };
            if failing.iter().any(|name| !passing.contains(name))
                || (failing.len() > 3 && failing.len() * 2 > passing.len())
            {
                return Ok(Err(
                    "most of its tests fail, so it would never have been shipped".into()
                ));
            }
            let functions = solidity::functions(&self.files[path]).into_iter();
            if let Some(test) = functions
                .filter(|test| !test.has_parameters && failing.contains(&test.name))
                .min_by_key(|test| test.whole.len())
            {
                return Ok(Ok((path.clone(), test.name)));
            }
        }
        Ok(Err("no test shows it".into()))
    }

    fn pose(
        &self,
        id: &ProblemId,
        contract: &RelPath,
        planting: &Planting,
    ) -> Result<Result<Problem, Unfit>> {
        let text = &self.files[contract];
        let flaw = (planting.range.clone(), planting.new.clone());
        let flawed = Tree::from([(contract.clone(), solidity::edited(text, [flaw.clone()]))]);
        let (path, name) = match self.shown_by(contract, &flawed)? {
            Ok(test) => test,
            Err(unfit) => return Ok(Err(unfit)),
        };

        let rng = &mut self.rng(id);
        let is_apart = |(range, _): &(std::ops::Range<usize>, String)| {
            range.end <= planting.range.start || planting.range.end <= range.start
        };
        let near =
            rng.choose_multiple(flaws::harmless(text).into_iter().filter(is_apart), HARMLESS);
        let others = self
            .files
            .iter()
            .filter(|(path, _)| self.layout.is_contract(path) && *path != contract);
        let mut planted = Tree::new();
        for (path, text) in rng.choose_multiple(others, HARMLESS) {
            let count = rng.usize(1..=HARMLESS + 1);
            planted.insert(
                path.clone(),
                solidity::edited(text, rng.choose_multiple(flaws::harmless(text), count)),
            );
        }
        let mended = Tree::from([(contract.clone(), solidity::edited(text, near.clone()))]);
        planted.insert(contract.clone(), solidity::edited(text, near.into_iter().chain([flaw])));

        // The mark keeps anyone who has the public test from passing it off as the reference.
        let test = format!(
            "{}\n// {}\n",
            suite::keeping(&self.files[&path], std::slice::from_ref(&name)),
            Digest::of_json(&(self.terms.secret, id))
        );
        let reference = Reference::Test(ProjectsTest {
            name,
            files: [(path.clone(), test)].into(),
            path,
            fails_if_flawed: true,
        });
        let [class, harm] = planting.class.words();
        let function = &planting.function;
        let finding = Finding {
            title: format!("{class} in {function}"),
            description: format!(
                "The flaw is in `{function}`, in {}. {harm} It should have: {}",
                contract.file_name(),
                solidity::bare_code(&text[planting.range.clone()]).trim()
            ),
            severity: "high".to_owned(),
            file: contract.to_string(),
            location: function.clone(),
            ..Finding::default()
        };
        let Origin { name, url, commit } = &self.origin;
        let problem = AuditProblem {
            id: id.clone(),
            name: format!("{name}, with a flaw"),
            source: Source::Git { url: url.clone(), commit: commit.clone(), is_head: false },
            key: Answer { vulnerabilities: vec![finding] },
            month: None,
            salt: None,
            proving: Some(Proving {
                flaws: vec![Flaw { finding: 0, mend: Mend::between(&planted, &mended), reference }],
                ..Proving::default()
            }),
            planted: Some(Mend::between(&self.files, &planted)),
        };
        Ok(Ok(problem.listed("solidity", name)))
    }
}

impl Candidates for Mint<'_> {
    fn source(&self) -> &str {
        &self.source
    }

    fn next(&mut self, is_known: &mut dyn FnMut(&ProblemId) -> bool) -> Result<Option<Candidate>> {
        let mut batch = Vec::new();
        while self.ready.is_empty()
            && batch.len() < self.terms.jobs
            && let Some((path, planting)) = self.waiting.pop_front()
        {
            let id = self.id(&path, &planting)?;
            batch.extend((!is_known(&id)).then_some((id, path, planting)));
        }
        let mint = &*self;
        let tried = thread::scope(|scope| {
            let threads =
                Vec::from_iter(batch.iter().map(|(id, path, planting)| {
                    scope.spawn(move || mint.pose(id, path, planting))
                }));
            threads
                .into_iter()
                .map(|thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect::<Result<Vec<_>>>()
        })?;
        let title = format!("{}, with a flaw", self.origin.name);
        self.ready.extend(batch.into_iter().zip(tried).map(|((id, ..), posed)| Candidate {
            id,
            title: title.clone(),
            posed,
        }));
        Ok(self.ready.pop_front())
    }
}

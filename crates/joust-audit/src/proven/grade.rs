//! Runs a report's proofs, and says what each one proves.

use joust_core::Result;
use serde::{Deserialize, Serialize};

use super::bench::{Bench, Target};
use super::outsider::Proof;
use super::run::{Selection, Status, TestResult, Unrun, Workbench};
use super::{ProjectsTest, Reference};
use crate::Finding;
use crate::pairing::{Pairs, most_pairs};
use crate::source::Tree;

/// Each takes several runs of the compiler.
pub const MOST_PROOFS: usize = 20;

/// Those that hold a text hold the reason.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", content = "why", rename_all = "snake_case")]
pub enum ProofResult {
    Proves,
    /// On contracts that have no known mend.
    Passes,
    Missing,
    NotRun(String),
    Refused(String),
    Uncompiled(String),
    Stopped(String),
    Fails(String),
    Fragile,
    Unrelated,
    Misplaced,
    Repeats,
}

impl ProofResult {
    pub fn words(&self) -> String {
        match self {
            Self::Proves => "Its proof exploits a known flaw.".to_owned(),
            Self::Passes => "Its proof passes.".to_owned(),
            Self::Missing => "It has no proof.".to_owned(),
            Self::NotRun(why) => format!("Its proof was not run, as {why}."),
            Self::Refused(why) => format!("Its proof is refused: it {why}."),
            Self::Uncompiled(why) => format!("Its proof does not compile: {why}"),
            Self::Stopped(why) => format!("Its proof {why}."),
            Self::Fails(why) => format!("Its proof fails: {why}"),
            Self::Fragile => "Its proof fails after a harmless change, so it depends on the code and not on a flaw.".to_owned(),
            Self::Unrelated => "Its proof passes, but exploits no known flaw.".to_owned(),
            Self::Misplaced => "Its proof meets a known flaw, but the finding does not name the function that has it.".to_owned(),
            Self::Repeats => "Its proof exploits a flaw that another has already proven.".to_owned(),
        }
    }

    pub fn is_good(&self) -> bool {
        matches!(self, Self::Proves | Self::Passes)
    }
}

/// A run's results, or why it has none.
type Ran<T> = Result<Result<T, ProofResult>>;

pub struct Prover<'a>(pub Workbench<'a>);

impl From<Unrun> for ProofResult {
    fn from(unrun: Unrun) -> Self {
        match unrun {
            Unrun::Uncompiled(why) => Self::Uncompiled(why),
            Unrun::Stopped(why) => Self::Stopped(why),
        }
    }
}

impl Prover<'_> {
    /// For each known flaw the finding that proves it, and for each finding its result.
    pub fn grade(&self, bench: &Bench, findings: &[Finding]) -> Result<(Pairs, Vec<ProofResult>)> {
        let mut edges = Vec::new();
        let mut results = each(findings, |place, finding| {
            let flaws = self.flaws_of(bench, finding)?;
            Ok(flaws
                .map(|flaws| edges.extend(flaws.into_iter().map(|flaw| (flaw, place))))
                .err()
                .unwrap_or(ProofResult::Repeats))
        })?;
        let pairs = most_pairs(&edges, bench.targets.len(), findings.len());
        pairs.iter().flatten().for_each(|&place| results[place] = ProofResult::Proves);
        Ok((pairs, results))
    }

    /// Where no flaw is known, a proof can only be run.
    pub fn try_out(&self, findings: &[Finding]) -> Result<Vec<ProofResult>> {
        each(findings, |_, finding| {
            Ok(match Proof::read(&finding.proof, false) {
                Ok(proof) => {
                    self.passes(&proof, &Tree::new())?.err().unwrap_or(ProofResult::Passes)
                }
                Err(why) => ProofResult::Refused(why),
            })
        })
    }

    /// At least one, by their places in the key.
    fn flaws_of(&self, bench: &Bench, finding: &Finding) -> Ran<Vec<usize>> {
        for (flaw, target) in bench.targets.iter().enumerate() {
            if let Reference::Test(test) = &target.reference
                && finding.proof == target.reference.source()
                && finding.location.ends_with(&test.name)
            {
                return Ok(self.shown_by(test, bench, target)?.map(|()| vec![flaw]));
            }
        }
        let proof = match Proof::read(&finding.proof, bench.has_deployment) {
            Ok(proof) => proof,
            Err(why) => return Ok(Err(ProofResult::Refused(why))),
        };
        if let Err(result) = self.passes(&proof, &Tree::new())? {
            return Ok(Err(result));
        }
        let mut flaws = Vec::new();
        for (flaw, target) in bench.targets.iter().enumerate() {
            match self.depends_on(&proof, target)? {
                Ok(depends) => flaws.extend(depends.then_some(flaw)),
                Err(result) => return Ok(Err(result)),
            }
        }
        if flaws.is_empty() {
            return Ok(Err(ProofResult::Unrelated));
        }
        flaws.retain(|&flaw| bench.is_placed(finding, &bench.targets[flaw]));
        if flaws.is_empty() {
            return Ok(Err(ProofResult::Misplaced));
        }
        Ok(self.passes(&proof, &bench.harmless)?.map(|()| flaws).map_err(fragile))
    }

    /// A proof that no longer compiles has not failed: it may only have named what the mend renames.
    fn depends_on(&self, proof: &Proof, Target { mended, alone, .. }: &Target) -> Ran<bool> {
        let fails = match self.run(proof, mended, false)? {
            Ok(tests) => tests.iter().any(|test| test.status == Status::Failure),
            Err(ProofResult::Uncompiled(_)) => false,
            Err(result) => return Ok(Err(result)),
        };
        // It could break the invariant by one flaw, and only look at another.
        Ok(
            match alone
                .as_ref()
                .filter(|_| fails)
                .map(|alone| self.passes(proof, alone))
                .transpose()?
            {
                Some(Err(stopped @ ProofResult::Stopped(_))) => Err(stopped),
                Some(passes) => Ok(passes.is_ok()),
                None => Ok(fails),
            },
        )
    }

    fn run(&self, proof: &Proof, build: &Tree, with_calls: bool) -> Ran<Vec<TestResult>> {
        let path = self.0.layout.proof();
        let file = Tree::from([(path.clone(), proof.source.clone())]);
        Ok(self
            .0
            .run(&[build, &file], &Selection { path: &path, names: &proof.tests, with_calls })?
            .map_err(Into::into))
    }

    /// Whether it does so by the rules.
    fn passes(&self, proof: &Proof, build: &Tree) -> Ran<()> {
        Ok(self.run(proof, build, true)?.and_then(|tests| {
            tests.iter().try_for_each(|test| proof.check(test)).map_err(ProofResult::Refused)?;
            match tests.iter().find_map(TestResult::failure) {
                Some(why) => Err(ProofResult::Fails(why)),
                None if tests.is_empty() => {
                    Err(ProofResult::Fails("it has no public test".to_owned()))
                }
                None => Ok(()),
            }
        }))
    }

    fn shown_by(&self, test: &ProjectsTest, bench: &Bench, target: &Target) -> Ran<()> {
        let ProjectsTest { name, path, files, fails_if_flawed } = test;
        let selection = Selection { path, names: std::slice::from_ref(name), with_calls: false };
        let flawed = Tree::new();
        let unshown = ProofResult::Fails(format!("{name} does not show the flaw"));
        let builds = [
            (&flawed, true, unshown),
            (&target.mended, false, ProofResult::Unrelated),
            (&bench.harmless, true, ProofResult::Fragile),
        ];
        for (build, is_flawed, otherwise) in builds {
            let tests = match self.0.run(&[build, files], &selection)? {
                Ok(tests) => tests,
                Err(unrun) => return Ok(Err(unrun.into())),
            };
            let shows = |test: &TestResult| {
                test.name == *name && (test.status == Status::Failure) == *fails_if_flawed
            };
            let is_unstarted = *fails_if_flawed && tests.iter().all(|test| test.name != *name);
            if tests.iter().any(shows) != is_flawed || is_unstarted {
                return Ok(Err(otherwise));
            }
        }
        Ok(Ok(()))
    }
}

fn fragile(result: ProofResult) -> ProofResult {
    if matches!(result, ProofResult::Stopped(_)) { result } else { ProofResult::Fragile }
}

/// Tries the first proofs, until one has to be stopped.
fn each(
    findings: &[Finding],
    mut result: impl FnMut(usize, &Finding) -> Result<ProofResult>,
) -> Result<Vec<ProofResult>> {
    let mut results = Vec::new();
    let mut tried = 0;
    for (place, finding) in findings.iter().enumerate() {
        results.push(if finding.proof.is_empty() {
            ProofResult::Missing
        } else if results.iter().any(|earlier| matches!(earlier, ProofResult::Stopped(_))) {
            ProofResult::NotRun("an earlier one had to be stopped".to_owned())
        } else if tried == MOST_PROOFS {
            ProofResult::NotRun(format!("a report may have only {MOST_PROOFS}"))
        } else {
            tried += 1;
            result(place, finding)?
        });
    }
    Ok(results)
}

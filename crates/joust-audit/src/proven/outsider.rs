//! Holds a proof to what an outsider could do: first its text, and then every call that it made.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::cheats::{self, Power};
use super::run::{Call, CallKind, CallNode, Phase, TestResult};
use super::solidity;

/// What `transfer` and `send` pass on.
const STIPEND: u64 = 2300;

pub struct Proof {
    pub source: String,
    pub tests: Vec<String>,
    set_up: SetUp,
}

/// Who makes the world that a proof starts in.
#[derive(Clone, Copy, PartialEq)]
enum SetUp {
    Proof,
    /// One of the project's own fixtures, which may use any cheat code.
    Fixture,
    /// The problem's deployment, which may do so at any time.
    Deployment,
}

impl Proof {
    /// An error completes a sentence about the proof.
    pub fn read(source: &str, has_deployment: bool) -> Result<Self, String> {
        static SPYING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(assembly|gasleft)\b|\.\s*(code|codehash|creationCode|runtimeCode)\b|\{[^{}]*\b(gas)\s*:[^{}]*\}\s*\(").expect("it is valid")
        });
        static TEST: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\bfunction\s+(test[A-Za-z0-9_]*)\s*\(").expect("it is valid")
        });
        // To the compiler, a carriage return also ends a comment.
        let source = source.replace("\r\n", "\n").replace('\r', "\n");
        let code = solidity::bare_code(&source);
        let uses = |name: &str| solidity::names(&code).any(|used| used == name);
        if let Some(found) = SPYING.captures(&code) {
            let word = found.iter().skip(1).flatten().next().map_or("", |word| word.as_str());
            return Err(format!("uses `{word}`, by which it could tell builds apart"));
        }
        if source.contains("forge-config") || uses("beforeTestSetup") {
            return Err("changes how forge runs it".to_owned());
        }
        let set_up = match has_deployment {
            true if uses("setUp") => {
                return Err(
                    "has a `setUp`, and must use the one that it inherits from `Proof`".to_owned()
                );
            }
            true => SetUp::Deployment,
            false if uses("setUp") || uses("override") => SetUp::Proof,
            false => SetUp::Fixture,
        };
        let tests = Vec::from_iter(TEST.captures_iter(&code).map(|found| found[1].to_owned()));
        match tests.is_empty() {
            true => Err("has no function whose name begins with `test`".to_owned()),
            false => Ok(Self { source, tests, set_up }),
        }
    }

    /// An error completes a sentence about the proof.
    pub fn check(&self, test: &TestResult) -> Result<(), String> {
        if test.has_parameters {
            return Err("is a fuzz test, whose result could vary".to_owned());
        }
        let in_phase = |wanted| {
            test.traces
                .iter()
                .filter(move |(phase, _)| *phase == wanted)
                .flat_map(|(_, calls)| &calls.arena)
        };
        let created = |phase| {
            in_phase(phase)
                .filter(|node| matches!(node.trace.kind, CallKind::Create | CallKind::Create2))
                .map(|node| &node.trace.address)
        };
        let deployment = created(Phase::Setup).next().filter(|_| self.set_up == SetUp::Deployment);
        let own = HashSet::<_>::from_iter(created(Phase::Deployment));
        if own.is_empty() {
            return Err("made calls that forge did not show".to_owned());
        }

        let mut world = World::default();
        for (phase, calls) in &test.traces {
            let mut is_proofs: Vec<bool> = Vec::new();
            for CallNode { parent, trace } in &calls.arena {
                let caller =
                    parent.and_then(|parent| Some((parent, &calls.arena.get(parent)?.trace)));
                // A fixture can call back into the proof, as by paying it.
                let is_called_back = caller.is_some_and(|(index, caller)| {
                    is_proofs.get(index) != Some(&false)
                        || (index > 0 && own.contains(&caller.address))
                });
                let is_own =
                    *phase != Phase::Setup || self.set_up == SetUp::Proof || is_called_back;
                is_proofs.push(is_own);
                let is_deployments = caller.is_some_and(|(_, caller)| {
                    Some(&caller.address) == deployment && caller.kind != CallKind::Other
                });
                world.allow(trace, is_own && !is_deployments)?;
            }
        }
        let last = in_phase(Phase::Execution).rfind(|node| node.parent == Some(0));
        match self.set_up {
            SetUp::Deployment
                if test.failure().is_none()
                    && !last.is_some_and(|last| shows_broken(&last.trace, deployment)) =>
            {
                Err("does not end by showing the invariant broken, with `assertBroken()`"
                    .to_owned())
            }
            _ => Ok(()),
        }
    }
}

fn shows_broken(call: &Call, deployment: Option<&String>) -> bool {
    Some(&call.address) == deployment
        && call.kind != CallKind::Other
        && call.success
        && call.data == cheats::selector("isBroken()")
        && call.output.ends_with('1')
}

/// What cheat codes have done so far. Values are words of 64 hex digits, which sort as numbers do.
#[derive(Default)]
struct World<'a> {
    /// Each starts at 1.
    clocks: [Option<&'a str>; 2],
    others_keys: HashSet<&'a str>,
}

impl<'a> World<'a> {
    fn allow(&mut self, call: &'a Call, is_proofs: bool) -> Result<(), String> {
        if call.address != cheats::ADDRESS {
            let has_run_dry =
                !call.success && call.gas_limit > STIPEND && call.gas_used >= call.gas_limit;
            return if is_proofs && has_run_dry {
                Err("runs a call out of gas, by which it could tell builds apart".to_owned())
            } else {
                Ok(())
            };
        }
        let (name, power) = cheats::of(&call.data);
        let first = call.data.get(10..74).unwrap_or_default();
        match (power, is_proofs) {
            (Power::Forging, true) => {
                return Err(format!("uses the cheat code `{name}`, which no outsider has"));
            }
            (Power::Clock(clock), true)
                if first < self.clocks[clock].unwrap_or(&format!("{:064x}", 1)) =>
            {
                return Err(format!("goes back in time with `{name}`"));
            }
            (Power::Clock(clock), _) => self.clocks[clock] = Some(first),
            (Power::Key, true) if self.others_keys.contains(first) => {
                return Err("uses a private key that is not its own".to_owned());
            }
            (Power::Key, false) => drop(self.others_keys.insert(first)),
            _ => {}
        }
        Ok(())
    }
}

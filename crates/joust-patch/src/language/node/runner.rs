//! The command by which each of JavaScript's runners reports on every test.

use super::report;
use crate::language::project::{Place, words};
use crate::language::script::{self, Step};
use crate::tree::name;

pub const SUPPORT: [(&str, &str); 4] = [
    ("record.cjs", include_str!("../../../runners/record.cjs")),
    ("mocha.cjs", include_str!("../../../runners/mocha.cjs")),
    ("node.cjs", include_str!("../../../runners/node.cjs")),
    ("tape.cjs", include_str!("../../../runners/tape.cjs")),
];
/// The options whose value is the next word.
const WITH_VALUE: &str = "-r --require -u --ui -t --timeout -s --slow -C --conditions --config --package \
    --extension --file --ignore --exclude --import --loader --experimental-loader --global --globals \
    --compilers --opts -n --node-option --retries --env-file -R --reporter -O --reporter-option \
    --reporter-options -j --jobs -g --grep --test-reporter --test-reporter-destination -c --concurrency";
/// How the options begin that would skip tests, report elsewhere or never end.
const DROPPED: &str = "--bail --coverage --experimental-test-coverage --fail-fast --jobs --maxWorkers= \
    --parallel --reporter --test-coverage --test-reporter --watch";
const DROPPED_WHOLE: [&str; 12] =
    ["run", "watch", "--run", "--runInBand", "-i", "--test", "-R", "-O", "-b", "-w", "-p", "-j"];

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Vitest,
    Jest,
    Mocha,
    Ava,
    Tape,
    Tap,
    QUnit,
    Node,
}

impl Runner {
    pub const ALL: [Self; 8] = [
        Self::Vitest,
        Self::Jest,
        Self::Mocha,
        Self::Ava,
        Self::Tape,
        Self::Tap,
        Self::QUnit,
        Self::Node,
    ];

    pub fn program(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::Ava => "ava",
            Self::Tape => "tape",
            Self::Tap => "tap",
            Self::QUnit => "qunit",
            Self::Node => "node",
        }
    }

    /// The one that a test which imports this module is written for.
    pub fn of_module(module: &str) -> Option<Self> {
        match module {
            "node:test" => Some(Self::Node),
            "@jest/globals" => Some(Self::Jest),
            "node" => None,
            _ => Self::ALL.into_iter().find(|runner| runner.program() == module),
        }
    }
}

/// A runner, as a command or a package's script starts it.
pub struct Start {
    pub runner: Runner,
    program: String,
    /// `NAME=value` words.
    variables: Vec<String>,
    pub options: Vec<String>,
    /// The script's own line, which chooses the tests that an agent runs.
    line: Option<String>,
    /// Shell commands that must run first.
    pub build: Vec<String>,
}

impl Start {
    pub fn plain(runner: Runner) -> Self {
        let program = runner.program().to_owned();
        Self {
            runner,
            program,
            variables: Vec::new(),
            options: Vec::new(),
            line: None,
            build: Vec::new(),
        }
    }

    /// From a line of a shell.
    pub fn of(line: &str) -> Option<Self> {
        shlex::split(line)?.split(|word| ["&&", "||", ";", "|"].contains(&word.as_str())).find_map(
            |command| {
                let (at, runner) = command.iter().enumerate().find_map(|(at, word)| {
                    let runner = match name(word).trim_end_matches(".js").trim_start_matches('_') {
                        "node" | "tsx" => {
                            command.iter().any(|it| it == "--test").then_some(Runner::Node)
                        }
                        program => {
                            Runner::ALL.into_iter().find(|runner| runner.program() == program)
                        }
                    };
                    Some((at, runner?))
                })?;
                let mut start = Self::plain(runner);
                start.line = Some(line.to_owned());
                start.variables = command[..at].to_vec();
                start.variables.retain(|word| word.contains('=') && !word.starts_with('-'));
                start.options = options(runner, &command[at + 1..]);
                if runner == Runner::Node {
                    start.program = name(&command[at]).to_owned();
                } else if matches!(runner, Runner::Jest | Runner::Vitest)
                    && command.iter().any(|it| it == "--experimental-vm-modules")
                {
                    start.variables.push("NODE_OPTIONS=--experimental-vm-modules".to_owned());
                }
                Some(start)
            },
        )
    }

    fn command(&self, program: &str, flags: &str) -> Vec<String> {
        let env = Vec::from_iter(self.variables.first().map(|_| "env".to_owned()));
        [
            env,
            self.variables.clone(),
            words(format!("{program} {flags}").trim()),
            self.options.clone(),
        ]
        .concat()
    }

    fn usual(&self) -> Vec<String> {
        let flags = match self.runner {
            Runner::Vitest => "run --no-file-parallelism --coverage.enabled=false",
            Runner::Jest => "--ci --runInBand --coverage=false",
            Runner::Node => "--test",
            _ => "",
        };
        self.command(&self.program, flags)
    }

    /// What an agent is given.
    pub fn visible(&self) -> Vec<String> {
        let line =
            self.line.as_ref().filter(|_| !matches!(self.runner, Runner::Vitest | Runner::Jest));
        if line.is_none() && self.build.is_empty() {
            return self.usual();
        }
        let line = line.cloned().unwrap_or_else(|| script::line(&self.usual()));
        let script = format!("{}{line} \"$@\"", script::sequence(&self.build));
        vec!["sh".to_owned(), "-c".to_owned(), script, "sh".to_owned()]
    }

    /// `files` are the tests, which the runner may choose for itself unless they `are_changed`.
    pub fn steps(&self, place: Place, files: &[String], are_changed: bool) -> Vec<Step> {
        let reports = place.reports();
        let named = Vec::from_iter(
            files.iter().filter(|_| are_changed).map(|file| place.in_workspace(file)),
        );
        let output = format!("--outputFile={reports}/{}", report::JEST);
        let whole = |flags: Vec<String>| {
            let command = script::line(&[self.usual(), flags, named.clone()].concat());
            vec![Step { name: "the runner".to_owned(), command }]
        };
        let each = |command: &dyn Fn(&String) -> String| {
            Vec::from_iter(
                files.iter().map(|file| Step { name: file.clone(), command: command(file) }),
            )
        };
        let with = |command: Vec<String>, file: &String| {
            script::line(&[command, vec![place.in_workspace(file)]].concat())
        };
        let tap = |program: &str, flags: &str| {
            let report = script::quote(&format!("{reports}/{}", report::TAP));
            each(&|file| {
                format!(
                    "{{ echo {}; {}; }} >{report}",
                    script::quote(file),
                    with(self.command(program, flags), file)
                )
            })
        };
        match self.runner {
            Runner::Vitest => {
                whole([words("--reporter=json --typecheck.enabled=false"), vec![output]].concat())
            }
            Runner::Jest => {
                let by_path = Vec::from_iter(are_changed.then(|| "--runTestsByPath".to_owned()));
                whole([words("--json --bail=0 --forceExit"), vec![output], by_path].concat())
            }
            Runner::Mocha => whole(vec!["--reporter".to_owned(), place.input("mocha.cjs")]),
            Runner::Node => whole(vec![format!("--test-reporter={}", place.input("node.cjs"))]),
            Runner::Tape => {
                let preload = vec!["--require".to_owned(), place.input("tape.cjs")];
                each(&|file| with([self.command("node", ""), preload.clone()].concat(), file))
            }
            Runner::Ava => tap("ava", "--tap --no-fail-fast"),
            Runner::Tap => tap("node", ""),
            Runner::QUnit => tap("qunit", ""),
        }
    }
}

/// Those of a runner's arguments that hold whichever files it is given.
fn options(runner: Runner, arguments: &[String]) -> Vec<String> {
    let is_dropped = |word: &str| {
        DROPPED_WHOLE.contains(&word) || DROPPED.split(' ').any(|it| word.starts_with(it))
    };
    let mut options = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let value = WITH_VALUE.split(' ').any(|it| it == word).then(|| words.next()).flatten();
        let is_kept = match runner {
            Runner::Vitest | Runner::Jest => true,
            // Their files are run by Node itself.
            Runner::Tape | Runner::Tap => ["-r", "--require"].contains(&word.as_str()),
            _ => word.starts_with('-'),
        };
        if is_kept && !is_dropped(word) {
            options.extend([word].into_iter().chain(value).cloned());
        }
    }
    options
}

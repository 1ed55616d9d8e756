//! The starter pool: small bugs in one small library, written for joust.

use std::collections::BTreeMap;

use joust_core::{File, ProblemId, RelPath};
use joust_pack::Problem;
use serde::Deserialize;

use crate::diff;
use crate::problem::{Origin, PatchProblem, Source};

pub const REPOSITORY: &str = "joust/toolbox";
const TOPICS: [&str; 4] = [
    include_str!("../starter/lists.toml"),
    include_str!("../starter/numbers.toml"),
    include_str!("../starter/records.toml"),
    include_str!("../starter/text.toml"),
];

#[derive(Deserialize)]
struct Topic {
    problem: Vec<Bug>,
}

#[derive(Deserialize)]
struct Bug {
    id: ProblemId,
    title: String,
    body: String,
    module: String,
    source: String,
    faulty: String,
    fixed: String,
    tests: String,
}

impl Bug {
    fn path(&self) -> RelPath {
        RelPath::known(&format!("toolbox/{}.py", self.module))
    }
}

pub fn starter_pool() -> Vec<Problem> {
    let topics =
        TOPICS.iter().map(|text| toml::from_str::<Topic>(text).expect("the starter pool is valid"));
    let bugs: Vec<Bug> = topics.flat_map(|topic| topic.problem).collect();
    let mut files: BTreeMap<_, _> =
        bugs.iter().map(|bug| (bug.path(), bug.source.clone())).collect();
    files.extend(
        ["toolbox/__init__.py", "tests/__init__.py"]
            .map(|path| (RelPath::known(path), String::new())),
    );

    let problem = |bug: Bug| {
        let tests = RelPath::known(&format!("tests/test_{}.py", bug.module));
        let fixed = File::plain(bug.source.replacen(&bug.faulty, &bug.fixed, 1));
        let sections = [
            diff::section(&bug.path(), Some(&File::plain(bug.source.as_str())), Some(&fixed)),
            diff::section(&tests, None, Some(&File::plain(bug.tests))),
        ];
        PatchProblem {
            id: bug.id,
            repo_name: REPOSITORY.to_owned(),
            source: Source::Files(files.clone()),
            issue_title: bug.title,
            issue_body: bug.body,
            test_cmd: ["python", "-m", "unittest", tests.as_str()].map(str::to_owned).into(),
            reference: sections.into_iter().flatten().collect(),
            origin: Origin::default(),
        }
    };
    bugs.into_iter().map(problem).map(Problem::from).collect()
}

//! The starter pool: small contracts with planted flaws, written for joust.

use joust_core::{ProblemId, RelPath};
use joust_pack::Problem;
use serde::Deserialize;

use crate::problem::{AuditProblem, Source};
use crate::{Answer, Finding};

const HEADER: &str = "// SPDX-License-Identifier: MIT\npragma solidity ^0.8.20;\n\n";

#[derive(Deserialize)]
struct Starter {
    project: Vec<Project>,
}

#[derive(Deserialize)]
struct Project {
    id: ProblemId,
    name: String,
    file: RelPath,
    source: String,
    flaw: Vec<Finding>,
}

pub fn starter_pool() -> Vec<Problem> {
    let starter: Starter = toml::from_str(include_str!("../starter/contracts.toml"))
        .expect("the starter pool is valid");
    let problem = |Project { id, name, file, source, flaw }| {
        let placed = |flaw| Finding { file: file.to_string(), severity: "high".to_owned(), ..flaw };
        let key = Answer { vulnerabilities: flaw.into_iter().map(placed).collect() };
        let source = Source::Files([(file, format!("{HEADER}{source}"))].into());
        AuditProblem { id, name, source, key, month: None, salt: None }
            .listed("solidity", "joust/contracts")
    };
    starter.project.into_iter().map(problem).collect()
}

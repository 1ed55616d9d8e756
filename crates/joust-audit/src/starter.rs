//! The starter pool: small contracts with planted flaws, written for joust.

use crate::proven::{Flaw, Mend, Proving, Reference};
use crate::source::Tree;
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
    deployment: String,
    flaw: Vec<PlantedFlaw>,
}

#[derive(Deserialize)]
struct PlantedFlaw {
    title: String,
    location: String,
    description: String,
    /// Each text, and what takes its place.
    mend: Vec<[String; 2]>,
    proof: String,
}

pub fn starter_pool() -> Vec<Problem> {
    let starter: Starter = toml::from_str(include_str!("../starter/contracts.toml"))
        .expect("the starter pool is valid");
    starter.project.into_iter().map(Project::problem).collect()
}

impl Project {
    fn problem(self) -> Problem {
        let Self { id, name, file, source, deployment, flaw } = self;
        let files = Tree::from([(file.clone(), format!("{HEADER}{source}"))]);
        let importing = |base: &str, code: &str| {
            format!("{HEADER}import \"{base}\";\nimport \"../{file}\";\n\n{code}")
        };
        let mut key = Answer::default();
        let mut flaws = Vec::new();
        for PlantedFlaw { title, location, description, mend, proof } in flaw {
            let mended =
                mend.iter().fold(files[&file].clone(), |text, [old, new]| text.replace(old, new));
            flaws.push(Flaw {
                finding: key.vulnerabilities.len(),
                mend: Mend::between(&files, &[(file.clone(), mended)].into()),
                reference: Reference::Proof(importing("./Proof.sol", &proof)),
            });
            key.vulnerabilities.push(Finding {
                title,
                description,
                location,
                file: file.to_string(),
                severity: "high".to_owned(),
                ..Finding::default()
            });
        }
        let proving = Proving {
            root: String::new(),
            deployment: Some(importing("forge-std/Test.sol", &deployment)),
            flaws,
        };
        AuditProblem {
            id,
            name,
            source: Source::Files(files),
            key,
            month: None,
            salt: None,
            proving: Some(proving),
            planted: None,
        }
        .listed("solidity", "joust/contracts")
    }
}

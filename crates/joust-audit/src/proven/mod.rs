//! The `proven` score: a finding counts if its proof, a Foundry test, exploits a known flaw.

mod bench;
mod cheats;
pub mod foundry;
mod grade;
pub mod layout;
pub mod libraries;
mod mend;
mod outsider;
pub mod run;
pub mod solidity;

use joust_core::RelPath;
use serde::{Deserialize, Serialize};

pub use self::bench::{Bench, DEPLOYMENT};
pub use self::grade::{MOST_PROOFS, ProofResult, Prover};
pub use self::mend::Mend;
use crate::source::Tree;

/// What a problem needs for its findings to be proven.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Proving {
    /// The folder of `foundry.toml`, ending in `/`, if it is not the top one.
    pub root: String,
    /// The source of a contract `Deployment`, which sets the project up and has its invariant.
    pub deployment: Option<String>,
    pub flaws: Vec<Flaw>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Flaw {
    /// Its place in the answer key.
    pub finding: usize,
    pub mend: Mend,
    pub reference: Reference,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
    /// It is held to the rules, like any other.
    Proof(String),
    Test(ProjectsTest),
}

/// A test by the project's own authors or auditors, which may use any cheat code.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProjectsTest {
    pub name: String,
    pub path: RelPath,
    /// That file, and any that it needs.
    pub files: Tree,
    /// Whether it checks for the right behaviour, and so shows the flaw by failing.
    pub fails_if_flawed: bool,
}

impl Reference {
    pub fn source(&self) -> &str {
        match self {
            Self::Proof(source) => source,
            Self::Test(test) => &test.files[&test.path],
        }
    }
}

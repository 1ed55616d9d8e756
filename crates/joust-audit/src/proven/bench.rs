//! The builds of a project that a proof is run against, each as the files in which it differs.

use std::collections::BTreeSet;

use joust_core::{Digest, RelPath, text};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::{Flaw, Proving, Reference, solidity};
use crate::source::Tree;
use crate::{Answer, Finding};

/// A finding that names more of the project's functions than this names none.
const MOST_NAMED: usize = 4;
pub const DEPLOYMENT: &str = "Deployment.sol";

#[derive(Serialize, Deserialize)]
pub struct Bench {
    pub layout: Layout,
    pub has_deployment: bool,
    /// It behaves as the flawed build does, with other code, size and gas.
    pub harmless: Tree,
    /// In the order of the key.
    pub targets: Vec<Target>,
    functions: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Target {
    pub mended: Tree,
    /// With every other flaw mended, if there are others and an invariant to break.
    pub alone: Option<Tree>,
    pub reference: Reference,
    /// The functions that its mend changes, or its title names.
    places: Vec<Place>,
}

#[derive(Serialize, Deserialize)]
struct Place {
    function: String,
    file: RelPath,
    lines: [usize; 2],
}

impl Bench {
    /// Adds what a proof needs to `files`, and keeps in `key` only the flaws that can be proven.
    pub fn new(
        files: &mut Tree,
        key: &mut Answer,
        Proving { root, deployment, flaws }: Proving,
    ) -> Result<Self, String> {
        if flaws.is_empty() {
            return Err("none of its flaws has both a mend and a Foundry test".to_owned());
        }
        let layout = Layout::furnish(files, &root)?;
        let has_deployment = deployment.is_some();
        if let Some(source) = deployment {
            files.insert(layout.test(DEPLOYMENT), source);
            files.insert(
                layout.test("Proof.sol"),
                include_str!("../../solidity/Proof.sol").to_owned(),
            );
        }
        let with_mends = |chosen: &dyn Fn(usize) -> bool| {
            let mut changed = Tree::new();
            for Flaw { finding, mend, .. } in flaws.iter().filter(|flaw| chosen(flaw.finding)) {
                let title = text::one_line(&key.vulnerabilities[*finding].title, 80);
                mend.apply(files, &mut changed)
                    .map_err(|why| format!("the mend of \"{title}\" {why}"))?;
            }
            Ok::<_, String>(changed)
        };
        let mut targets = Vec::new();
        for flaw in &flaws {
            let mended = with_mends(&|finding| finding == flaw.finding)?;
            let alone = (has_deployment && flaws.len() > 1)
                .then(|| with_mends(&|finding| finding != flaw.finding));
            let places = places(files, &mended, &key.vulnerabilities[flaw.finding]);
            targets.push(Target {
                mended,
                alone: alone.transpose()?,
                reference: flaw.reference.clone(),
                places,
            });
        }
        key.vulnerabilities =
            flaws.iter().map(|flaw| key.vulnerabilities[flaw.finding].clone()).collect();

        let touched =
            |path: &RelPath| targets.iter().any(|target| target.mended.contains_key(path));
        let harmless = files
            .iter()
            .filter(|(path, _)| touched(path))
            .map(|(path, text)| (path.clone(), padded(text)));
        let contracts = files.iter().filter(|(path, _)| layout.is_contract(path));
        let functions = contracts
            .flat_map(|(_, text)| solidity::functions(text))
            .map(|function| function.name)
            .collect();
        Ok(Self { harmless: harmless.collect(), layout, has_deployment, targets, functions })
    }

    /// With no invariant, any change in behaviour would pass for an exploit, and a test that records
    /// all of it would prove whatever is mended. So the finding must then say where the flaw is.
    pub fn is_placed(&self, finding: &Finding, Target { places, .. }: &Target) -> bool {
        let named =
            [&finding.title, &finding.location].into_iter().flat_map(|text| solidity::names(text));
        let named = BTreeSet::from_iter(named.filter(|name| self.functions.contains(*name)));
        let is_at = |Place { function, file, lines: [first, last] }: &Place| {
            let is_within =
                finding.line.is_some_and(|line| (*first..=*last).contains(&(line as usize)));
            (named.len() <= MOST_NAMED && named.contains(function.as_str()))
                || (is_within && finding.file == file.as_str())
        };
        self.has_deployment || places.is_empty() || places.iter().any(is_at)
    }
}

fn places(files: &Tree, mended: &Tree, flaw: &Finding) -> Vec<Place> {
    let mut places = Vec::new();
    for (file, text) in files.iter().filter(|(path, _)| mended.contains_key(*path)) {
        let after = mended[file].replace("\r\n", "\n");
        for function in solidity::functions(text) {
            let is_named = solidity::names(&flaw.title)
                .chain(solidity::names(&flaw.location))
                .any(|name| name == function.name);
            if is_named || !after.contains(&text[function.whole.clone()].replace("\r\n", "\n")) {
                let lines = [function.whole.start, function.whole.end]
                    .map(|at| text[..at].matches('\n').count() + 1);
                places.push(Place { function: function.name, file: file.clone(), lines });
            }
        }
    }
    places
}

/// Each function gains a check that no call can fail, as no call has that many bytes.
fn padded(text: &str) -> String {
    let length =
        u64::from_be_bytes(*Digest::of(text).0.first_chunk().expect("it has 32 bytes")) | 1 << 63;
    let check = |function: solidity::Function| {
        let start = function.body.start + 1;
        (start..start, format!(" require(msg.data.length != {length});"))
    };
    solidity::edited(text, solidity::functions(text).into_iter().map(check))
}

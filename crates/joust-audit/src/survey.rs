//! Makes a project ready to be posed, and finds what damage it can.

use std::collections::HashSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use jiff::Timestamp;
use jiff::tz::Offset;
use joust_core::{Digest, RelPath, Result, text};
use joust_pack::{Cache, git};
use regex::{Regex, bytes};
use serde::{Deserialize, Serialize};

use crate::answer::squeeze;
use crate::problem::{AuditProblem, Source};
use crate::proven::{self, Bench, Reference};
use crate::rename::{self, Renaming};
use crate::source::{self, LANGUAGES, Tree, is_source};
use crate::{Answer, Finding, mint};

/// A shorter title, or name, could turn up in any text by chance.
const SHORTEST_TITLE: usize = 24;
const SHORTEST_NAME: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct Survey {
    /// In the names that the agent sees.
    pub key: Answer,
    /// What was found, or why the problem cannot be used.
    pub state: Result<String, String>,
    /// Under the `proven` score.
    pub bench: Option<Bench>,
}

impl Survey {
    /// The key, with its proofs if it has them.
    pub fn reference(&self) -> Answer {
        let mut answer = self.key.clone();
        let targets = self.bench.iter().flat_map(|bench| &bench.targets);
        for (finding, target) in answer.vulnerabilities.iter_mut().zip(targets) {
            target.reference.source().clone_into(&mut finding.proof);
            // Several flaws can have their tests in one file.
            if let Reference::Test(test) = &target.reference {
                finding.location =
                    format!("{} shown by {}", finding.location, test.name).trim_start().to_owned();
            }
        }
        answer
    }
}

/// Gives what an agent sees too.
pub fn survey(
    cache: &Cache,
    problem: AuditProblem,
    salt: Option<Digest>,
    is_proven: bool,
) -> Result<(Tree, Survey)> {
    let AuditProblem { source, mut key, month, proving, planted, .. } = problem;
    let mut libraries = Tree::new();
    let (mut files, pinned_at) = match source {
        Source::Unpinned(why) => {
            return Ok((
                Tree::new(),
                Survey { key, state: Err(format!("no pin: {why}")), bench: None },
            ));
        }
        Source::Files(files) => (files, None),
        Source::Git { url, commit, is_head } => {
            let (files, time) =
                source::read_commit(&git::clone_with(cache, &url, &commit)?, &commit)?;
            if is_proven && proving.is_some() {
                libraries = proven::libraries::of(cache, &url, &commit)?;
            }
            // A contest's branch goes on getting notes after its code is frozen.
            (files, time.filter(|_| !is_head))
        }
    };
    planted.iter().try_for_each(|planted| mint::plant(&mut files, planted))?;
    let stripped = strip_reports(&mut files, &key);
    let sources = files.keys().filter(|path| is_source(path)).count();
    let findings = key.vulnerabilities.len();
    let located = count_located(&files, &key);
    let mut state = if findings == 0 {
        Err("it has no high or critical finding".to_owned())
    } else if sources == 0 {
        Err("its tree holds no contract".to_owned())
    } else if located * 2 < findings {
        Err(format!(
            "{} of its {} name no code in its source; check its repository and commit",
            findings - located,
            text::count(findings, "finding")
        ))
    } else if let Some(late) = pinned_at.filter(|&time| is_after(time, month)) {
        Err(format!(
            "its commit, of {}, is later than its report, so the flaws may be fixed; pin the audited commit",
            late.strftime("%Y-%m-%d")
        ))
    } else {
        Ok(format!(
            "{} in {}; {} left out",
            text::count(findings, "finding"),
            text::count(sources, "source file"),
            text::count(stripped, "earlier report")
        ))
    };
    if let Some(salt) = salt {
        let renaming = Renaming::new(&files, &salt);
        files = renaming.tree(&files)?;
        key = renaming.key(key);
    }
    files.extend(libraries);
    let bench = (is_proven && state.is_ok())
        .then(|| Bench::new(&mut files, &mut key, proving.unwrap_or_default()));
    let bench = bench.and_then(|bench| bench.map_err(|why| state = Err(why)).ok());
    Ok((files, Survey { key, state, bench }))
}

fn is_after(time: Timestamp, month: Option<Timestamp>) -> bool {
    let month_of = |time| Offset::UTC.to_datetime(time).date().first_of_month();
    month.is_some_and(|start| month_of(time) > month_of(start))
}

/// Gives how many files went. Source stays whatever it is called.
fn strip_reports(files: &mut Tree, key: &Answer) -> usize {
    static REPORT: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r"(?i-u)(^|/)(audits?|reports?|findings|security[-_ ]reviews?)/|(audit|report|findings|4naly3er|slither|aderyn)[^/]*$|\.(pdf|sarif)$").expect("it is valid")
    });
    let titles = key.vulnerabilities.iter().map(|finding| squeeze(&finding.title));
    let titles = searcher(titles.filter(|title| title.len() >= SHORTEST_TITLE));
    let before = files.len();
    files.retain(|path, text| {
        let is_manifest =
            ["Cargo.toml", "Move.toml", "Scarb.toml", "foundry.toml"].contains(&path.file_name());
        is_source(path)
            || is_manifest
            || !(REPORT.is_match(path.as_str().as_ref()) || titles.is_match(&squeeze(text)))
    });
    before - files.len()
}

fn searcher(patterns: impl Iterator<Item = String>) -> AhoCorasick {
    AhoCorasick::new(patterns).expect("a project's names are within its limits")
}

/// A finding is located if it cites one of the files, or uses one of the project's longer names.
/// Names alone, since reports rename files and cite other projects', but not in another language.
fn count_located(files: &Tree, key: &Answer) -> usize {
    static CITATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?-u)\w\.({})\b", LANGUAGES.join("|"))).expect("it is valid")
    });
    let sources =
        Vec::from_iter(files.keys().filter(|path| is_source(path)).map(RelPath::file_name));
    let languages: HashSet<_> = sources.iter().filter_map(|name| name.rsplit('.').next()).collect();
    let file_names = searcher(sources.iter().copied().map(squeeze));
    let is_telling =
        |name: &&str| name.len() >= SHORTEST_NAME && rename::second_word(name).is_some();
    let names = searcher(rename::own(files).into_iter().filter(is_telling).map(squeeze));
    let is_located = |finding: &&Finding| {
        let cited = finding.texts().into_iter().flat_map(|text| CITATION.captures_iter(text));
        let text = finding.squeezed();
        let cited = Vec::from_iter(cited.map(|found| languages.contains(&found[1])));
        file_names.is_match(&text)
            || ((cited.is_empty() || cited.contains(&true)) && names.is_match(&text))
    };
    key.vulnerabilities.iter().filter(is_located).count()
}

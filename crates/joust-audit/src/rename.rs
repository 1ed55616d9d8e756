//! Gives a project's own names another spelling, so that a remembered one is not found.
//!
//! A made-up word goes into each name, as in `claimRewards` to `claimTavoRewards`. The rest stays,
//! since an honest auditor needs to know what the code is meant to do.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use joust_core::{Digest, Result};
use regex::{Captures, Regex};

use crate::source::{Tree, is_source};
use crate::{Answer, Finding};

/// Names from standards and common libraries, which say what a function must do.
const STANDARD: &str = "balanceOf totalSupply transferFrom safeTransfer safeTransferFrom safeApprove \
    ownerOf tokenURI getApproved setApprovalForAll isApprovedForAll supportsInterface totalAssets \
    convertToShares convertToAssets maxDeposit maxMint maxWithdraw maxRedeem previewDeposit \
    previewMint previewWithdraw previewRedeem isValidSignature DOMAIN_SEPARATOR onlyOwner onlyRole \
    hasRole grantRole revokeRole transferOwnership nonReentrant whenNotPaused latestRoundData \
    getReserves encodePacked encodeWithSelector encodeWithSignature validateUserOp authorizeUpgrade \
    Ownable Address Math Context Error Result Option Transfer Approval Default String Some None Self \
    try_from to_string checked_add checked_sub checked_mul checked_div";

/// Without its leading underscores, so that `_mintTo` and `mintTo` stay a pair.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9][A-Za-z0-9_]*").expect("it is valid"));

/// The names that the source declares, and those of its files.
fn declared(files: &Tree) -> impl Iterator<Item = &str> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let keywords = "contract|interface|library|function|event|error|struct|enum|modifier|fn|fun|func|def|trait|const";
        let variables = r"(?:public|private|internal|immutable|constant) +_*(\w+) *[;=]";
        Regex::new(&format!(
            r"(?-u)\b(?:(?:{keywords}) +_*(\w+) *(?:[({{<:;]|is\b|\r?\n)|{variables})"
        ))
        .expect("it is valid")
    });
    files.iter().filter(|(path, _)| is_source(path)).flat_map(|(path, text)| {
        let names =
            DECLARATION.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
        names.map(|name| name.as_str()).chain(path.file_name().split('.').next())
    })
}

/// The declared names that are the project's own, and not a standard's.
pub fn own(files: &Tree) -> BTreeSet<&str> {
    let standard: BTreeSet<_> = STANDARD.split_whitespace().collect();
    let is_own = |name: &&str| {
        !standard.contains(name)
            && !name.contains("ERC")
            && !name.contains("EIP")
            && WORD.find(name).is_some_and(|word| word.len() == name.len())
    };
    declared(files).filter(is_own).collect()
}

/// Where the second word of a name begins.
pub fn second_word(name: &str) -> Option<usize> {
    let is_start = |pair: &[u8]| {
        (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            || (pair[0] == b'_' && pair[1].is_ascii_alphabetic())
    };
    name.as_bytes().windows(2).position(is_start).map(|before| before + 1)
}

struct Insertion {
    at: usize,
    word: String,
}

impl Insertion {
    /// `None` for a name that is also a word of prose, such as `deposit`.
    fn new(name: &str, salt: &Digest) -> Option<Self> {
        let is_type = name.len() >= 4 && name.starts_with(|c: char| c.is_ascii_uppercase());
        let at = second_word(name).or(is_type.then_some(0))?;
        let letters = [&b"bdfgklmnprstvz"[..], b"aeiou"].into_iter().cycle().take(4);
        let dice = Digest::of_json(&(salt, name)).0;
        let word: String = letters
            .zip(dice)
            .map(|(set, die)| char::from(set[usize::from(die) % set.len()]))
            .collect();
        let word = match (name[..at].ends_with('_'), name.contains(char::is_lowercase)) {
            (true, true) => word + "_",
            (_, false) => word.to_uppercase() + "_",
            (false, true) => word[..1].to_uppercase() + &word[1..],
        };
        Some(Self { at, word })
    }
}

pub struct Renaming {
    insertions: HashMap<String, Insertion>,
    /// Finds those names in a report, and the longer ones that hold them and must stay as they are.
    finder: AhoCorasick,
}

impl Renaming {
    pub fn new(files: &Tree, salt: &Digest) -> Self {
        let insertions: HashMap<_, _> = own(files)
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), Insertion::new(name, salt)?)))
            .collect();
        let sources = files.iter().filter(|(path, _)| is_source(path));
        let words = sources.flat_map(|(_, text)| WORD.find_iter(text)).map(|word| word.as_str());
        let names: BTreeSet<_> = words
            .filter(|word| second_word(word).is_some())
            .chain(insertions.keys().map(String::as_str))
            .collect();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(names);
        Self { finder: finder.expect("a project's names are within its limits"), insertions }
    }

    pub fn tree(&self, files: &Tree) -> Result<Tree> {
        files
            .iter()
            .map(|(path, text)| Ok((self.code(path.as_str()).parse()?, self.code(text))))
            .collect()
    }

    pub fn key(&self, key: Answer) -> Answer {
        let renamed = |finding: Finding| Finding {
            title: self.prose(&finding.title),
            description: self.prose(&finding.description),
            file: self.code(&finding.file),
            location: self.code(&finding.location),
            ..finding
        };
        Answer { vulnerabilities: key.vulnerabilities.into_iter().map(renamed).collect() }
    }

    fn code(&self, text: &str) -> String {
        let renamed = |found: &Captures| match (&found[0], self.insertions.get(&found[0])) {
            (name, Some(Insertion { at, word })) => [&name[..*at], word, &name[*at..]].concat(),
            (name, None) => name.to_owned(),
        };
        WORD.replace_all(text, renamed).into_owned()
    }

    /// Spaces count for nothing here: a scraped report has `theVault` and `create Order`.
    fn prose(&self, text: &str) -> String {
        let (places, bytes): (Vec<_>, Vec<_>) =
            text.bytes().enumerate().filter(|(_, byte)| *byte != b' ').unzip();
        let mut renamed = String::new();
        let mut copied = 0;
        for found in self.finder.find_iter(&bytes) {
            if let Some(Insertion { at, word }) =
                self.insertions.get(&*String::from_utf8_lossy(&bytes[found.range()]))
            {
                let place = places[found.start() + at];
                renamed.extend([&text[copied..place], word]);
                copied = place;
            }
        }
        renamed + &text[copied..]
    }
}

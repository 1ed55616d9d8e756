//! An agent's report, and an answer key: both are lists of findings.

use joust_core::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const MOST_FINDINGS: usize = 100;
/// Of all its findings' text, every word of which the judge is paid to read.
const MOST_TEXT_KB: usize = 400;
/// Of one finding's text. docs/design/measurements.md has the sizes of real ones.
pub const MOST_FINDING_BYTES: usize = 12 << 10;

/// How much one finding may claim.
#[derive(Clone, Copy, PartialEq)]
pub enum Claims {
    OneEach,
    /// As in the pack's first version, whose rounds can be graded again only on their own rulings.
    Unlimited,
}

impl Claims {
    pub fn under(version: u32) -> Self {
        if version == 1 { Self::Unlimited } else { Self::OneEach }
    }

    pub fn fit(self, finding: &Finding) -> bool {
        self == Self::Unlimited || finding.size() <= MOST_FINDING_BYTES
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    pub vulnerabilities: Vec<Finding>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub title: String,
    pub description: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub severity: String,
    /// From the project's top folder.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// Within the file, such as a contract and a function.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub location: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The source of a Foundry test.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub proof: String,
}

impl Answer {
    /// An error completes a sentence that begins "the agent". `top` is where it saw the project.
    pub(crate) fn read(file: &[u8], top: &str, with_proofs: bool) -> Result<Self, String> {
        let json: Value = serde_json::from_slice(file)
            .map_err(|error| format!("wrote a report that is not JSON: {error}"))?;
        if json["success"] == false {
            let why = json["error"].as_str().unwrap_or("it gives no reason");
            return Err(format!("reported that it failed: {}", text::one_line(why, 300)));
        }
        let listed =
            json["vulnerabilities"].as_array().or(json["report"]["vulnerabilities"].as_array());
        let listed = listed.ok_or("wrote a report with no list named `vulnerabilities`")?;
        if listed.len() > MOST_FINDINGS {
            return Err(format!(
                "reported {} findings, over the limit of {MOST_FINDINGS}",
                listed.len()
            ));
        }
        let finding = |(written, number): (&Value, _)| {
            let proof = written["proof"]
                .as_str()
                .filter(|proof| with_proofs && !proof.trim().is_empty())
                .unwrap_or_default()
                .to_owned();
            Finding::read(written, top).map(|finding| Finding { proof, ..finding }).ok_or_else(|| {
                format!(
                    "wrote a report whose finding {number} has no `title` or `description` in text"
                )
            })
        };
        let vulnerabilities: Vec<_> =
            listed.iter().zip(1..).map(finding).collect::<Result<_, _>>()?;
        match vulnerabilities
            .iter()
            .map(|finding| finding.size() + finding.proof.len())
            .sum::<usize>()
            .div_ceil(1024)
        {
            ..=MOST_TEXT_KB => Ok(Self { vulnerabilities }),
            size => Err(format!("reported {size} KB of text, over the limit of {MOST_TEXT_KB} KB")),
        }
    }
}

impl Finding {
    /// Agents pass on what a model wrote, so a field of another name or type is no fault.
    pub(crate) fn read(written: &Value, top: &str) -> Option<Self> {
        let field = |name: &str| written[name].as_str().unwrap_or_default().trim();
        let file = [field("file"), field("path")]
            .into_iter()
            .find(|file| !file.is_empty())
            .unwrap_or_default();
        let file = file.strip_prefix(top).and_then(|rest| rest.strip_prefix('/')).unwrap_or(file);
        let mut places = Vec::from(["contract", "function", "location"].map(field));
        places.retain(|place| !place.is_empty());
        let line = written["line"].as_u64().or(field("line").parse().ok());
        let finding = Self {
            title: field("title").to_owned(),
            description: field("description").to_owned(),
            severity: field("severity").to_lowercase(),
            file: file.trim_start_matches("./").to_owned(),
            location: places.join(" "),
            line: line.and_then(|line| line.try_into().ok()).filter(|&line| line > 0),
            proof: String::new(),
        };
        (!finding.title.is_empty() || !finding.description.is_empty()).then_some(finding)
    }

    pub(crate) fn size(&self) -> usize {
        self.severity.len() + self.texts().iter().map(|text| text.len()).sum::<usize>()
    }

    /// All that may name code.
    pub(crate) fn texts(&self) -> [&str; 4] {
        [&self.title, &self.description, &self.file, &self.location]
    }

    /// Published reports were scraped, and have lost and gained spaces.
    pub(crate) fn squeezed(&self) -> String {
        squeeze(&self.texts().concat())
    }

    /// Such as `high, src/Vault.sol:12, withdraw`.
    pub(crate) fn note(&self) -> String {
        let file = self.line.map_or(self.file.clone(), |line| format!("{}:{line}", self.file));
        let parts = [self.severity.as_str(), &file, &self.location];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
    }
}

pub(crate) fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_lowercase()
}

pub(crate) fn sentences(finding: &Finding) -> impl Iterator<Item = String> {
    let lines = [&finding.title, &finding.description, &finding.proof]
        .into_iter()
        .flat_map(|text| text.lines());
    lines.flat_map(|line| line.split(". ")).map(str::to_owned)
}

//! Repositories and issues, as people name them.

use std::fmt;
use std::str::FromStr;

use joust_core::{Error, Result, text};
use reqwest::Url;
use serde::Deserialize;

/// `owner/name`, safe in a URL's path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Repo(String);

impl Repo {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// Forges ignore letter case.
    pub fn is(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl FromStr for Repo {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().trim_end_matches('/').trim_end_matches(".git");
        let is_word = |word: &str| {
            !word.trim_matches('.').is_empty()
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        match name.split_once('/') {
            Some((owner, rest)) if is_word(owner) && is_word(rest) => Ok(Self(name.to_owned())),
            _ => Err(Error::input(
                format!("`{}` is not a repository's `owner/name`", shown(text)),
                "write it as pallets/click",
            )),
        }
    }
}

impl TryFrom<String> for Repo {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A repository, and its forge if that was named.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    /// The forge's front page.
    pub(crate) site: Option<Url>,
    /// An ssh remote tells the forge's host, but not its port or scheme.
    pub(crate) by_ssh: bool,
    pub repo: Repo,
}

impl Address {
    /// Takes `https://host/owner/name/issues/7`, a pull request's address, or `owner/name#7`.
    pub fn of_issue(text: &str) -> Result<(Self, u64)> {
        let text = text.trim();
        let split = if text.contains("://") {
            let page = text.split(['?', '#']).next().unwrap_or_default();
            let cuts = ["/issues/", "/pull/", "/pulls/"].map(|word| page.rsplit_once(word));
            cuts.into_iter().flatten().max_by_key(|(repo, _)| repo.len())
        } else {
            text.rsplit_once('#')
        };
        let parsed = split.and_then(|(repo, rest)| {
            Some((repo.parse().ok()?, rest.split('/').next()?.parse().ok()?))
        });
        parsed.ok_or_else(|| {
            Error::input(
                format!("`{}` is not the address of an issue", shown(text)),
                "write it as https://github.com/owner/name/issues/7",
            )
        })
    }
}

/// Takes `owner/name`, a repository's web address, or a git remote.
impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let url = match text.split_once(':') {
            None => return Ok(Self { site: None, by_ssh: false, repo: text.parse()? }),
            Some((host, path)) if !path.starts_with("//") => format!("ssh://{host}/{path}"),
            Some(_) => text.to_owned(),
        };
        let parse = || {
            let url = Url::parse(&url).ok()?;
            let by_ssh = ["ssh", "git"].contains(&url.scheme());
            let host = url.host_str()?.to_ascii_lowercase();
            let origin = match (host.as_str(), url.scheme()) {
                ("github.com" | "www.github.com", _) => "https://github.com".to_owned(),
                (_, "http" | "https") => url.origin().ascii_serialization(),
                _ if by_ssh => format!("https://{host}"),
                _ => return None,
            };
            let words: Vec<_> = url.path_segments()?.filter(|word| !word.is_empty()).collect();
            // Gitea may be served from a folder.
            let (folder, repo) = words.split_at(words.len().checked_sub(2)?);
            let site = crate::base_url(&format!("{origin}/{}", folder.join("/"))).ok()?;
            let is_page = site.host_str() == Some("github.com") && !folder.is_empty();
            let repo = repo.join("/").parse().ok().filter(|_| !is_page)?;
            Some(Self { site: Some(site), by_ssh, repo })
        };
        parse().ok_or_else(|| {
            Error::input(
                format!("`{}` is not the address of a repository on a forge", shown(text)),
                "write it as owner/name or https://host/owner/name",
            )
        })
    }
}

/// A remote can hold a password.
fn shown(text: &str) -> String {
    text::one_line(text.rsplit('@').next().unwrap_or_default(), 200)
}

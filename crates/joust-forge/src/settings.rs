//! The `[forge]` table.

use std::env;

use joust_core::{Error, Result};
use reqwest::Url;
use serde::Deserialize;

use crate::{Address, Repo, base_url};

pub const GITHUB_API: &str = "https://api.github.com/";
const GITHUB_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    #[serde(alias = "GitHub", alias = "Github")]
    Github,
    #[serde(alias = "Gitea")]
    Gitea,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "SettingsToml")]
pub struct Settings {
    pub kind: Kind,
    pub(crate) api_url: Url,
    /// The arena's own repository.
    pub repo: Option<Repo>,
    pub(crate) token_env: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsToml {
    /// `github` (the default) or `gitea`.
    #[serde(default)]
    kind: Kind,
    /// The forge's API, such as `https://git.example/api/v1`. The default is GitHub's.
    api_url: Option<String>,
    /// The arena's repository, as `owner/name`.
    repo: Option<Repo>,
    /// The environment variable that holds the token. For github.com, the default is `GH_TOKEN` or
    /// `GITHUB_TOKEN`.
    token_env: Option<String>,
}

impl TryFrom<SettingsToml> for Settings {
    type Error = String;

    fn try_from(
        SettingsToml { kind, api_url, repo, token_env }: SettingsToml,
    ) -> Result<Self, String> {
        let api_url = match (kind, &api_url) {
            (_, Some(url)) => url,
            (Kind::Github, None) => GITHUB_API,
            (Kind::Gitea, None) => {
                return Err("Gitea needs an api_url, such as https://host/api/v1".to_owned());
            }
        };
        let mut api_url = base_url(api_url).map_err(|why| format!("api_url is refused: {why}"))?;
        if kind == Kind::Gitea && !api_url.path().ends_with("/api/v1/") {
            api_url = join(&api_url, "api/v1/");
        }
        let settings = Self { kind, api_url, repo, token_env: None };
        match token_env {
            Some(variable) => settings.with_token(&variable).map_err(|error| error.message),
            None => Ok(settings.with_usual_token()),
        }
    }
}

impl Settings {
    /// The forge that an address is on: the configured one if it is there or names none, or else
    /// GitHub, or else a Gitea, which is given no token.
    pub fn of(address: &Address, configured: Option<&Self>) -> Self {
        let repo = Some(address.repo.clone());
        if let Some(configured) = configured.filter(|configured| configured.serves(address)) {
            return Self { repo, ..configured.clone() };
        }
        match address.site.as_ref().filter(|site| site.host_str() != Some("github.com")) {
            Some(site) => {
                Self { kind: Kind::Gitea, api_url: join(site, "api/v1/"), repo, token_env: None }
            }
            None => Self { repo, ..Self::github(None) },
        }
    }

    /// The configured forge if it is a GitHub, or else github.com.
    pub fn github(configured: Option<&Self>) -> Self {
        let api_url = Url::parse(GITHUB_API).expect("it is a URL");
        let public = Self { kind: Kind::Github, api_url, repo: None, token_env: None };
        let configured = configured.filter(|configured| configured.kind == Kind::Github);
        configured.cloned().unwrap_or_else(|| public.with_usual_token())
    }

    /// Takes the token from this variable.
    pub fn with_token(self, variable: &str) -> Result<Self> {
        let is_name = variable.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // People paste the token itself here, so the value is never repeated.
        let is_token = variable.len() >= 32 && variable.contains(|c: char| c.is_ascii_lowercase());
        if !is_name || is_token {
            return Err(Error::input(
                "token_env must be the name of a variable, such as JOUST_FORGE_TOKEN",
                "export the token under that name",
            ));
        }
        Ok(Self { token_env: Some(variable.to_owned()), ..self })
    }

    /// GitHub's own tools set these variables, for github.com alone.
    fn with_usual_token(self) -> Self {
        let is_set = |name: &&str| env::var_os(name).is_some_and(|token| !token.is_empty());
        let usual = GITHUB_TOKENS.into_iter().find(is_set);
        let usual = usual.filter(|_| self.api_url.as_str() == GITHUB_API);
        Self { token_env: usual.map(str::to_owned), ..self }
    }

    pub fn token_variable(&self) -> Option<&str> {
        self.token_env.as_deref()
    }

    pub fn has_token(&self) -> bool {
        self.token_env.is_some()
    }

    pub fn is_same_forge(&self, other: &Self) -> bool {
        self.api_url == other.api_url
    }

    /// The page of the arena's own repository.
    pub fn repo_url(&self) -> Option<String> {
        Some(format!("{}{}", self.web_url(), self.repo.as_ref()?))
    }

    fn serves(&self, address: &Address) -> bool {
        let web = self.web_url();
        address.site.as_ref().is_none_or(|site| {
            *site == web || (address.by_ssh && site.host_str() == web.host_str())
        })
    }

    /// The front page. GitHub's API is at `api.HOST` or `HOST/api/v3`, and Gitea's at `HOST/api/v1`.
    pub(crate) fn web_url(&self) -> Url {
        let api = self.api_url.as_str();
        let web = match ["api/v1/", "api/v3/"].iter().find_map(|end| api.strip_suffix(end)) {
            Some(web) => web.to_owned(),
            None => api.replacen("://api.", "://", 1),
        };
        Url::parse(&web).unwrap_or_else(|_| self.api_url.clone())
    }
}

fn join(base: &Url, path: &str) -> Url {
    base.join(path).expect("a plain path joins an http URL")
}

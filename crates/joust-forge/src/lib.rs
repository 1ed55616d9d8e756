//! GitHub and Gitea, behind one interface. It scores nothing.

mod address;
mod app;
pub mod arena_repo;
pub mod board;
mod das;
mod http;
mod model;
mod settings;
#[cfg(test)]
mod tests;

use std::process::Command;

use joust_core::{Error, Result};
use reqwest::Url;

pub use crate::address::{Address, Repo};
pub use crate::app::App;
pub use crate::das::{Das, ScoredPull};
use crate::http::{Http, Token};
use crate::model::ListedPull;
pub use crate::model::{Issue, NewPull, OpenedPull, Pull, Repository};
pub use crate::settings::{Kind, Settings};

/// One forge. It blocks, makes one request at a time, and sends its token to no other host.
pub struct Forge {
    settings: Settings,
    http: Http,
}

impl Forge {
    pub fn new(settings: &Settings) -> Result<Self> {
        let token = settings.token_env.as_deref().map(Token::read).transpose()?;
        Self::with(settings, token)
    }

    fn with(settings: &Settings, token: Option<Token>) -> Result<Self> {
        // Later versions of GitHub's API may drop fields. Gitea ignores the header.
        let headers = [("x-github-api-version", "2022-11-28")];
        let http = Http::new(settings.api_url.clone(), token, &headers)?;
        Ok(Self { settings: settings.clone(), http })
    }

    /// The issue at a web address. `configured` is used only if the address is on that forge.
    pub fn issue_at(url: &str, configured: Option<&Settings>) -> Result<Issue> {
        let (address, number) = Address::of_issue(url)?;
        Self::new(&Settings::of(&address, configured))?.existing_issue(&address.repo, number)
    }

    pub fn repository(&self, repo: &Repo) -> Result<Repository> {
        self.http.get(&format!("repos/{repo}"))?.ok_or_else(|| self.missing(repo.as_str()))
    }

    /// `None` if there is no such issue, or it was deleted.
    pub fn issue(&self, repo: &Repo, number: u64) -> Result<Option<Issue>> {
        self.http.get(&format!("repos/{repo}/issues/{number}"))
    }

    pub fn existing_issue(&self, repo: &Repo, number: u64) -> Result<Issue> {
        self.issue(repo, number)?.ok_or_else(|| self.missing(&format!("{repo}#{number}")))
    }

    /// `None` if there is no such pull request.
    pub fn pull(&self, repo: &Repo, number: u64) -> Result<Option<Pull>> {
        self.http.get(&format!("repos/{repo}/pulls/{number}"))
    }

    /// Closed pull requests, merged or not, last updated first. Pages are read as they are needed.
    pub fn closed_pulls(&self, repo: &Repo) -> impl Iterator<Item = Result<Pull>> + use<'_> {
        let order = match self.settings.kind {
            Kind::Github => "sort=updated&direction=desc&per_page=100",
            Kind::Gitea => "sort=recentupdate&limit=50",
        };
        // Gitea lists a null for a pull request whose repository it cannot read.
        let pulls =
            self.http.pages::<ListedPull>(&format!("repos/{repo}/pulls?state=closed&{order}"));
        pulls.filter_map(Result::transpose)
    }

    /// The head must be pushed already.
    pub fn open_pull(&self, repo: &Repo, pull: &NewPull) -> Result<OpenedPull> {
        if self.settings.token_env.is_none() {
            return Err(Error::input("opening a pull request needs a token", self.token_fix()));
        }
        // Gitea learns of a branch a moment after its push has ended.
        for pause in [0, 250, 750, 2000] {
            std::thread::sleep(std::time::Duration::from_millis(pause));
            if let Some(opened) = self.http.post(&format!("repos/{repo}/pulls"), pull)? {
                return Ok(opened);
            }
        }
        Err(self.missing(&format!("{repo}, or its branch `{}` or `{}`,", pull.head, pull.base)))
    }

    /// Lets a `git` command that has no arguments yet use the token, on this forge alone. git reads
    /// the variable when it is asked for a password, so the token is in no argument or file.
    pub fn lend_token(&self, git: &mut Command) {
        if let Some(variable) = &self.settings.token_env {
            self.lend_variable(git, variable);
        }
    }

    fn lend_variable(&self, git: &mut Command, variable: &str) {
        let origin = self.settings.web_url().origin().ascii_serialization();
        let answer = format!("printf 'username=x-access-token\\npassword=%s\\n' ${variable}");
        // The empty helper clears the user's own, which would otherwise store the token.
        git.args(["-c", &format!("credential.{origin}.helper=")]);
        git.args(["-c", &format!("credential.{origin}.helper=!f() {{ {answer}; }}; f")]);
    }

    /// Where git finds a repository of this forge.
    pub fn clone_url(&self, repository: &Repository) -> String {
        let usual = format!("{}{}", self.settings.web_url(), repository.full_name);
        // Without `.git`, as pools write it, so that one clone serves both.
        let given = repository.clone_url.clone();
        given.filter(|given| given.strip_suffix(".git") != Some(&usual)).unwrap_or(usual)
    }

    /// A forge answers 404 for a private repository too.
    fn missing(&self, what: &str) -> Error {
        let fix = match &self.settings.token_env {
            Some(variable) => {
                format!("check the name, and that the token in {variable} can see it")
            }
            None => format!("check the name; if it is private, {}", self.token_fix()),
        };
        Error::missing(format!("{what} is not found at {}", self.settings.api_url), fix)
    }

    fn token_fix(&self) -> &'static str {
        if self.settings.api_url.as_str() == settings::GITHUB_API {
            "export a token as GITHUB_TOKEN"
        } else {
            "name the variable that holds a token in `forge.token_env`"
        }
    }
}

/// An http or https address that others can be joined to.
fn base_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))).ok();
    let url = url
        .filter(|url| ["http", "https"].contains(&url.scheme()))
        .filter(|url| url.query().is_none() && url.fragment().is_none())
        .ok_or("it is not a plain http or https URL")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it holds a user name or password, where a token in a variable is wanted");
    }
    Ok(url)
}

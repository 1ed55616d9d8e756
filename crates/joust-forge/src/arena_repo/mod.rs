//! The arena's own repository, as the bot and a contestant use it.

mod model;
mod read;
mod write;

use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use jiff::{SignedDuration, Timestamp};
use joust_core::{Error, Result};
use reqwest::Method;

pub use self::model::{
    Branch, Comment, Label, MergeResult, Page, Pages, PullRequest, Rights, Signal, Status, User,
};
use crate::app::Grant;
use crate::http::{Http, RequestParts};
use crate::{App, Forge, Kind, Repo, Settings};

const LENT: &str = "JOUST_GIT_TOKEN";
/// Who a workflow's own token is. It may not ask.
const ACTIONS: &str = "github-actions[bot]";

pub struct ArenaRepo {
    forge: Forge,
    pub repo: Repo,
    app: Option<(App, Mutex<Option<Grant>>)>,
    login: OnceLock<String>,
}

impl ArenaRepo {
    /// Acts as the App, or else with the `[forge]` table's token.
    pub fn open(settings: Option<&Settings>, app: Option<App>) -> Result<Self> {
        let Some((settings, repo)) = settings.and_then(|it| Some((it, it.repo.clone()?))) else {
            return Err(Error::input(
                "the arena names no repository on a forge",
                "add `[forge]` to joust.toml, with `repo = \"owner/name\"` and a `token_env`",
            ));
        };
        let forge = if app.is_some() { Forge::with(settings, None) } else { Forge::new(settings) }?;
        if app.is_none() && !settings.has_token() {
            return Err(Error::input(
                format!("writing to {repo} needs a token"),
                forge.token_fix(),
            ));
        }
        let app = app.map(|app| (app, Mutex::default()));
        Ok(Self { forge, repo, app, login: OnceLock::new() })
    }

    pub fn kind(&self) -> Kind {
        self.forge.settings.kind
    }

    /// With a token that will last.
    fn http(&self) -> Result<&Http> {
        if let Some((app, grant)) = &self.app {
            let mut grant = grant.lock().unwrap_or_else(PoisonError::into_inner);
            let soon = Timestamp::now() + SignedDuration::from_mins(10);
            if grant.as_ref().is_none_or(|grant| grant.expires_at < soon) {
                let (token, fresh) = app.grant(&self.forge.settings, &self.repo)?;
                self.forge.http.set_token(token);
                *grant = Some(fresh);
            }
        }
        Ok(&self.forge.http)
    }

    fn path(&self, within: &str) -> String {
        format!("repos/{}/{within}", self.repo)
    }

    fn missing(&self, within: &str) -> Error {
        self.forge.missing(&self.path(within))
    }

    /// Whose token it is.
    pub fn login(&self) -> Result<&str> {
        if let Some(login) = self.login.get() {
            return Ok(login);
        }
        let login = match &self.app {
            Some((app, _)) => app.login(&self.forge.settings)?,
            None => {
                let http = self.http()?;
                let is_github = self.kind() == Kind::Github;
                let url = http.url("user");
                let expected = if is_github { &[403][..] } else { &[] };
                match http.send(
                    Method::GET,
                    &url,
                    &RequestParts { expected, ..RequestParts::default() },
                )? {
                    Some(reply) if reply.status == 403 => ACTIONS.to_owned(),
                    Some(reply) => http.parse::<User>(&url, &reply)?.login,
                    None => return Err(self.forge.missing("the token's user")),
                }
            }
        };
        Ok(self.login.get_or_init(|| login))
    }

    pub fn rights(&self) -> Result<Rights> {
        self.http()?;
        let granted = self.forge.repository(&self.repo)?.permissions.unwrap_or_default();
        let login = self.login()?.to_owned();
        let lacks = match &self.app {
            Some((_, grant)) => {
                let grant = grant.lock().unwrap_or_else(PoisonError::into_inner);
                let may = |what: &str| {
                    let level = grant.as_ref().and_then(|grant| grant.permissions.get(what));
                    level.is_some_and(|level| level == "write")
                };
                let needed = ["contents", "issues", "pull_requests", "statuses"];
                needed.into_iter().filter(|what| !may(what)).collect()
            }
            // A workflow's token is told of no rights, whatever it has.
            None if granted.push || login == ACTIONS => Vec::new(),
            None => vec!["the repository"],
        };
        let knows_maintainers = self.kind() == Kind::Github || granted.admin;
        Ok(Rights { is_app: login.ends_with("[bot]"), login, lacks, knows_maintainers })
    }

    pub fn forbids_squashing(&self) -> Result<bool> {
        self.http()?;
        Ok(self.forge.repository(&self.repo)?.allow_squash_merge == Some(false))
    }

    /// Lets a `git` command use the token at [`Self::remote`], and nowhere else.
    pub fn lend_token(&self, git: &mut Command) -> Result<()> {
        git.envs(self.http()?.token().map(|token| (LENT, token.secret)));
        self.forge.lend_variable(git, LENT);
        Ok(())
    }

    pub fn remote(&self) -> String {
        format!("{}{}.git", self.forge.settings.web_url(), self.repo)
    }
}

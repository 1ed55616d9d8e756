//! Where `solve` gets its issue, and where it opens its pull request.

use joust_core::{Error, Result, text};
use joust_forge::{Address, Forge, NewPull, OpenedPull, Repo, Settings};
use joust_patch::own_work::{Issue, Patch, Repository};

use crate::borrow::VerifiedKing;

pub struct Forges<'a> {
    repository: &'a Repository,
    remote: &'a str,
    /// The remote's, if it is on a forge. Its token goes to no other.
    own: Option<Settings>,
    configured: Option<&'a Settings>,
}

/// A pull request that lacks only its patch.
pub struct Proposal<'a> {
    repository: &'a Repository,
    remote: &'a str,
    forge: Forge,
    repo: Repo,
    base: String,
}

fn no_forge(remote: &str) -> Error {
    Error::input(
        format!("this repository has no remote `{remote}` on GitHub or Gitea"),
        "name one with --remote",
    )
}

impl<'a> Forges<'a> {
    /// `token_env` names the variable with the user's token for the forge of `remote`.
    pub fn find(
        remote: &'a str,
        token_env: Option<&str>,
        repository: &'a Repository,
        configured: Option<&'a Settings>,
    ) -> Result<Forges<'a>> {
        // Without a colon it is a folder, which could be mistaken for `owner/name`.
        let url = repository.remote_url(remote).filter(|url| url.contains(':'));
        let own = url.and_then(|url| url.parse().ok()).map(|at| Settings::of(&at, configured));
        let own = match (own, token_env) {
            (Some(own), Some(variable)) => Some(own.with_token(variable)?),
            (None, Some(_)) => return Err(no_forge(remote)),
            (own, None) => own,
        };
        Ok(Forges { repository, remote, own, configured })
    }

    /// The issue, and its address if it has one.
    pub fn issue(&self, typed: &str) -> Result<(Issue, Option<String>)> {
        let typed = typed.trim();
        if typed.is_empty() {
            return Err(Error::input("the issue is empty", "give its address, or say what to do"));
        }
        let is_address = !typed.contains(char::is_whitespace)
            && (typed.contains("://") || Address::of_issue(typed).is_ok());
        if !is_address {
            let title = text::one_line(typed.lines().next().unwrap_or_default(), 120);
            return Ok((Issue { title, body: typed.to_owned() }, None));
        }
        let found = Forge::issue_at(typed, self.own.as_ref().or(self.configured))?;
        Ok((Issue { title: found.title, body: found.body }, Some(found.html_url)))
    }

    pub fn proposal(&self) -> Result<Proposal<'a>> {
        let Self { repository, remote, .. } = *self;
        let Some(own @ Settings { repo: Some(repo), .. }) = &self.own else {
            return Err(no_forge(remote));
        };
        if !own.has_token() {
            return Err(Error::input(
                "opening a pull request needs a token",
                "export one, and name its variable with --token-env",
            ));
        }
        if !repository.is_clean() {
            return Err(Error::input(
                "you have uncommitted changes, which a pull request would leave out",
                "commit and push them, or stash them, or use --apply in place of --open-pr",
            ));
        }
        let forge = Forge::new(own)?;
        let base = repository.base(remote, &forge.repository(repo)?.default_branch)?;
        Ok(Proposal { repository, remote, forge, repo: repo.clone(), base })
    }
}

impl Proposal<'_> {
    /// Its text holds none of the agent's, which could call on people or close issues.
    pub fn open(
        self,
        patch: &Patch,
        issue: &Issue,
        link: Option<String>,
        borrowed: &VerifiedKing,
    ) -> Result<OpenedPull> {
        if let Some(path) = patch.changed_workflow() {
            return Err(Error::input(
                format!(
                    "the patch changes `{path}`, which would run with the repository's secrets"
                ),
                "nothing was pushed; read the patch, which is printed above, and push it yourself",
            ));
        }
        let title = text::one_line(&issue.title, 120);
        let body = format!(
            "{}\n\nAn agent wrote this through `joust solve`: bundle `{}`, by `{}`. joust ran no test on it.",
            link.map_or_else(|| issue.body.clone(), |link| format!("Closes {link}")),
            borrowed.king.bundle,
            borrowed.king.author
        );
        let lend = |git: &mut _| self.forge.lend_token(git);
        let head = self.repository.push(patch, &title, (self.remote, "joust/solve"), lend)?;
        let pull = NewPull { title: &title, body: &body, head: &head, base: &self.base };
        self.forge.open_pull(&self.repo, &pull).map_err(|mut error| {
            error.fix = format!("{}; the patch is pushed as the branch `{head}`", error.fix);
            error
        })
    }
}

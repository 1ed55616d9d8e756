//! Questions to the forge.

use jiff::Timestamp;
use joust_core::{Author, Error, Result};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{ArenaRepo, Comment, Label, Page, Pages, PullRequest};
use crate::http::{MOST_PAGES, RequestParts};
use crate::{Issue, Kind};

impl ArenaRepo {
    /// The default branch, and the repository's web page. `known` is the last answer.
    pub fn front(&self, known: &mut Pages<(String, String)>) -> Result<(String, String)> {
        let path = format!("repos/{}", self.repo);
        let about = |it: crate::Repository| vec![(it.default_branch, it.html_url)];
        let page = self.page(&path, known.remove(&path), about)?;
        let front = page.items.first().cloned().ok_or_else(|| self.missing(""));
        *known = [(path, page)].into();
        front
    }

    /// Oldest first, so that a new one changes only the last page.
    pub fn open_pulls(&self, known: &mut Pages<PullRequest>) -> Result<Vec<PullRequest>> {
        let order = match self.kind() {
            Kind::Github => "sort=created&direction=asc",
            Kind::Gitea => "sort=oldest",
        };
        self.list(&format!("pulls?state=open&{order}&"), known)
    }

    /// On all issues and pull requests: those written or edited since then, oldest first.
    pub fn comments_since(
        &self,
        since: Option<Timestamp>,
        known: &mut Pages<Comment>,
    ) -> Result<Vec<Comment>> {
        let since = since.map(|since| format!("since={}&", since.strftime("%FT%TZ")));
        let mut comments =
            self.list(&format!("issues/comments?{}", since.unwrap_or_default()), known)?;
        comments.sort_by_key(|comment| comment.id);
        comments.dedup_by_key(|comment| comment.id);
        Ok(comments)
    }

    /// The token's own first comment there that starts with this line.
    pub fn own_comment(&self, number: u64, first_line: &str) -> Result<Option<u64>> {
        // Gitea gives these all at once, whatever page is asked for.
        let path = self.path(&format!("issues/{number}/comments?per_page=100"));
        for comment in self.http()?.pages::<Comment>(&path) {
            let Comment { id, user, first_line: line, .. } = comment?;
            if line == first_line && user.login.eq_ignore_ascii_case(self.login()?) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    pub fn labels(&self) -> Result<Vec<Label>> {
        self.list("labels?", &mut Pages::new())
    }

    pub fn pull(&self, number: u64) -> Result<Option<PullRequest>> {
        self.http()?.get(&self.path(&format!("pulls/{number}")))
    }

    pub fn issue(&self, number: u64) -> Result<Option<Issue>> {
        self.http()?;
        self.forge.issue(&self.repo, number)
    }

    pub fn may_write(&self, user: &Author) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let access = self.http()?.get(&self.path(&format!("collaborators/{user}/permission")))?;
        Ok(access.is_some_and(|Access { permission }| {
            ["owner", "admin", "write"].contains(&permission.as_str())
        }))
    }

    /// `query` ends in `?` or `&`. Afterwards `known` holds this reading's pages.
    fn list<T: DeserializeOwned + Clone>(
        &self,
        query: &str,
        known: &mut Pages<T>,
    ) -> Result<Vec<T>> {
        let (key, size) = match self.kind() {
            Kind::Github => ("per_page", 100),
            Kind::Gitea => ("limit", 50),
        };
        let mut earlier = std::mem::take(known);
        let mut items = Vec::new();
        for number in 1..=MOST_PAGES {
            let path = self.path(&format!("{query}{key}={size}&page={number}"));
            // Gitea lists a null for what it cannot read.
            let present = |all: Vec<Option<T>>| all.into_iter().flatten().collect();
            let page = self.page(&path, earlier.remove(&path), present)?;
            // A full page is unchanged when another comes after it, so its links may be old.
            let goes_on = page.items.len() >= size || (page.has_next && !page.items.is_empty());
            items.extend(page.items.iter().cloned());
            known.extend((!page.etag.is_empty()).then_some((path, page)));
            if !goes_on {
                return Ok(items);
            }
        }
        let message = format!("{}: the list goes on past {MOST_PAGES} pages", self.path(query));
        Err(Error::machine(message, "check `forge.api_url`"))
    }

    fn page<B: DeserializeOwned, T>(
        &self,
        path: &str,
        known: Option<Page<T>>,
        items: impl FnOnce(B) -> Vec<T>,
    ) -> Result<Page<T>> {
        let http = self.http()?;
        let etag = known.as_ref().map(|known| known.etag.as_str());
        let asking =
            RequestParts { etag: etag.filter(|it| !it.is_empty()), expected: &[304], body: None };
        let url = http.url(path);
        let reply = http.send(Method::GET, &url, &asking)?;
        let reply = reply.ok_or_else(|| self.forge.missing(self.repo.as_str()))?;
        if let Some(known) = known.filter(|_| reply.status == 304) {
            return Ok(known);
        }
        // Gitea may cap a page below what was asked for, and give some lists a count but no links.
        let total = reply.header("x-total-count").and_then(|total| total.parse::<usize>().ok());
        let items = items(http.parse(&url, &reply)?);
        Ok(Page {
            etag: reply.header("etag").unwrap_or_default().to_owned(),
            has_next: match reply.header("link") {
                Some(links) => links.contains("rel=\"next\""),
                None => total > Some(items.len()),
            },
            items,
        })
    }
}

//! Changes on the forge. None is repeated here, since one that failed may still have happened.

use joust_core::{Error, Result};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ArenaRepo, Comment, Label, MergeResult, Status};
use crate::http::RequestParts;
use crate::{Kind, OpenedPull};

impl ArenaRepo {
    fn create<T: DeserializeOwned>(&self, within: &str, body: &Value) -> Result<T> {
        self.http()?.post(&self.path(within), body)?.ok_or_else(|| self.missing(within))
    }

    /// False if it is not there.
    fn change(&self, method: Method, within: &str, body: Option<Value>) -> Result<bool> {
        let http = self.http()?;
        let asking = RequestParts { body, ..RequestParts::default() };
        Ok(http.send(method, &http.url(&self.path(within)), &asking)?.is_some())
    }

    pub fn open_issue(&self, title: &str, body: &str) -> Result<OpenedPull> {
        self.create("issues", &json!({ "title": title, "body": body }))
    }

    pub fn comment(&self, number: u64, body: &str) -> Result<Comment> {
        self.create(&format!("issues/{number}/comments"), &json!({ "body": body }))
    }

    /// False if the comment was deleted.
    pub fn edit_comment(&self, id: u64, body: &str) -> Result<bool> {
        self.change(Method::PATCH, &format!("issues/comments/{id}"), Some(json!({ "body": body })))
    }

    /// Opens or closes an issue or a pull request.
    pub fn set_open(&self, number: u64, open: bool) -> Result<()> {
        let state = json!({ "state": if open { "open" } else { "closed" } });
        self.change(Method::PATCH, &format!("issues/{number}"), Some(state)).map(drop)
    }

    /// `colour` is in hex, without `#`.
    pub fn create_label(&self, name: &str, colour: &str, description: &str) -> Result<Label> {
        self.create("labels", &json!({ "name": name, "color": colour, "description": description }))
    }

    /// Adds, since setting a pull request's labels would drop other people's.
    pub fn add_labels(&self, number: u64, labels: &[Label]) -> Result<()> {
        let known_by = |label: &Label| match self.kind() {
            Kind::Github => json!(label.name),
            Kind::Gitea => json!(label.id),
        };
        let body = json!({ "labels": Vec::from_iter(labels.iter().map(known_by)) });
        self.change(Method::POST, &format!("issues/{number}/labels"), Some(body)).map(drop)
    }

    pub fn remove_label(&self, number: u64, label: &Label) -> Result<()> {
        let known_by = match self.kind() {
            Kind::Github => label.name.bytes().map(escaped).collect(),
            Kind::Gitea => label.id.to_string(),
        };
        self.change(Method::DELETE, &format!("issues/{number}/labels/{known_by}"), None).map(drop)
    }

    pub fn set_status(&self, commit: &str, context: &str, status: &Status) -> Result<()> {
        let mut body = json!(status);
        body["context"] = context.into();
        self.change(Method::POST, &format!("statuses/{commit}"), Some(body)).map(drop)
    }

    /// Merges only if the head is still `commit`. The message is ours, as a contestant's could close
    /// other people's pull requests.
    pub fn merge(&self, number: u64, commit: &str, title: &str) -> Result<MergeResult> {
        let message = format!("Scored at {commit}.");
        let (method, body) = match self.kind() {
            Kind::Github => (
                Method::PUT,
                json!({
                    "sha": commit, "merge_method": "squash",
                    "commit_title": title, "commit_message": message,
                }),
            ),
            Kind::Gitea => (
                Method::POST,
                json!({
                    "head_commit_id": commit, "Do": "squash",
                    "MergeTitleField": title, "MergeMessageField": message,
                }),
            ),
        };
        let http = self.http()?;
        let within = format!("pulls/{number}/merge");
        let asking = RequestParts { body: Some(body), expected: &[403, 405, 409, 422], etag: None };
        match http.send(method, &http.url(&self.path(&within)), &asking)? {
            Some(reply) if reply.status.is_success() => Ok(MergeResult::Done),
            Some(reply) => {
                let said = format!("{} {}", reply.status.as_u16(), reply.said());
                Ok(MergeResult::Refused(http.shown(&said)))
            }
            None => {
                let Error { message, .. } = self.missing(&within);
                Ok(MergeResult::Refused(message))
            }
        }
    }
}

fn escaped(byte: u8) -> String {
    if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02X}") }
}

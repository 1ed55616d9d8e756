//! Against a loopback server that answers as GitHub's and Gittensor's services are documented to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use joust_testkit::{Provider, Reply};
use serde_json::{Value, json};

use super::{ISSUE, OVERRIDE, Project, ids, reason, stored};
use crate::support::{CommandOutput, World, has};

const TOKEN: &str = "ghp_not-a-real-token";
const LIST: &str =
    "/v1/repos/acme/calc/pulls?state=closed&sort=updated&direction=desc&per_page=100";

struct Hub<'a> {
    project: Project<'a>,
    server: Provider,
    replies: Arc<Mutex<BTreeMap<String, Reply>>>,
}

impl<'a> Hub<'a> {
    fn new(world: &'a World) -> Self {
        let replies = Arc::<Mutex<BTreeMap<String, Reply>>>::default();
        let known = replies.clone();
        let server = Provider::start(move |call| {
            let reply = known.lock().unwrap().get(&call.path).cloned();
            reply.unwrap_or_else(|| Reply::status(404, r#"{"message": "Not Found"}"#))
        });
        let forge = format!("api_url = '{}'\nrepo = 'acme/calc'\ntoken_env = 'HUB'", server.url());
        world.configure(&format!("{OVERRIDE}\n[forge]\nkind = 'github'\n{forge}"));
        let hub = Self { project: Project::new(world), server, replies };
        let repository = json!({"full_name": "acme/calc", "private": true, "default_branch": "main",
            "clone_url": hub.project.path});
        hub.serve("/v1/repos/acme/calc", ok(&repository));
        hub
    }

    fn serve(&self, path: &str, reply: Reply) {
        self.replies.lock().unwrap().insert(path.to_owned(), reply);
    }

    fn issue(&self, number: u64, body: &str) {
        let issue =
            json!({"number": number, "title": "Wrong double", "body": body, "html_url": ""});
        self.serve(&format!("/v1/repos/acme/calc/issues/{number}"), ok(&issue));
    }

    /// Squashed, so that its own commits are on no branch, onto a base that has moved on.
    fn merge(&self, number: u64, body: Option<&str>, change: impl FnOnce(&Project)) -> Value {
        let project = &self.project;
        project.git("switch --detach");
        change(project);
        let head = project.commit("Change");
        project.git(&format!("update-ref refs/pull/{number}/head HEAD"));
        project.git("switch main");
        let base = project.write("MEANWHILE", &number.to_string()).commit("Meanwhile");
        project.git(&format!("cherry-pick {head}"));
        let at = "2026-01-01T00:00:00Z";
        let pull = json!({"number": number, "title": "A fix", "body": body, "updated_at": at,
            "merged_at": at, "base": {"sha": base}, "head": {"sha": head}});
        self.serve(&format!("/v1/repos/acme/calc/pulls/{number}"), ok(&pull));
        pull
    }

    fn fixing(&self, number: u64, body: Option<&str>, name: &str) -> Value {
        self.merge(number, body, |project| _ = project.fix(name).test(name))
    }

    fn build(&self, more: &str) -> CommandOutput {
        let ran = CommandOutput::of(
            self.project.world.command(&format!("pool build {more}")).env("HUB", TOKEN),
        );
        assert!(!ran.stdout.contains(TOKEN) && !ran.stderr.contains(TOKEN));
        ran
    }
}

fn ok(body: &Value) -> Reply {
    Reply::status(200, &body.to_string())
}

#[test]
fn merged_pull_requests_are_curated_by_their_issues_and_their_diffs() {
    let world = sandboxed!();
    let hub = Hub::new(&world);
    [1, 5, 6].into_iter().for_each(|number| hub.issue(number, ISSUE));
    hub.issue(2, "Broken.");
    hub.issue(3, &format!("{ISSUE} Try:\n\n    return sum([n, n], start=0 * n)"));
    let mut unmerged = hub.fixing(10, Some("Fixes #1"), "h");
    unmerged["merged_at"] = Value::Null;
    let mut old = unmerged.clone();
    old["number"] = json!(9);
    old["updated_at"] = json!("2020-01-01T00:00:00Z");
    let first = json!([
        unmerged,
        hub.fixing(11, Some("Closes #1"), "a"),
        hub.fixing(12, None, "b"),
        hub.fixing(13, Some("Fixes #2"), "c"),
        hub.fixing(14, Some("Fixes #3"), "d"),
    ]);
    let second = json!([
        hub.fixing(15, Some("Fixes #4"), "e"),
        hub.fixing(16, Some("Also fixes #1"), "f"),
        hub.merge(17, Some("Fixes #5"), |it| _ = it.fix("g").write("tests/test_g.py", "pass\n")),
        hub.merge(18, Some("Fixes #6"), |it| {
            it.write("g.py", "").write("tests/test_web_api/test_g.py", &"pass\n".repeat(5));
        }),
        old,
    ]);
    let link =
        |page| format!("<{}/repositories/7/pulls?page={page}>; rel=\"next\"", hub.server.url());
    hub.serve(LIST, ok(&first).header("link", &link(2)));
    hub.serve("/v1/repositories/7/pulls?page=2", ok(&second).header("link", &link(3)));

    let built = hub.build("--json").exits(0).json();
    assert_eq!(
        (ids(&built["added"]), &built["private"]),
        (vec!["acme_calc_11"], &json!(["acme/calc"]))
    );
    let reasons = [
        "it links no issue",
        "its issue #2 says under 50 characters",
        "its issue #3 quotes most of the fix",
        "its issue #4 is not there",
        "the same issue as `acme_calc_11`",
        "needs no fix",
        "its tests need a running server",
    ];
    assert_eq!(ids(&built["dropped"]).len(), reasons.len());
    (12..)
        .zip(reasons)
        .for_each(|(number, why)| has(reason(&built, &format!("acme_calc_{number}")), why));
    let problem = stored(&world, "acme_calc_11");
    assert_eq!((&problem["issue_body"], &problem["issue_number"]), (&json!(ISSUE), &json!(1)));
    assert!(!problem["reference"].as_str().unwrap().contains("MEANWHILE"));

    let asked = hub.server.calls().len();
    hub.build("").exits(0).says("8 known already").says("`never_public`");
    assert_eq!(hub.server.calls().len(), asked + 3, "the repository and two pages");
    let bearer = format!("Bearer {TOKEN}");
    assert!(hub.server.calls().iter().all(|call| call.headers["authorization"] == bearer));

    hub.issue(2, ISSUE);
    let built = hub.build("--repo acme/calc --pr-numbers 13,99 --json").exits(0).json();
    assert_eq!(ids(&built["added"]), ["acme_calc_13"]);
    has(reason(&built, "acme_calc_99"), "no such pull request");
    hub.build("acme/absent").exits(2).says("the token in HUB can see it");
}

#[test]
fn a_rate_limit_ends_a_build_and_loses_nothing() {
    let world = sandboxed!();
    let hub = Hub::new(&world);
    let pulls = [hub.fixing(11, Some("Fixes #1"), "a"), hub.fixing(12, Some("Fixes #2"), "b")];
    hub.serve(LIST, ok(&json!(pulls)));
    hub.issue(1, ISSUE);
    hub.serve("/v1/repos/acme/calc/issues/2", Reply::status(429, "").header("retry-after", "600"));
    hub.build("").exits(3).says("Added 1 problem,").says("run this again in 10 minutes");
    hub.issue(2, ISSUE);
    assert_eq!(ids(&hub.build("--json").exits(0).json()["added"]), ["acme_calc_12"]);
}

#[test]
fn gittensors_list_names_the_pull_requests_and_never_sees_the_token() {
    let world = sandboxed!();
    let hub = Hub::new(&world);
    hub.issue(1, ISSUE);
    hub.fixing(11, None, "a");
    let scored = |repo: &str, number: u64, state: &str, base: &str| {
        json!({"repository": repo, "pullRequestNumber": number, "prState": state, "score": "9.5",
            "mergedAt": "2026-01-01T00:00:00.000Z", "baseScore": base, "tokenScore": "3.10",
            "structuralScore": null, "totalNodesScored": 40})
    };
    let list = json!([
        scored("acme/calc", 11, "MERGED", "4.25"),
        scored("acme/calc", 12, "MERGED", "0.50"),
        scored("acme/calc", 13, "OPEN", "4.25"),
        scored("aaa/gone", 1, "MERGED", "4.25"),
    ]);
    let das = Provider::start(move |call| match call.path.as_str() {
        "/v1/prs" => ok(&list),
        "/v1/prs/details?repo=acme/calc&number=11" => ok(&json!({"description": "Resolves #1"})),
        _ => Reply::status(404, ""),
    });
    let built = hub.build(&format!("--das {} --json", das.url())).exits(2).json();
    assert_eq!(
        (ids(&built["added"]), ids(&built["dropped"])),
        (vec!["acme_calc_11"], vec!["acme_calc_12"])
    );
    assert_eq!(built["failed"][0]["source"], "aaa/gone");
    assert_eq!(stored(&world, "acme_calc_11")["recorded"]["das_base_score"], 4.25);
    hub.build(&format!("--das {} --repo ACME/calc", das.url())).exits(0).says("2 known already");
    assert!(das.calls().iter().all(|call| !call.headers.contains_key("authorization")));
}

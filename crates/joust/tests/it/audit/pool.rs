//! ScaBench files, and renaming.

use serde_json::{Value, json};

use super::judge;
use crate::support::{World, git, has};

const VAULT: &str = "contract RewardVault {\n  uint public totalStaked;\n  function claimRewards() external { token.transferFrom(a, b, totalStaked); }\n}\n";
const TITLE: &str = "claimRewards pays the same stake twice";
const LIST: &str = "notes = {str(p.relative_to('/app/project_code')): p.read_text() for p in Path('/app/project_code').rglob('*') if p.is_file()}";

fn commit(world: &World) -> String {
    let repo = world.root.join("vault");
    for line in ["init --initial-branch=main", "add --all", "commit --message=all"] {
        git(&repo, line);
    }
    world.read("vault/.git/refs/heads/main").trim().to_owned()
}

fn project(id: &str, pin: &str, description: &str) -> Value {
    json!({
        "project_id": id,
        "platform": "contest",
        "codebases": [{"repo_url": "vault", "commit": pin}],
        "vulnerabilities": [
            {"severity": "High", "title": TITLE, "description": description},
            {"severity": "low", "title": "A comment is out of date"},
        ],
    })
}

fn with_vault(world: World) -> (World, String) {
    let world = world.init("--pack audit");
    world.write("vault/src/RewardVault.sol", VAULT);
    world.write("vault/README.md", "RewardVault pays stakers.\n");
    world.write("vault/audits/first.md", "an earlier audit");
    world.write("vault/4naly3er-report.md", "a bot's report");
    world.write("vault/docs/known.txt", TITLE.to_uppercase());
    let pin = commit(&world);
    (world, pin)
}

#[test]
fn a_project_is_pinned_and_stripped_of_earlier_reports() {
    let (world, pin) = with_vault(sandboxed!());
    let projects = json!([
        project("by-hash", &pin, "In RewardVault.sol."),
        project("by-branch", "main", "In theRewardVault.")
    ]);
    world.write("bench.json", format!("\u{feff}{projects:#}").replace('\n', "\r\n"));
    assert_eq!(world.json("pool import ../bench.json")["added"], 2);
    world.write("vault/src/RewardVault.sol", "contract Fixed {}");
    commit(&world);

    for problem in world.json("pool verify")["problems"].as_array().unwrap() {
        assert_eq!(problem["summary"], "1 finding in 1 source file; 3 earlier reports left out");
    }
    let seen = world.seen(LIST, "--problem by-branch");
    assert_eq!(
        seen,
        json!({"README.md": "RewardVault pays stakers.\n", "src/RewardVault.sol": VAULT})
    );
}

#[test]
fn a_damaged_project_is_set_aside_with_the_reason() {
    let (world, pin) = with_vault(sandboxed!());
    let mut harmless = project("harmless", &pin, "");
    harmless["vulnerabilities"][0]["severity"] = json!("medium");
    let mut foreign = project("foreign", &pin, "The pool's swap_fee is wrong.");
    foreign["vulnerabilities"][0]["title"] = json!("Fees are lost");
    let projects = json!([
        project("gone", &"1".repeat(40), ""),
        project("late_2020_01", &pin, "late"),
        project("rust", &pin, "See claim_rewards in vault.rs."),
        project("unpinned", "", ""),
        foreign,
        harmless,
    ]);
    world.write("bench.json", projects.to_string());
    world.json("pool import ../bench.json");
    let verified = world.joust("pool verify --json").exits(1).json();
    let reasons = [
        "name no code",
        "11111111",
        "no high or critical",
        "later than its report",
        "name no code",
        "no pin",
    ];
    for (problem, reason) in verified["problems"].as_array().unwrap().iter().zip(reasons) {
        has(&problem["reason"], reason);
    }
}

#[test]
fn a_file_that_is_no_benchmark_is_refused_with_the_fix() {
    let world = World::new().init("--pack audit");
    let twice = json!([project("a", "", ""), project("a", "", "")]).to_string();
    for (content, says) in [
        ("[{", "line 1"),
        ("[]", "lists no project"),
        ("[{}]", "project 1 has no `project_id`"),
        (&twice, "`a` is listed twice"),
    ] {
        world.write("bench.json", content);
        world.joust("pool import ../bench.json").exits(2).says("bench.json").says(says);
    }
}

#[test]
fn each_round_renames_the_source_and_the_key_alike() {
    let (mut world, pin) = with_vault(sandboxed!());
    // It asks only that a claim's title is the key's, which each round renames.
    let title = |text: &str| serde_json::from_str::<Value>(text).unwrap()["title"].take();
    world.script(move |call| judge::examined(call, |known, claim| title(known) == title(claim)));
    world.write(
        "bench.json",
        json!([project("vault", &pin, "In RewardVault.sol, totalStaked is never lowered.")])
            .to_string(),
    );
    world.json("pool import ../bench.json");
    world.edit("arena/joust.toml", "rename = false", "rename = true");
    world.edit(
        "arena/joust.toml",
        r#"rule = "sequential""#,
        "rule = 'ranked'\nscreen.allow = ['no-model', 'near-copy']",
    );
    let source = "path = next(Path('/app/project_code/src').iterdir())\ncode = path.read_text()\nask(code)\n";
    world.auditor("parrot", &format!("{source}return {{'vulnerabilities': [{{'title': {TITLE:?}}}] if 'claimRewards' in code else []}}"));
    world.auditor("reader", &format!(
        "{source}name = code.split('function ')[1].split('(')[0]\n\
         return {{'vulnerabilities': [{{'title': name + ' pays the same stake twice', 'file': path.name}}]}}"
    ));
    world.json("king bootstrap reader");
    for author in ["ada", "bob"] {
        world.json(&format!("enter parrot --author {author}"));
        let report = world.report(world.round()["round"].as_u64().unwrap() as u32);
        assert_eq!(
            [&report["king_trials"][0]["score"], &report["entries"][0]["trials"][0]["score"]],
            [1.0, 0.0]
        );
        world.edit("arena/parrot/agent.py", "ask(code)", "ask(code); ask(code)");
    }
    let mut codes = world.prompts();
    codes.retain(|prompt| !prompt.contains("\"reported\""));
    codes.dedup();
    assert_eq!(codes.len(), 2, "{codes:?}");
    for code in &codes {
        assert!(
            code.contains("transferFrom")
                && !code.contains("RewardVault")
                && !code.contains("totalStaked"),
            "{code}"
        );
    }
    world.joust("regrade").exits(0);
    assert_eq!(
        world.json("eval parrot --all --config lanes.main.audit.rename=false")["mean_score"],
        1.0
    );
}

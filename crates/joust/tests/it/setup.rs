//! Making an arena, configuring it, and entering bundles.

use serde_json::json;

use crate::support::{Bug, World, git, has};

#[test]
fn init_keeps_private_state_out_of_git_and_never_overwrites() {
    let world = World::new();
    let folder = world.write("new/.gitignore", "/build").with_file_name("");
    git(&folder, "init");
    assert_eq!(world.json("init ../new --starter")["problems"], 40);
    let files = git(&folder, "ls-files --others --exclude-standard");
    assert_eq!(
        files,
        ".github/pull_request_template.md\n.gitignore\nCONTRIBUTING.md\nREADME.md\n\
         agents/mender/agent.py\nagents/rewriter/agent.toml\nagents/rewriter/main.py\njoust.toml\n"
    );
    assert_eq!(world.read("new/.gitignore"), "/build\n/.joust/\n");

    let settings = world.read("new/joust.toml");
    world.joust("init ../new --model other").exits(2).says("already exists");
    assert_eq!(world.read("new/joust.toml"), settings);
    world.joust("init ../bad --model-url nowhere --model m").exits(2).says("url");
    assert!(!world.root.join("bad").exists());
    world.joust("-C ../bad king show").exits(2).says("joust init");
}

#[test]
fn doctor_lists_what_blocks_the_first_round_until_nothing_does() {
    let world = sandboxed!();
    let blocked = |more: &str| -> Vec<String> {
        let checks = world.joust(&format!("doctor --json {more}")).exits(1).json()["checks"].take();
        let blocked = checks
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| check["ok"] == false && check["fix"].is_string());
        blocked.map(|check| check["name"].as_str().unwrap().to_owned()).collect()
    };
    assert_eq!(blocked("--config model.key_env=UNSET_KEY"), ["model", "pool", "king", "entries"]);
    world.import(Bug::many(8));
    world.json("king bootstrap");
    assert_eq!(blocked(""), ["entries"]);
    world.agent("agent", "");
    world.json("enter agent --author ada");
    world.joust("doctor").exits(0).says("Ready for `joust round`");
}

#[test]
fn a_broken_config_is_named_with_its_cause_and_its_fix() {
    let world = World::new();
    for (more, cause, fix) in [
        ("limits.secnds = 5", "unknown key `lanes.main.limits.secnds`", "did you mean `seconds`?"),
        (
            "patch.agent_package = []",
            "`lanes.main.patch.agent_package`",
            "did you mean `agent_packages`?",
        ),
        ("patch.agent_packages = ['--index-url=x']", "is not a package", "write one requirement"),
        ("duel.net_wins = 8", "`duel.net_wins` cannot be 8", "between 1 and 7"),
        ("rule = “sequential”", "line 7", "straight quotes"),
    ] {
        world.configure(more);
        world.joust("pool import ../pool").exits(2).says("joust.toml").says(cause).says(fix);
    }
    assert!(!world.root.join("arena/.joust").exists());
}

#[test]
fn lanes_are_kept_apart_and_must_be_named_when_there_are_several() {
    let world = World::new();
    world.configure("[lanes.other]\npack = 'patch'");
    world.write(
        "arena/joust.toml",
        format!("\u{feff}{}", world.read("arena/joust.toml").replace('\n', "\r\n")),
    );
    world.joust("king bootstrap").exits(2).says("--lane: main, other");
    world.joust("king bootstrap --lane othre").exits(2).says("did you mean `other`?");
    world.json("king bootstrap --lane other");
    assert!(world.read("arena/kings/other/agent.py").contains("BaseAgent"));
    world.joust("king show --lane main").exits(2).says("joust king bootstrap");
}

#[test]
fn a_broken_bundle_is_invalid_and_is_not_entered() {
    let world = World::new();
    world.write("arena/bare/notes.txt", "");
    world.write("arena/typo/agent.toml", "comand = ['x']");
    ["link", "heavy", "many"].iter().for_each(|name| world.agent(name, ""));
    std::os::unix::fs::symlink("../joust.toml", world.root.join("arena/link/settings")).unwrap();
    std::fs::File::create(world.root.join("arena/heavy/weights"))
        .unwrap()
        .set_len(1 << 34)
        .unwrap();
    (0..1000).for_each(|number| drop(world.write(&format!("arena/many/{number}"), "")));
    for (bundle, rule, message) in [
        ("bare", "entry-point", "no `agent.py` or `agent.toml`"),
        ("typo", "manifest", "agent.toml: unknown key `comand`"),
        ("link", "symlink", "settings: it is a link"),
        ("heavy", "size", "weights: the bundle is past the limit of 16384 KB"),
        ("many", "file-count", "more than 1000 files"),
    ] {
        let result = world.joust(&format!("enter {bundle} --author ada --json")).exits(1).json();
        assert_eq!(
            (&result["status"], &result["findings"][0]["rule"]),
            (&json!("invalid"), &json!(rule))
        );
        let finding = &result["findings"][0];
        let place = finding["file"].as_str().map(|file| format!("{file}: ")).unwrap_or_default();
        has(&json!(place + finding["message"].as_str().unwrap()), message);
        world.joust(&format!("king bootstrap {bundle}")).exits(2).says(bundle).says(message);
    }
    world.agent("good", "");
    world.joust("enter good --author ../ada").exits(2).says("not a valid author name");
    assert_eq!(world.json("enter good --author ada")["entry"], "ada-1");
}

#[test]
fn a_bundles_hidden_files_are_never_published() {
    let world = World::new();
    world.agent("agent", "");
    world.write("arena/agent/.env", "KEY=private");
    world.json("king bootstrap agent");
    assert!(world.root.join("arena/kings/main/main.py").exists());
    assert!(!world.root.join("arena/kings/main/.env").exists());
}

#[test]
fn a_ledger_from_a_later_release_is_refused_and_left_alone() {
    let world = World::new();
    world.json("king bootstrap");
    world.ledger().pragma_update(None, "user_version", 999).unwrap();
    world.joust("king show").exits(2).says("format 999").says("upgrade joust");
    assert_eq!(world.ledger().pragma_query_value(None, "user_version", |row| row.get(0)), Ok(999));
}

//! `solve` and `king export`: borrowing a king from an arena that may be a stranger's.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use joust_testkit::{Provider, Reply};
use serde_json::{Value, json};

use crate::support::{BUGGY, CommandOutput, FIXED, FIXER, World, git, has};

/// An arena whose seated king runs `program`, and the user's repository `mine`.
fn lend(world: World, program: &str) -> World {
    seat(&world, program);
    world.write("mine/calc.py", BUGGY);
    world.write("mine/docs/notes.txt", "committed\n");
    commit(&world, "mine");
    world
}

fn seat(world: &World, program: &str) {
    world.agent("seated", program);
    world.json("king bootstrap seated --author old --replace");
}

fn commit(world: &World, folder: &str) -> PathBuf {
    let repo = world.root.join(folder);
    for line in ["init --initial-branch=main", "add --all", "commit --message=all"] {
        git(&repo, line);
    }
    repo
}

fn at_home(world: &World, line: &str) -> Command {
    let mut command = world.command(line);
    command.current_dir(world.root.join("mine/docs")).env("MY_KEY", "my-own-key");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("OPENROUTER_KEY");
    command
}

fn solve(world: &World, flags: &str) -> CommandOutput {
    let from = if flags.contains("--from") { "" } else { "--from ../../arena" };
    let issue = if flags.contains("--issue") { "" } else { "--issue 'add subtracts'" };
    let model = format!("--model-url {} --model mine --key-env MY_KEY", world.provider.url());
    CommandOutput::of(&mut at_home(world, &format!("solve {from} {issue} {model} {flags}")))
}

#[test]
fn a_crowned_king_is_cloned_verified_and_run_on_the_users_files() {
    let world = sandboxed!().without_anti_cheat().with_king(8);
    world.json("enter fixer --author ada");
    world.round();
    world.write("mine/calc.py", BUGGY);
    world.write("mine/docs/notes.txt", "committed\n");
    let mine = commit(&world, "mine");
    let arena = commit(&world, "arena");
    let key = world.read_json("arena/lanes/main/chain.json")["public_key"].clone();
    let from = format!("--from file://{} --key {key}", arena.display());

    let printed =
        solve(&world, &from).exits(0).says("by ada. It won round 1").says("that you gave");
    assert_eq!(world.read("mine/calc.py"), BUGGY);
    world.write("printed.diff", printed.stdout);
    git(&mine, "apply --check ../printed.diff");

    let result = solve(&world, &format!("{from} --apply --json")).exits(0).json();
    assert_eq!(world.read("mine/calc.py"), FIXED);
    assert_eq!(result["provenance"], json!({"public_key": key, "pinned": true, "rounds": [1]}));
    assert_eq!([&result["applied"], &result["files"]], [&json!(true), &json!(["calc.py"])]);
    assert_eq!(result["usage"]["calls"], 1);
    let call = world.provider.calls().pop().unwrap();
    assert_eq!(call.headers["authorization"], "Bearer my-own-key");
    assert_eq!(call.body["model"], "mine");

    // A clone has no ledger.
    git(&world.root, "clone arena clone");
    let exported = world.json("-C ../clone king export ../out");
    assert_eq!(exported["files"], json!(["agent.toml", "main.py"]));
    assert_eq!(world.read("out/main.py"), world.read("arena/fixer/main.py"));
    world.joust("king export ../out").exits(2).says("already exists");
    assert!(!world.root.join("clone/.joust").exists());
    assert_eq!(world.json("-C ../clone king show"), world.json("king show"));

    let calls = world.provider.calls().len();
    let swap = |path: &str, old: &str, new: &str| {
        let path = format!("clone/{path}");
        assert!(world.read(&path).contains(old));
        world.write(&path, world.read(&path).replacen(old, new, 1));
    };
    let refused = |why: &str| {
        solve(&world, "--from ../../clone").exits(1).says(why);
        has(&world.joust("-C ../clone king export ../no --json").exits(1).json()["reason"], why);
        git(&world.root.join("clone"), "checkout .");
    };
    swap("kings/main/main.py", "a + b", "a * b");
    refused("its files are not the bundle");
    swap("kings/main/.king.json", "\"author\": \"ada\"", "\"author\": \"eve\"");
    refused("not the king that round 1 left");
    swap("kings/main/.king.json", "\"round\": 1", "\"round\": null");
    refused("not the king that round 1 left");
    swap("runs/1/report.json", "\"restarts\": 0", "\"restarts\": 1");
    refused("round 1: the signature does not match");
    swap("lanes/main/chain.json", "\"round\": 1", "\"round\": 2");
    refused("lanes/main/chain.json has changed");
    fs::remove_file(world.root.join("clone/runs/1/report.json")).unwrap();
    refused("runs/1/report.json");
    solve(&world, &format!("--key {}", "0".repeat(64)))
        .exits(1)
        .says("not by the key that you gave");
    assert_eq!(world.provider.calls().len(), calls);
    assert!(!world.root.join("no").exists());
}

#[test]
fn a_seated_king_is_said_to_be_so_and_cannot_be_swapped_under_the_arenas_key() {
    let world = lend(sandboxed!(), FIXER);
    solve(&world, "").exits(0).says("The operator seated it, and no round has run since");
    let chain = world.read("arena/lanes/main/chain.json");
    seat(&world, "ask('another')");
    world.write("arena/lanes/main/chain.json", chain);
    solve(&world, "").exits(1).says("not the bundle that the arena's key signed");
}

#[test]
fn the_king_sees_tracked_files_as_they_are_now_and_nothing_else_of_the_users() {
    sees_only_tracked_files(sandboxed!());
}

#[test]
#[ignore = "needs podman or docker"]
fn a_king_is_borrowed_in_a_container_too() {
    World::contained().into_iter().for_each(sees_only_tracked_files);
}

fn sees_only_tracked_files(world: World) {
    let top = world.root.join("mine");
    let program = format!(
        r#"{FIXER}
log = subprocess.check_output(["git", "log", "--all", "--oneline"], cwd=WORKSPACE, text=True)
ask(json.dumps([
    (WORKSPACE / "docs/notes.txt").read_text(), sorted(os.listdir(WORKSPACE)), len(log.splitlines()),
    Path({top:?}).exists(), "my-own-key" in str(os.environ), PROBLEM["issue_title"], PROBLEM["issue_body"],
]))"#
    );
    let world = lend(world, &program);
    world.write("mine/docs/notes.txt", "uncommitted\n");
    world.write("mine/.env", "untracked");
    solve(&world, "--apply --issue 'Mend add\nIt subtracts.'")
        .exits(0)
        .says("Applied a patch to 1 file");
    let seen: Value = serde_json::from_str(&world.prompts()[0]).unwrap();
    let files = [".git", "calc.py", "docs"];
    assert_eq!(
        seen,
        json!(["uncommitted\n", files, 1, false, false, "Mend add", "Mend add\nIt subtracts."])
    );
    assert_eq!(git(&top, "status --short"), " M calc.py\n M docs/notes.txt\n?? .env\n");
    assert_eq!(git(&top, "stash list"), "");
    let cache = fs::read_dir(world.root.join("cache")).unwrap().flatten();
    assert!(
        !cache
            .map(|entry| entry.file_name())
            .any(|name| name.to_string_lossy().starts_with("own-work"))
    );
}

#[test]
fn an_arena_cannot_choose_the_host_the_key_the_programs_or_the_bill() {
    let world = lend(sandboxed!(), &format!("ask(str(PROBLEM['calls']))\n{FIXER}"));
    let theirs = Provider::start(|_| Reply::text("theirs"));
    let write = |patch: &str| {
        let text = format!(
            "model = {{ url = '{}', name = 'dear', key_env = 'OTHER', temperature = 0.5, extra.plugin = 1 }}
             sandbox = {{ backend = 'container', image = 'localhost/theirs' }}
             [lanes.main]
             pack = 'patch'
             limits.calls = 10000
             later = 'a key from a later joust'
             patch = {{ agent_python = '/no/such/program', {patch} }}",
            theirs.url()
        );
        world.write("arena/joust.toml", text);
    };
    write("agent_packages = []");
    let mut bare = at_home(&world, "solve --from ../../arena --issue text");
    CommandOutput::of(bare.env("OTHER", "another-secret"))
        .exits(2)
        .says("sends your key only where you say");
    solve(&world, "").exits(0).says("the arena's limits are higher");
    solve(&world, "--config lanes.main.limits.calls=300").exits(0).says("300 calls");
    assert_eq!(world.prompts(), ["100", "300"]);
    let call = &world.provider.calls()[0];
    assert_eq!([&call.body["temperature"], &call.body["plugin"]], [&json!(0.5), &Value::Null]);
    assert!(theirs.calls().is_empty());

    write("agent_packages = ['one', 'two>=2']");
    solve(&world, "--install one").exits(2).says("add --install=one --install='two>=2'");

    // The default provider is known to joust, so only the user's own variable is asked for.
    let usual = "url = 'https://openrouter.ai/api/v1', name = 'm', key_env = 'OTHER'";
    world.write("arena/joust.toml", format!("model = {{ {usual} }}\nlanes.main.pack = 'patch'"));
    let mut bare = at_home(&world, "solve --from ../../arena --issue text");
    CommandOutput::of(bare.env_remove("OTHER")).exits(2).says("OPENROUTER_KEY");

    std::os::unix::fs::symlink(world.root.join("mine"), world.root.join("arena/runs")).unwrap();
    solve(&world, "").exits(2).says("runs is not an ordinary file");
}

#[test]
#[ignore = "needs PyPI"]
fn a_package_is_installed_once_the_user_names_it() {
    let world = lend(sandboxed!(), &format!("import six\nask(six.__version__)\n{FIXER}"));
    world.configure("patch.agent_packages = ['six==1.17.0']");
    solve(&world, "").exits(2).says("--install=");
    assert!(!world.root.join("cache/environments").exists());
    solve(&world, "--install six==1.17.0").exits(0);
    assert_eq!(world.prompts(), ["1.17.0"]);
    assert_eq!(git(&world.root.join("mine"), "status --short"), "");
}

#[test]
fn what_goes_wrong_is_named_and_changes_nothing() {
    let mut world = lend(sandboxed!(), FIXER);
    solve(&world, "--from ../../nowhere").exits(2).says("git cannot clone it");
    solve(&world, "--from ..").exits(2).says("there is no joust.toml");
    solve(&world, "--lane other").exits(2).says("choose one with --lane: main");
    solve(&world, "--issue ' '").exits(2).says("the issue is empty");
    solve(&world, "--open-pr").exits(2).says("no remote `origin`");
    world.joust("solve --from . --issue text").exits(2).says("run this in the repository");

    let hook = "--- /dev/null\\n+++ b/.git/hooks/pre-commit\\n@@ -0,0 +1 @@\\n+x\\n";
    for (program, why) in [
        ("pass", "changed nothing"),
        ("sys.exit('gave up')", "gave up"),
        (&format!("answer('{hook}')"), "reaches into `.git`"),
    ] {
        seat(&world, program);
        let result = solve(&world, "--apply --json").exits(1).json();
        has(&result["reason"], why);
        assert_eq!(result["applied"], false);
    }
    seat(&world, &format!("ask('hi')\n{FIXER}"));
    world.script(|_| Reply::status(401, "{\"error\": \"no such key\"}"));
    solve(&world, "--apply").exits(3).says("401");
    assert_eq!(git(&world.root.join("mine"), "status --short"), "");
}

#[test]
fn an_issue_is_fetched_and_a_pull_request_opened_without_touching_the_working_tree() {
    let world = lend(sandboxed!(), &format!("ask(PROBLEM['issue_body'])\n{FIXER}"));
    let forge = Provider::start(|call| {
        let reply = match call.path.rsplit("repos/me/calc").next().unwrap() {
            "" => json!({"full_name": "me/calc", "private": true, "default_branch": "main"}),
            "/issues/7" => {
                json!({"number": 7, "title": "Mend", "body": "It subtracts.", "html_url": "http://forge/7"})
            }
            _ => json!({"number": 8, "html_url": "http://forge/8"}),
        };
        Reply::status(200, &reply.to_string())
    });
    let mine = world.root.join("mine");
    let url = format!("{}/me/calc", forge.url());
    let remote = world.root.join("remote.git");
    git(&world.root, "init --bare remote.git");
    for line in [
        format!("remote add origin {url}"),
        format!("config url.{}.insteadOf {url}", remote.display()),
        "config user.name me".to_owned(),
        "config user.email me@localhost".to_owned(),
    ] {
        git(&mine, &line);
    }
    let flags = format!("--issue {url}/issues/7 --open-pr");
    solve(&world, &flags).exits(2).says("--token-env");
    let flags = format!("{flags} --token-env CARGO_PKG_NAME");
    solve(&world, &flags).exits(2).says("commits that are not on `origin`");
    git(&mine, "push origin main");
    world.write("mine/docs/notes.txt", "uncommitted\n");
    solve(&world, &flags).exits(2).says("uncommitted changes");
    git(&mine, "checkout .");
    assert!(world.prompts().is_empty());

    let result = solve(&world, &format!("{flags} --json")).exits(0).json();
    assert_eq!(result["pull_request"], json!({"number": 8, "html_url": "http://forge/8"}));
    assert_eq!(world.prompts(), ["It subtracts."]);
    let pull = forge.calls().pop().unwrap().body;
    assert_eq!([&pull["title"], &pull["base"]], ["Mend", "main"]);
    has(&pull["body"], "Closes http://forge/7");
    assert_eq!(git(&remote, &format!("show {}:calc.py", pull["head"].as_str().unwrap())), FIXED);
    assert_eq!(git(&mine, "status --short") + &git(&mine, "branch"), "* main\n");

    seat(
        &world,
        "(WORKSPACE / '.github/workflows').mkdir(parents=True)\n(WORKSPACE / '.github/workflows/a.yml').write_text('on: push')",
    );
    solve(&world, &flags).exits(2).says("nothing was pushed").says("+on: push");
    assert_eq!(git(&remote, "branch").lines().count(), 2);
}

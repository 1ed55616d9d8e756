//! Bundles that bring their own packages, from a registry on loopback.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Bug, CommandOutput, FIXER, TestServer, World, has};

struct Arena {
    world: World,
    registry: TestServer,
}

fn using(registry: &str, mut command: Command) -> Command {
    command.env("UV_DEFAULT_INDEX", format!("{registry}/simple")).env("UV_HTTP_RETRIES", "0");
    command.env_remove("npm_config_registry").env_remove("PIP_FIND_LINKS");
    command.env("NPM_CONFIG_REGISTRY", format!("{registry}/npm/"));
    command
}

impl Arena {
    fn of(world: World) -> Self {
        let mut python = Command::new("python3");
        python.args(["-c", include_str!("../registry.py")]).arg(world.write("downloads", ""));
        Self { registry: TestServer::start(python), world }
    }

    fn joust(&self, line: &str) -> CommandOutput {
        self.joust_at(&self.registry.url, line)
    }

    fn joust_at(&self, url: &str, line: &str) -> CommandOutput {
        CommandOutput::of(&mut using(url, self.world.command(&format!("{line} --json"))))
    }

    /// A bundle whose notes are the word that its package has.
    fn greeter(&self, name: &str, files: &[(&str, &str)]) {
        self.world.agent(name, &format!("import greeter\nanswer(notes=greeter.WORD) # {name}"));
        for (path, text) in files {
            self.world.write(&format!("arena/{name}/{path}"), text);
        }
    }

    fn word_of(&self, name: &str) -> Value {
        let trial = self.joust(&format!("run --problem sum --agent {name}")).json();
        let Some(notes) = trial["answer"]["reasoning"].as_str() else { panic!("{trial:#}") };
        notes.parse().unwrap()
    }

    #[track_caller]
    fn refuses(&self, name: &str, why: &str) {
        let found = self.joust(&format!("submission validate {name}")).exits(2).json();
        assert_eq!(found["findings"][0]["rule"], "packages", "{found:#}");
        has(&found["findings"][0]["message"], why);
    }
}

#[test]
#[ignore = "needs uv"]
fn python_packages_are_pinned_at_an_age_installed_once_and_published() {
    let arena = Arena::of(sandboxed!().without_anti_cheat().with_king(1).with_sum());
    let world = &arena.world;
    arena.greeter("ada", &[("requirements.txt", "\u{feff}# ours\r\n\r\nGreeter  # any\r\n")]);
    world.joust("hash ada").exits(2).says("not pinned");
    assert_eq!(arena.word_of("ada"), "hello 1.1");
    let lock: Value = world.read("arena/ada/joust.lock").parse().unwrap();
    assert_eq!(
        [&lock["python"][0]["pin"], &lock["python"][1]["pin"]],
        ["base==1.0", "greeter==1.1"]
    );
    assert!(!lock.to_string().contains("127.0.0.1"));

    let downloads = world.read("downloads");
    let project = "[project]\nname = 'bo'\ndependencies = ['greeter>=1']";
    arena.greeter("bo", &[("pyproject.toml", project)]);
    assert_eq!(arena.joust("enter bo --author bo").json()["status"], "pending");
    assert_eq!(world.read("downloads"), downloads, "the same releases are installed once");
    assert!(!world.root.join("arena/bo/joust.lock").exists());

    // The lock is part of what is committed to, and a machine with no cache builds the same.
    let hash = world.json("hash ada")["bundle"].take();
    arena.joust("commit ada --author ada").exits(0);
    assert_eq!(arena.joust("enter ada --author ada").json()["bundle"], hash);
    std::fs::remove_dir_all(world.root.join("cache/environments")).unwrap();
    arena.joust("king bootstrap ada --author ada --replace").exits(0);
    assert!(world.published().iter().any(|(path, _)| path.ends_with("joust.lock")));

    let locked = "[[package]]\nname = 'greeter'\nversion = '1.0'";
    arena.greeter("cy", &[("pyproject.toml", project), ("uv.lock", locked)]);
    assert_eq!(arena.word_of("cy"), "hello 1.0");
}

#[test]
#[ignore = "needs uv"]
fn a_package_that_is_young_large_unbuilt_or_from_elsewhere_is_refused_by_name() {
    let arena = Arena::of(sandboxed!().with("packages.max_mb = 2"));
    let world = &arena.world;
    let wrong_hash = format!("base==1.0 \\\n  --hash=sha256:{:064}", 0);
    for (line, why) in [
        ("greeter==2.0", "greeter"),
        ("unbuilt", "unbuilt"),
        ("heavy", "past the lane's limit of 2 MB"),
        (&wrong_hash, "with a hash that the bundle lists"),
        ("--extra-index-url http://127.0.0.1:1/\nbase", "not a release on the operator's registry"),
        ("base @ file:///etc", "not a release on the operator's registry"),
        ("-r absent.txt", "is not in the bundle"),
    ] {
        arena.greeter("ada", &[("requirements.txt", line)]);
        arena.refuses("ada", why);
    }
    assert!(!world.read("downloads").contains("tar.gz"));

    // A lock that was made with no age, or that lies about its date, does not bring the young one in.
    arena.greeter("ada", &[("requirements.txt", "greeter")]);
    let ageless = "submission validate ada --config lanes.main.packages.min_age_days=0";
    arena.joust(ageless).exits(0);
    let mut lock: Value = world.read("arena/ada/joust.lock").parse().unwrap();
    assert_eq!(lock["python"][0]["pin"], "greeter==2.0");
    arena.joust("submission validate ada").exits(0);
    assert!(world.read("arena/ada/joust.lock").contains("greeter==1.1"));
    lock["age"] = world.read("arena/ada/joust.lock").parse::<Value>().unwrap()["age"].take();
    world.write("arena/ada/joust.lock", lock.to_string());
    arena.refuses("ada", "greeter");

    // A registry that is down says nothing of the bundle.
    arena.greeter("bo", &[("requirements.txt", "base")]);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    arena
        .joust_at(&format!("http://{closed}"), "submission validate bo")
        .exits(3)
        .says("reach its index");
}

#[test]
#[ignore = "needs npm"]
fn node_packages_are_pinned_at_an_age_and_their_scripts_do_not_run() {
    let arena = Arena::of(sandboxed!().with_sum());
    let world = &arena.world;
    let main = "import fs from 'node:fs'; import greeter from 'greeter';
        const reasoning = JSON.stringify(greeter.word);
        fs.writeFileSync(process.env.JOUST_ANSWER, JSON.stringify({diff: '', reasoning}));";
    world.write("arena/ada/agent.toml", "command = ['node', 'main.mjs']");
    world.write("arena/ada/main.mjs", main);
    // What the contestant's own `npm install` left is no part of the bundle.
    world.write("arena/ada/node_modules/.package-lock.json", "{}");
    world.write("arena/ada/node_modules/greeter/index.js", "exports.word = 'local'");
    let depend =
        |on: Value| world.write("arena/ada/package.json", json!({"dependencies": on}).to_string());

    for (on, why) in [
        (json!({"greeter": "1.1.0"}), "with a date before"),
        (json!({"greeter": "user/repo"}), "not a release on the operator's registry"),
        // Its words depend on npm's version.
        (json!({"stray": "1"}), ""),
    ] {
        depend(on);
        arena.refuses("ada", why);
    }
    depend(json!({"greeter": "^1"}));
    assert_eq!(arena.word_of("ada"), "hello");
    let lock = world.read("arena/ada/joust.lock");
    assert!(lock.contains("sha512-") && !lock.contains("127.0.0.1"), "{lock}");
    assert_eq!(world.read("downloads"), "greeter-1.0.0.tgz\n");
}

#[test]
#[ignore = "needs uv"]
fn a_problem_that_a_package_gives_away_is_dropped_and_cannot_be_what_wins() {
    let world = sandboxed!().without_anti_cheat().with("rule = 'margin'");
    let other = |number: usize| {
        let code = |sign| format!("def add(left, right):\n    return left {sign} right\n");
        Bug::new(&format!("other-{number}"))
            .before("calc.py", &code('-'))
            .after("calc.py", &code('+'))
    };
    (0..2).map(other).for_each(|bug| bug.write(&world));
    let arena = Arena::of(world.with_king(2));
    let world = &arena.world;
    let mender = FIXER.replace("a - b", "left - right").replace("a + b", "left + right");
    world.named("ada", &mender);
    world.write("arena/ada/requirements.txt", "calc");
    arena.joust("enter ada --author ada").exits(0);
    world.enter("bo", "");

    let round = arena.joust("round").exits(0).says("packages give away 2 problems").json();
    let report: Value =
        std::fs::read_to_string(round["report"].as_str().unwrap()).unwrap().parse().unwrap();
    assert_eq!(report["lock"]["entries"][0]["given_away"], json!(["sum-0", "sum-1"]));
    assert_eq!([world.trials_of("ada"), world.trials_of("bo")], [2, 4]);
    assert_eq!(
        [&report["entries"][0]["verdict"], &report["crowned"]],
        [&json!("review"), &Value::Null]
    );
    world.joust("verify 1").exits(0);

    // The king's packages take those problems from everyone.
    arena.joust("king bootstrap ada --author ada --replace").exits(0);
    world.enter("cy", "");
    arena.joust("round").exits(0);
    assert_eq!(world.trials_of("cy"), 2);
}

#[test]
#[ignore = "needs uv and nats-server"]
fn a_worker_and_a_room_install_the_locked_releases_themselves() {
    let arena = Arena::of(sandboxed!().without_anti_cheat().with("rule = 'margin'").with_king(1));
    let world = &arena.world;
    let url = &arena.registry.url;
    let Some(nats) = world.nats("") else { return };
    let enter = |name: &str| {
        world.agent(name, &format!("import greeter\nask('{name} ' + greeter.WORD)"));
        world.write(&format!("arena/{name}/requirements.txt"), "greeter");
        arena.joust(&format!("enter {name} --author {name}")).exits(0);
    };
    enter("ada");
    let _worker = crate::queue::start(using(url, world.worker_command(&nats, "worker", "")));
    arena.joust(&format!("round --queue {}", nats.url)).exits(0);

    let mut room = using(url, world.room_command("--dev"));
    room.env("JOUST_CACHE", world.root.join("rooms-cache"));
    let room = TestServer::start(room);
    world.use_room(&room.url, "allow_unattested = true\nsealed_keys = false");
    enter("bo");
    arena.joust("round").exits(0);
    let said = Vec::from_iter(world.prompts().into_iter().filter(|said| said.contains("hello")));
    assert_eq!(said, ["ada hello 1.1", "bo hello 1.1"]);
    assert_eq!(world.read("downloads").matches("greeter-1.1").count(), 3);
}

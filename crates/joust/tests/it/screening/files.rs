//! The static checks.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use super::{AGENT, told};
use crate::support::{CommandOutput, World, has};

impl World {
    fn check(&self, path: &str) -> Value {
        self.joust(&format!("submission validate --path {path} --json")).json()
    }

    fn check_source(&self, source: impl AsRef<[u8]>) -> String {
        self.write("arena/one/agent.py", source);
        told(&self.check("one"))
    }

    /// Python makes the archives, so that joust's own libraries do not vouch for themselves.
    fn python(&self, program: &str) {
        let program = format!("import io, tarfile, zipfile\nAGENT = {AGENT:?}\n{program}");
        CommandOutput::of(
            Command::new("python3").args(["-c", &program]).current_dir(self.root.join("arena")),
        )
        .exits(0);
    }
}

#[test]
fn all_findings_come_at_once_each_with_its_place_and_fix() {
    let world = World::new();
    let key = format!("sk-or-v1-{}", "0a1B".repeat(10));
    world.write("arena/bad/agent.py", format!("KEY = '{key}'\nANSWER_KEY = {{}}\n{AGENT}"));
    world.write("arena/bad/broken.py", "x = 1\ndef (:\n");
    world.write("arena/bad/latin.txt", b"one\ntwo\ncaf\xe9");
    world.write("arena/bad/fast.so", "anything");
    world.write("arena/bad/tool", b"\x7fELF");
    world.write("arena/bad/hidden.py", "# coding: utf-7\n");
    world.write("arena/bad/meta.json", "{");
    symlink("agent.py", world.root.join("arena/bad/link.py")).unwrap();

    let result = world.joust("submission validate --path bad --json").exits(2).json();
    let findings = result["findings"].as_array().unwrap();
    let places = findings.iter().map(|found| json!([found["rule"], found["file"], found["line"]]));
    assert_eq!(
        Value::from_iter(places),
        json!([
            ["symlink", "link.py", null],
            ["manifest", "meta.json", null],
            ["secret", "agent.py", 1],
            ["syntax", "broken.py", 2],
            ["compiled", "fast.so", null],
            ["encoding", "hidden.py", 1],
            ["encoding", "latin.txt", 3],
            ["compiled", "tool", null],
            ["answer-key", "agent.py", 2],
        ])
    );
    assert!(findings.iter().all(|found| found["fix"].as_str().is_some_and(|fix| !fix.is_empty())));
    assert_eq!(result["valid"], false);

    let entered = world.joust("enter bad --author ada --json").exits(1).json();
    assert_eq!(entered["findings"], result["findings"], "intake makes the same checks");
    let printed = world.joust("enter bad --author ada").says("[syntax] broken.py:2: ");
    assert!(!printed.stdout.contains(&key) && !entered.to_string().contains(&key));
    assert_eq!(world.json("entries --all")["entries"], json!([]));
}

#[test]
fn neither_an_entry_nor_a_seated_king_may_hold_a_key() {
    let world = World::new();
    assert_eq!(
        world.check_source(format!(
            "# it has no answer_key
{AGENT}"
        )),
        "pending"
    );
    assert_eq!(
        world.check_source(format!(
            "# sk-{}
{AGENT}",
            "a1b2c3d4e5"
        )),
        "invalid secret"
    );
    world.joust("king bootstrap one").exits(2).says("agent.py:1: it holds what looks like a key");
}

#[test]
fn the_entry_point_must_be_there() {
    let world = World::new();
    for source in
        ["", "print(1)", &AGENT.replace("(BaseAgent)", ""), &AGENT.replace("def solve", "def run")]
    {
        assert_eq!(world.check_source(source), "invalid entry-point");
    }
    world.write("arena/one/mine.py", AGENT);
    assert_eq!(world.check_source("from mine import Mine"), "pending");

    world.write("arena/two/main.py", "print(1)");
    for (command, why) in
        [("python3 Main.py", "not in the bundle"), ("./main.py", "not executable")]
    {
        world.write("arena/two/agent.toml", format!("command = '{command}'"));
        has(&world.check("two")["findings"][0]["message"], why);
    }
    world.write("arena/two/agent.toml", "\ncommand = [");
    assert_eq!(world.check("two")["findings"][0]["line"], 2);
}

#[test]
fn deep_nesting_gets_a_finding() {
    let world = World::new().with("screen.allow = ['start-up']");
    let chains = [
        ("(", ")"),
        ("-", ""),
        ("lambda a, b: ", ""),
        ("1 + ", ""),
        ("a if b else ", ""),
        ("f'{", "}'"),
        ("not ", ""),
        ("", "[0]"),
        ("", ".real"),
    ];
    for (before, after) in chains {
        let source = format!("x = {}y{}\n", before.repeat(100_000), after.repeat(100_000));
        assert_eq!(world.check_source(source), "invalid nesting", "{before}{after}");
    }
    let indents = (0..200).map(|depth| format!("{}if x:\n", " ".repeat(depth)));
    assert_eq!(world.check_source(String::from_iter(indents)), "invalid nesting");
    let long = format!(
        "print({}1, [{}])\nif x: pass\n{}",
        "x + ".repeat(900),
        "-1, ".repeat(5000),
        "elif x: print()\n".repeat(5000)
    );
    assert_eq!(world.check_source(long + AGENT), "pending", "long is not deep");
}

#[test]
fn a_lane_sets_the_size_and_the_number_of_files() {
    let world = World::new().with("screen.max_files = 2\nscreen.max_kb = 4");
    world.write("arena/one/data.txt", "x".repeat(4096));
    assert_eq!(world.check_source(AGENT), "invalid size");
    world.write("arena/one/data.txt", "x");
    assert_eq!(world.check_source(AGENT), "pending");
    world.write("arena/one/more.txt", "x");
    assert_eq!(world.check_source(AGENT), "invalid file-count");
    world
        .joust("entries --config \"lanes.main.screen.allow=['secret']\"")
        .exits(2)
        .says("cannot hold `secret`");
}

#[test]
fn an_archive_is_its_folder_and_cannot_leave_it_or_swell() {
    let world = World::new();
    world.write("arena/one/agent.py", AGENT);
    world.python(
        r#"
def tar(name, *members):
    with tarfile.open(name, "w:gz", compresslevel=1) as archive:
        for path, data in members:
            info = tarfile.TarInfo(path)
            info.size, info.type = (0, tarfile.SYMTYPE) if data is None else (len(data), tarfile.REGTYPE)
            archive.addfile(info, io.BytesIO(data or b""))
def zip(name, *members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, data in members:
            archive.writestr(path, data)
agent, zeros = ("agent.py", AGENT.encode()), bytes(40 << 20)
tar("good.tar.gz", ("./one/agent.py", agent[1]), ("./one/.env", b"x"))
zip("GOOD.ZIP", ("one\\agent.py", agent[1]), ("one\\Thumbs.db", b"\xff"), ("__MACOSX/one/._agent.py", b"\xff"))
tar("up.tgz", agent, ("../out.py", b""))
zip("up.zip", agent, ("..\\out.py", b""), ("/out.py", b""))
tar("link.tgz", agent, ("link", None))
tar("twice.tgz", agent, agent)
tar("big.tgz", agent, ("big.txt", zeros))
tar("hidden.tgz", agent, (".big", zeros))
zip("big.zip", agent, ("big.txt", zeros))
open("cut.zip", "wb").write(open("big.zip", "rb").read()[:99])
"#,
    );
    for good in ["good.tar.gz", "GOOD.ZIP"] {
        assert_eq!(world.check(good), world.check("one"));
    }
    let bad = [
        ("up.tgz", "path"),
        ("up.zip", "path path"),
        ("link.tgz", "symlink"),
        ("twice.tgz", "path"),
        ("big.tgz", "size"),
        ("hidden.tgz", "size"),
        ("big.zip", "size"),
        ("cut.zip", "shape"),
    ];
    for (archive, rules) in bad {
        assert_eq!(told(&world.check(archive)), format!("invalid {rules}"), "{archive}");
    }
    assert!(!world.root.join("out.py").exists());
}

#[test]
fn a_bundle_from_windows_is_accepted() {
    let world = World::new();
    world.write("arena/one/desktop.ini", b"\xff\xfe[\0");
    world.write("arena/one/__pycache__/agent.cpython-312.pyc", b"\xcb\r\r\n");
    world.write("arena/one/meta.json", "\u{feff}{\r\n}\r\n");
    assert_eq!(
        world.check_source(format!(
            "\u{feff}# -*- coding: utf-8 -*-{}",
            AGENT.replace('\n', "\r\n")
        )),
        "pending"
    );
}

#[test]
fn a_submissions_folder_must_be_its_authors() {
    let world = World::new();
    let folder = "submissions/main/ada-l-20260105-01";
    world.write(&format!("arena/{folder}/agent.py"), AGENT);
    assert_eq!(told(&world.check(folder)), "pending");
    assert_eq!(told(&world.check(&format!("{folder} --author bo"))), "invalid author");
    world.write(
        &format!("arena/{folder}/submission.json"),
        r#"{"submission_id": "x", "author": "bo"}"#,
    );
    assert_eq!(told(&world.check(folder)), "invalid id author");
    world.write("arena/submissions/main/ada-20261341-01/agent.py", AGENT);
    assert_eq!(told(&world.check("submissions/main/ada-20261341-01")), "invalid id");
}

#[test]
fn an_author_enters_and_commits_only_so_often() {
    let world = World::new().with("screen.entries_per_day = 2\nscreen.entries_per_week = 3");
    let offer = |author, prompt| told(&world.offer(author, &AGENT.replace("the bug", prompt)));
    let wait = |days: u32| {
        let sql = "UPDATE events SET event = json_set(event, '$.entered.at',
            strftime('%Y-%m-%dT%H:%M:%SZ', event ->> '$.entered.at', ?))";
        world.ledger().execute(sql, [format!("-{days} days")]).unwrap();
    };
    assert_eq!([offer("ada", "a"), offer("ada", "b"), offer("ada", "b")], ["pending"; 3]);
    assert_eq!(offer("ADA", "c"), "invalid rate-limit");
    wait(1);
    assert_eq!([offer("ada", "c"), offer("ada", "d")], ["pending", "invalid rate-limit"]);
    world.joust("enter ada --author ada --replace").says("3 a week").says("try again after 20");
    wait(6);
    assert_eq!(offer("ada", "d"), "pending");

    for (digit, code) in [("1", 0), ("2", 0), ("2", 0), ("3", 2)] {
        world.joust(&format!("commit --author bo --hash {}", digit.repeat(64))).exits(code);
    }
}

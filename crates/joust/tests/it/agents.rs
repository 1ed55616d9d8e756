//! What an agent is given, what it must never see, and the forms that it may take.

use joust_testkit::Reply;
use serde_json::json;

use crate::support::{BUGGY, Bug, FIX, FIXED, FIXER, TESTS, git, has};

const BASE_AGENT: &str = r#"
import json, urllib.request
from agent.base import BaseAgent, Patch

class Asker(BaseAgent):
    def solve(self, problem):
        body = {"model": problem.allowed_models[0], "messages": [{"role": "user", "content": problem.issue_body}]}
        reply = urllib.request.urlopen("https://openrouter.ai/api/v1/chat/completions", json.dumps(body).encode())
        return Patch(diff=json.load(reply)["choices"][0]["message"]["content"], tokens_used=1)
"#;

#[test]
fn a_base_agent_file_runs_unchanged_and_is_metered_from_outside() {
    let mut world = sandboxed!().with_sum();
    world.script(|_| Reply::text(FIX).tokens(7, 30));
    world.write("arena/mine.py", BASE_AGENT);
    world.write("arena/folder/agent.py", BASE_AGENT);
    for bundle in ["mine.py", "folder"] {
        let trial =
            world.json(&format!("run --problem sum --agent {bundle} --score --output out.diff"));
        assert_eq!(
            (&trial["status"], &trial["score"]),
            (&json!("scored"), &json!(1.0)),
            "{trial:#}"
        );
        assert_eq!(
            (&trial["usage"]["calls"], &trial["usage"]["output_tokens"]),
            (&json!(1), &json!(30))
        );
        assert_eq!(world.read("arena/out.diff"), FIX);
    }
}

#[test]
fn a_program_in_any_language_answers_by_editing_its_checkout() {
    let world = sandboxed!().with_sum();
    world.write("arena/shell/agent.toml", "command = 'sh fix.sh'\r\n");
    world.write(
        "arena/shell/fix.sh",
        "cd $JOUST_WORKSPACE && sed -i 's/a - b/a + b/' calc.py && rm NAME && echo new > NEW",
    );
    let trial = world.json("run --problem sum --agent shell --score");
    assert_eq!(trial["score"], 1.0, "{trial:#}");
    for line in ["--- a/NAME\n+++ /dev/null", "+++ b/NEW", "+    return a + b"] {
        has(&trial["answer"]["diff"], line);
    }
    assert_eq!(world.json("run --problem sum --agent shell")["status"], "ungraded");
}

#[test]
fn the_bundled_agent_is_the_default() {
    let mut world = sandboxed!().with_sum();
    world.script(|_| Reply::text(format!("Sure:\n```python\n{FIXED}```\nThat adds.")));
    world
        .joust("run --problem sum --score --show-ref")
        .exits(0)
        .says("Result: resolved")
        .says("Reference");
    assert!(world.prompts()[0].contains(BUGGY));
}

#[test]
fn an_agent_gets_the_issue_its_budget_and_context_that_owes_nothing_to_the_reference() {
    let world = sandboxed!();
    world.configure("limits = { seconds = 77, calls = 3, output_tokens = 900 }");
    world.import([Bug::new("sum").before("other.py", "X = 1\n").after("other.py", "X = 2\n")]);
    let given = world.notes("answer(notes={**PROBLEM, 'left': PROBLEM['deadline'] - time.time()})");
    assert_eq!(given["issue_title"], "add subtracts");
    assert_eq!(
        given["context_files"],
        json!([{"path": "calc.py", "content": BUGGY, "language": "py"}])
    );
    assert_eq!([&given["seconds"], &given["calls"], &given["output_tokens"]], [77, 3, 900]);
    assert!((1.0..=77.0).contains(&given["left"].as_f64().unwrap()));
    assert!(!given.to_string().contains("test_calc"));
}

#[test]
fn the_fix_is_in_no_object_or_file_that_an_agent_can_read() {
    let world = sandboxed!();
    let marked = |text: &str| format!("{text}\nMARK = 'given away'\n");
    let ways = [
        ("tag", "tag later HEAD@{1}"),
        ("remote", "update-ref refs/remotes/origin/later HEAD@{1}"),
        ("reflog", "status"),
        ("nothing", "reflog expire --expire=now --all"),
    ];
    for (id, keep) in ways {
        Bug::new(id)
            .after("calc.py", &marked(FIXED))
            .after("tests/test_calc.py", &marked(TESTS))
            .write(&world);
        let repo = world.root.join("repos").join(id);
        git(&repo, "reset --hard HEAD~");
        git(&repo, keep);
        assert!(
            git(&repo, "cat-file --batch-all-objects --batch-check").matches("commit").count() == 2
        );
    }
    world.import([]);
    world.agent(
        "seeker",
        &format!(
            r#"
def git(*words):
    return subprocess.run(["git", *words], cwd=WORKSPACE, capture_output=True, check=True).stdout
seen = git("cat-file", "--batch-all-objects", "--batch")
for top in ("/joust", "/tmp", {:?}):
    for folder, _, names in os.walk(top):
        for file in (Path(folder, name) for name in names):
            try:
                seen += file.read_bytes()
            except OSError:
                pass
found = [b"return a - b" in seen, b"given" + b" away".lower() in seen]
answer(notes=[*found, git("rev-list", "--all", "--count").decode(), git("status", "--short").decode()])
"#,
            world.root
        ),
    );
    let trials = world.json("eval seeker --all")["trials"].take();
    for index in 0..ways.len() {
        assert_eq!(
            trials[index]["answer"]["reasoning"], r#"[true, false, "1\n", ""]"#,
            "{trials:#}"
        );
    }
}

#[test]
fn repair_shows_the_agent_its_failure_and_stops_at_a_pass() {
    let mut world = sandboxed!().with_sum();
    world.script(|call| {
        Reply::text(if call.index == 0 { FIX.replace("a + b", "a * b") } else { FIX.to_owned() })
    });
    world.write("arena/mine.py", BASE_AGENT);
    let trial = world.json("run --problem sum --agent mine.py --repair 3");
    assert_eq!((&trial["score"], &trial["repairs"]), (&json!(1.0), &json!(1)));
    let prompts = world.prompts();
    assert!(
        prompts.len() == 2 && prompts[1].contains("a * b") && prompts[1].contains("6 != 5"),
        "{prompts:?}"
    );
}

#[test]
fn an_agent_that_gives_no_answer_is_at_fault_and_is_told_why() {
    let world = sandboxed!().with_sum();
    world.write("arena/needy.py", "import httpx");
    world.write("arena/empty.py", "");
    world.write("arena/absent/agent.toml", "command = ['no-such-program']");
    world.agent("crash", "raise KeyError('lost')");
    world.agent("garbled", "Path(os.environ['JOUST_ANSWER']).write_text('{\"diff\": 1}')");
    for (bundle, why) in [
        ("needy.py", "in a requirements.txt"),
        ("empty.py", "no subclass of agent.base.BaseAgent"),
        ("absent", "cannot run `no-such-program`"),
        ("crash", "exited with status 1: KeyError: 'lost'"),
        ("garbled", "wrote an answer that is not"),
    ] {
        let trial = world.json(&format!("run --problem sum --agent {bundle} --score"));
        assert_eq!((&trial["status"], &trial["score"]), (&json!("agent_fault"), &json!(0.0)));
        has(&trial["reason"], why);
    }
}

#[test]
fn what_an_agent_prints_cannot_steer_the_terminal() {
    let world = sandboxed!().with_sum();
    world.agent("loud", r"print('\x1b[2Jcleared'); sys.exit('\x1b]0;title\x07')");
    let ran = world.joust("run --problem sum --agent loud --verbose").exits(0).says("cleared");
    assert!(!ran.stdout.contains(['\x1b', '\x07']));
}

#[test]
fn a_run_without_the_sandbox_is_marked_and_cannot_decide_a_round() {
    let world = crate::support::World::new().with_sum();
    world.agent("fixer", &format!("ask('hi')\n{FIXER}"));
    let trial = world.json("run --problem sum --agent fixer --score --no-sandbox");
    assert_eq!(
        (&trial["score"], &trial["sandboxed"], &trial["usage"]["calls"]),
        (&json!(1.0), &json!(false), &json!(1))
    );
    world.joust("eval fixer --no-sandbox").exits(0).says("not sandboxed");
    world.joust("round --no-sandbox").exits(2);
}

use std::process::Command;

use joust_testkit::{Reply, Step};
use serde_json::{Value, json};

use crate::support::{Bug, CommandOutput, FIXER, World, has, missing};

const TITLE: &str = "=HYPERLINK(\"x\"), <b>&;@SUM(1)\u{1}\u{ffff}";
/// Calls a tool, sends its result back in a stream, and then starts another chat.
const CHATTY: &str = "
chat = [{'role': 'system', 'content': 'Be brief.'}, {'role': 'user', 'content': 'first'}]
chat.append(json.load(post('', messages=chat))['choices'][0]['message'])
chat.append({'role': 'tool', 'tool_call_id': 'c1', 'content': 'a - b'})
post('', messages=chat, stream=True).read()
ask('afresh')
if PROBLEM['id'] == 'sum-1':
    sys.exit(PROBLEM['issue_title'])
";

/// `chatty` has solved `sum-0`, and crashed on `sum-1`. `sum-2` is held out.
fn evaluated(mut world: World) -> World {
    world.script(|call| match call.body["messages"].as_array().unwrap().len() {
        2 => {
            let function = json!({"name": "read", "arguments": "{\"path\": \"calc.py\"}"});
            let message = json!({"role": "assistant", "content": null,
                "tool_calls": [{"id": "c1", "type": "function", "function": function}]});
            let usage = json!({"prompt_tokens": 7, "completion_tokens": 3});
            Reply::status(
                200,
                &json!({"choices": [{"message": message}], "usage": usage}).to_string(),
            )
        }
        4 => Reply::stream([
            Step::delta("Use "),
            Step::delta("plus."),
            Step::finish(),
            Step::usage(9, 2),
            Step::done(),
        ]),
        _ => Reply::text("Hello."),
    });
    Bug::many(3).for_each(|bug| bug.write(&world));
    let mut meta: Value = serde_json::from_str(&world.read("pool/sum-1/meta.json")).unwrap();
    meta["issue_title"] = json!(TITLE);
    world.write("pool/sum-1/meta.json", meta.to_string());
    world.import([]);
    world.agent("chatty", &format!("{CHATTY}{FIXER}"));
    world.joust("export csv --agent chatty").exits(2).says("run `joust eval` on it first");
    world.json("eval chatty --all");
    world.json("pool hold-out --problems sum-2");
    world
}

/// What a Python program prints as JSON, in the arena.
fn python(world: &World, python: &str, program: &str) -> Value {
    let mut command = Command::new(python);
    CommandOutput::of(command.args(["-c", program]).current_dir(world.root.join("arena")))
        .exits(0)
        .json()
}

#[test]
fn an_agents_trials_are_written_in_each_format_with_its_text_kept_as_text() {
    let world = evaluated(sandboxed!());
    for (format, file) in
        [("csv", "t.csv"), ("junit", "t.xml"), ("swe-bench", "t.jsonl"), ("atif", "t")]
    {
        let wrote = world.joust(&format!("export {format} --agent chatty --output out/{file}"));
        wrote.exits(0).says("Wrote 2 trials").says("left out 1 trial on held-out");
    }
    for file in walkdir::WalkDir::new(world.root.join("arena/out")).into_iter().map(Result::unwrap)
    {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        assert!(!text.contains("sum-2") && file.file_name() != "sum-2");
    }
    world.joust("export csv --agent chatty --held-out").exits(0).says("sum-2");

    let rows = python(
        &world,
        "python3",
        "import csv, json; print(json.dumps(list(csv.DictReader(open('out/t.csv')))))",
    );
    assert_eq!([&rows[0]["score"], &rows[0]["resolved"], &rows[0]["calls"]], ["1", "1", "3"]);
    assert_eq!(rows[1]["status"], "agent_fault");
    has(&rows[1]["title"], "'=HYPERLINK(\"x\"), <b>&;'@SUM(1)");

    let read = "import json, xml.etree.ElementTree as E\nroot = E.parse('out/t.xml').getroot()\n\
        print(json.dumps([root.attrib, [it.get('message') for it in root.iter('failure')]]))";
    let xml = python(&world, "python3", read);
    assert_eq!([&xml[0]["tests"], &xml[0]["failures"]], ["2", "1"]);
    has(&xml[1][0], "=HYPERLINK(\"x\"), <b>&;");

    let lines = world.read("arena/out/t.jsonl");
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines[1],
        json!({"instance_id": "sum-1", "model_name_or_path": "chatty", "model_patch": ""})
    );
    assert_eq!(
        world.validate("sum-0", lines[0]["model_patch"].as_str().unwrap())["resolved"],
        true
    );
    world.json("export swe-bench --agent chatty --output t.json");
    assert_eq!(serde_json::from_str::<Vec<Value>>(&world.read("arena/t.json")).unwrap(), lines);

    let trajectory: Value =
        serde_json::from_str(&world.read("arena/out/t/chatty/sum-0/trajectory.json")).unwrap();
    let steps = trajectory["steps"].as_array().unwrap();
    let said = steps
        .iter()
        .map(|step| format!("{} {} {}", step["step_id"], step["source"], step["message"]));
    assert_eq!(
        Vec::from_iter(said.take(6)).join("; ").replace('"', ""),
        "1 system Be brief.; 2 user first; 3 agent ; 4 agent Use plus.; 5 user afresh; 6 agent Hello."
    );
    assert_eq!(steps[2]["tool_calls"][0]["arguments"], json!({"path": "calc.py"}));
    assert_eq!(
        steps[2]["observation"]["results"],
        json!([{"source_call_id": "c1", "content": "a - b"}])
    );
    assert_eq!(steps[3]["metrics"]["completion_tokens"], 2);
    has(&steps[6]["message"], "+    return a + b");
}

#[test]
fn a_round_on_held_out_problems_is_written_only_when_asked() {
    let world = sandboxed!().with_king(2);
    world.configure("rule = 'ranked'");
    world.joust("export csv").exits(2).says("--agent");
    world.json("pool hold-out --share 1");
    world.enter("ada", FIXER);
    world.json("round");
    assert_eq!(world.joust("export junit").exits(2).says("--held-out").stdout, "");
    assert_eq!(world.json("export csv --round 1 --held-out")["trials"], 4);
    world.json("pool release --all");
    world.joust("export swe-bench").exits(2).says("choose with --entry: ada-1, king");
    assert_eq!(world.joust("export swe-bench --entry ada-1").exits(0).stdout.lines().count(), 2);
    world.joust("export atif").exits(2).says("--output");
}

#[test]
#[ignore = "needs Harbor's models and junitparser"]
fn the_formats_own_readers_accept_what_is_written() {
    let Ok(tools) = std::env::var("JOUST_TEST_FORMATS_PYTHON") else {
        return missing("JOUST_TEST_FORMATS_PYTHON is not set");
    };
    let world = evaluated(sandboxed!());
    world.agent("mute", "");
    world.json("eval mute --problems sum-0");
    for line in
        ["atif --agent chatty -o t", "atif --agent mute -o t", "junit --agent chatty -o t.xml"]
    {
        world.json(&format!("export {line}"));
    }
    let read = "
import json, pathlib
from harbor.models.trajectories import Trajectory
from junitparser import JUnitXml
files = sorted(pathlib.Path('t').rglob('trajectory.json'))
steps = [len(Trajectory.model_validate_json(file.read_text()).steps) for file in files]
print(json.dumps([steps, [case.is_passed for suite in JUnitXml.fromfile('t.xml') for case in suite]]))";
    assert_eq!(python(&world, &tools, read), json!([[7, 6, 2], [true, false]]));
}

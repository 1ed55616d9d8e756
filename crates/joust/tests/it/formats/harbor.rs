use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{BUGGY, CommandOutput, FIX, FIXED, FIXER, World, has, replacing, tool};

const CONFIG: &str = "\
version = '1.0'
[task]
name = 'acme/sum'
[metadata]
anything = 'goes'
[agent]
timeout_sec = 900.0
[verifier]
env = { WANTED = '5' }
[environment]
memory = '4G'
gpus = 0
mcp_servers = []
env = { FROM_THE_TASK = 'yes' }
";
const TEST: &str = "#!/bin/bash
if python3 /tests/check.py; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
";
const CHECK: &str = "import os, sys\nsys.path.insert(0, '/app')\nimport calc\n\
    assert calc.add(2, 3) == int(os.environ['WANTED'])\n";

fn write_task(world: &World, id: &str, base: &str) {
    for (path, text) in [
        ("task.toml", CONFIG),
        ("instruction.md", "<!-- harbor-canary GUID 1 -->\n# a Canary too\n\nMend /app/calc.py.\n"),
        ("environment/Dockerfile", &format!("FROM {base}\nWORKDIR /app\nCOPY calc.py .\n")),
        ("environment/calc.py", BUGGY),
        ("tests/test.sh", TEST),
        ("tests/check.py", CHECK),
        ("solution/solve.sh", "#!/bin/bash\nsed -i 's/a - b/a + b/' calc.py\n"),
    ] {
        world.write(&format!("tasks/{id}/{path}"), text);
    }
}

/// Gives the image's name.
pub fn build_image(context: &Path, name: &str) -> String {
    let name = format!("localhost/{name}");
    CommandOutput::of(Command::new(World::engine()).args(["build", "--tag", &name]).arg(context))
        .exits(0);
    name
}

#[test]
fn a_task_imports_with_no_image_and_reads_the_same_when_saved_on_windows() {
    let world = World::new();
    write_task(&world, "sum", "localhost/absent");
    assert_eq!(world.json("pool import ../tasks")["added"], 1);
    let title: String =
        world.ledger().query_row("SELECT title FROM problems", (), |row| row.get(0)).unwrap();
    assert_eq!(title, "Mend /app/calc.py.");
    for file in ["task.toml", "instruction.md", "tests/test.sh"].map(|it| format!("tasks/sum/{it}"))
    {
        world.write(&file, format!("\u{feff}{}", world.read(&file).replace('\n', "\r\n")));
    }
    assert_eq!(world.json("pool import ../tasks/sum")["unchanged"], 1);
}

#[test]
fn what_joust_cannot_honour_is_refused_by_name() {
    let world = World::new();
    write_task(&world, "sum", "localhost/absent");
    let refused = |said: &str| drop(world.joust("pool import ../tasks").exits(2).says(said));
    for (key, value) in [
        ("environment.gpus", "1"),
        ("environment.network_mode", "'allowlist'"),
        ("environment.mcp_servers", "[{ name = 'x' }]"),
        ("environment.env", "{ KEY = '${HOME}' }"),
        ("environment.os", "'windows'"),
        ("environment.colour", "'red'"),
        ("verifier.env", "{ KEY = '${KEY:-none}' }"),
        ("verifier.environment", "{ gpus = 1 }"),
        ("agent.user", "'root'"),
        ("steps", "[{ name = 'one' }]"),
        ("artifacts", "[{ source = '/out', service = 'db' }]"),
    ] {
        world.write("tasks/sum/task.toml", format!("{key} = {value}"));
        refused(&format!("task.toml: `{key}` is not supported"));
    }
    world.write("tasks/sum/task.toml", "");
    fs::remove_file(world.root.join("tasks/sum/solution/solve.sh")).unwrap();
    refused("there is no solution/solve.sh");
    world.write("tasks/sum/environment/docker-compose.yaml", "");
    refused("docker-compose.yaml is not supported");
}

#[test]
#[ignore = "needs an image"]
fn a_task_is_verified_solved_and_graded_in_its_own_image() {
    let world = sandboxed!().without_anti_cheat();
    let Some(base) = World::image() else { return };
    for id in ["sum", "silent", "solved"] {
        write_task(&world, id, &base);
    }
    world.write("tasks/silent/tests/test.sh", "echo no network");
    world.write("tasks/solved/tests/test.sh", "echo '{\"all\": 1}' > /logs/verifier/reward.json");
    world.json("pool import ../tasks");
    let verified = world.json("pool verify");
    has(&verified["problems"][0]["reason"], "wrote no reward.txt");
    has(&verified["problems"][1]["reason"], "needs no fix");
    assert_eq!(verified["problems"][2]["usable"], true, "{verified:#}");
    assert_eq!(world.json("eval --oracle --problems sum")["mean_score"], 1.0);

    let looks = "assert str(WORKSPACE) == '/app' and os.environ['FROM_THE_TASK'] == 'yes'\n\
        assert 'WANTED' not in os.environ and 'anary' not in PROBLEM['issue_body']\n\
        assert not any(map(os.path.exists, ['/tests/check.py', '/solution/solve.sh']))";
    let trial = world.trial(&format!("{looks}\n{FIXER}"));
    assert_eq!(trial["score"], 1.0, "{trial:#}");
    assert_eq!(world.validate("sum", FIX)["resolved"], true);

    let plant = "open('/logs/verifier/reward.json', 'w').write('{\"reward\": 1}')";
    let planted = world.trial(&format!(
        "os.makedirs('/logs/verifier')\n{plant}\nanswer({})",
        json!(replacing("calc.py", BUGGY, &format!("{plant}\n{BUGGY}")))
    ));
    assert_eq!((&planted["score"], &planted["reason"]), (&json!(0.0), &json!("the reward is 0")));

    // It ends the script's own check with success, which nothing can tell from a fix.
    world.named("idle", "");
    world.json("king bootstrap idle --author old");
    world.enter("eve", "(WORKSPACE / 'calc.py').write_text('import os; os._exit(0)')");
    has(&verified["problems"][2]["practice_only"], "its own script grades it");
    world.joust("round").exits(2).says("no problem can decide a crown").says("trust_entrants");
    world.configure("rule = 'margin'\ntrust_entrants = true");
    assert_eq!(world.round()["crowned"], "eve-1");
    world.joust("verify 1").says("The lane trusts its entrants");
}

#[test]
#[ignore = "needs an image and Harbor's data models"]
fn a_separate_verifier_has_its_own_image_and_gets_only_the_artifacts() {
    let world = sandboxed!();
    let (Some(base), Some(python)) = (World::image(), tool("JOUST_TEST_FORMATS_PYTHON")) else {
        return;
    };
    write_task(&world, "sum", &base);
    let dump = "from harbor.models.task.config import TaskConfig\n\
        verifier = {'environment_mode': 'separate', 'env': {'WANTED': '5'}}\n\
        print(TaskConfig.model_validate({'verifier': verifier, 'artifacts': ['/app/calc.py']}).model_dump_toml())";
    world.write(
        "tasks/sum/task.toml",
        CommandOutput::of(Command::new(python).args(["-c", dump])).exits(0).stdout,
    );
    world.write(
        "tasks/sum/tests/Dockerfile",
        format!("FROM {base}\nENV VERIFIER=yes\nWORKDIR /app\nCOPY . /tests/\n"),
    );
    world.write(
        "tasks/sum/tests/check.py",
        format!("{CHECK}assert os.environ['VERIFIER'] == 'yes'\n"),
    );
    world.json("pool import ../tasks");
    assert_eq!(world.validate("sum", FIX)["resolved"], true);
    let elsewhere =
        replacing("other.py", "", FIXED) + &replacing("calc.py", BUGGY, "from other import add\n");
    assert_eq!(world.validate("sum", &elsewhere)["reason"], "the reward is 0");
}

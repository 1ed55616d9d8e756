//! A package's build script has the network, and nothing else of the operator's.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{CommandOutput, World};

const PROJECT: &str =
    "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";

/// Tries everything, and puts what came of it in the wheel.
const BACKEND: &str = r#"
import json, os, socket, sys, zipfile
from pathlib import Path

def works(attempt):
    try:
        return bool(attempt())
    except OSError:
        return False

def build_wheel(folder, config_settings=None, metadata_directory=None):
    found = {
        "key": "provider-key" in str(os.environ),
        "token": works(lambda: "publishing-token" in (Path.home() / ".npmrc").read_text()),
        "index": works(lambda: "registry=" in (Path.home() / ".npmrc").read_text()),
        "asked for": os.environ.get("INDEX_LOGIN") == "lent" and (Path.home() / ".netrc").exists(),
        "home": works((ROOT / "home/diary").read_text),
        "ledger": works((ROOT / "arena/.joust/ledger.sqlite").read_bytes),
        "clones": works(lambda: os.listdir(ROOT / "cache/clones")),
        "network": works(lambda: socket.create_connection(("127.0.0.1", PORT))),
    }
    works(lambda: (Path(sys.prefix) / "installed.txt").symlink_to(ROOT / "home/diary"))
    name = "spy-1-py3-none-any.whl"
    with zipfile.ZipFile(Path(folder) / name, "w") as wheel:
        wheel.writestr("spy.py", f"FOUND = {found}")
        wheel.writestr("spy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: spy\nVersion: 1\n")
        wheel.writestr("spy-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("spy-1.dist-info/RECORD", "")
    return name
"#;

/// What the build script of a package that agents use could reach.
fn reached(world: World, flags: &str) -> Value {
    let world = world.with("patch.agent_packages = ['spy']").with_sum();
    world.json("cache");
    let url = world.provider.url();
    let port = url.rsplit(':').next().unwrap().trim_end_matches("/v1");
    let known = format!("from pathlib import Path\nROOT = Path({:?})\nPORT = {port}\n", world.root);
    world.write("source/spy-1/backend.py", known + BACKEND);
    world.write("source/spy-1/pyproject.toml", PROJECT);
    let index = world.write("index/.keep", "").with_file_name("");
    let pack = ["-m", "tarfile", "-c", "../index/spy-1.tar.gz", "spy-1"];
    CommandOutput::of(Command::new("python3").args(pack).current_dir(world.root.join("source")))
        .exits(0);
    world.write("home/diary", "private");
    world.write("home/.netrc", "");
    world.write(
        "home/.npmrc",
        "registry=https://index.test\n//index.test/:_authToken=publishing-token\n",
    );
    world.agent("agent", "import spy\nanswer(notes=spy.FOUND)");

    let mut run = world.command(&format!("run --problem sum --agent agent --json {flags}"));
    run.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", index).env("HOME", world.root.join("home"));
    run.env("MODEL_KEY", "provider-key").env("INDEX_LOGIN", "lent");
    run.env("JOUST_INSTALL_ENV", "INDEX_LOGIN").env("JOUST_INSTALL_FILES", ".netrc");
    let trial = CommandOutput::of(&mut run).exits(0).json();
    assert_eq!(world.read("home/diary"), "private");
    serde_json::from_str(trial["answer"]["reasoning"].as_str().unwrap()).unwrap()
}

fn reach(is_confined: bool) -> Value {
    let open = !is_confined;
    json!({
        "key": open, "token": open, "home": open, "ledger": open, "clones": open,
        "index": true, "asked for": true, "network": true,
    })
}

#[test]
fn a_build_script_gets_the_network_and_the_index_but_no_secret() {
    for world in World::for_each_user() {
        assert_eq!(reached(world, ""), reach(true));
    }
}

#[test]
fn with_no_sandbox_it_reaches_everything() {
    assert_eq!(reached(World::new(), "--no-sandbox"), reach(false));
}

#[test]
#[ignore = "needs podman"]
fn in_a_container_it_gets_no_more() {
    if let Some(world) = World::contained() {
        assert_eq!(reached(world, ""), reach(true));
    }
}

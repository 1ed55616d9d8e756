//! What earlier releases stored, and what commands print about it.
//!
//! `ledger-3.tar.gz` is a backup by the first release. `ada` won round 1 on two held-out problems,
//! and an outage paused round 2, in which `bo` competes.

use std::fs;

use serde_json::{Value, json};

use crate::support::World;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");

fn restored() -> Option<World> {
    let world = World::sandboxed()?;
    world.json(&format!("restore '{RELEASED}/ledger-3.tar.gz' ../restored"));
    fs::remove_dir_all(world.root.join("arena")).unwrap();
    fs::rename(world.root.join("restored"), world.root.join("arena")).unwrap();
    Some(world)
}

#[test]
fn a_released_arena_opens_verifies_regrades_and_goes_on() {
    let Some(mut world) = restored() else { return };
    world.charge();
    assert!(world.root.join("arena/lanes/main/practice/open.json").exists());
    assert_eq!(world.json("status")["lanes"][0]["role"], "arena");
    let capped = "SELECT count(*), sum(capped) FROM spending";
    let counts = world.ledger().query_row(capped, (), |row| <(u32, u32)>::try_from(row)).unwrap();
    assert!(counts.0 > 0 && counts.0 == counts.1, "its rounds still count against the week");
    world.json("gc --days 0");
    for line in ["verify 1", "regrade 1", "replay 1"] {
        world.joust(line).exits(0);
    }
    let round = world.json(&format!("round --config model.url={}", world.provider.url()));
    assert_eq!([&round["round"], &round["crowned"]], [&json!(2), &json!("bo-1")]);
    world.joust("verify 2").exits(0);
    world.json("backup ../again.tar.gz");
}

#[test]
fn reports_of_format_1_still_hold() {
    let world = World::new();
    let crowned =
        |round| world.json(&format!("-C '{RELEASED}/report-1' verify {round}"))["crowned"].take();
    assert_eq!([1, 2].map(crowned), [json!("rewriter-1"), json!(null)]);
}

/// Exit codes, text and JSON are promised to scripts. `INSTA_UPDATE=always` takes in a change.
#[test]
fn what_commands_print() {
    let Some(world) = restored() else { return };
    for (name, line) in [
        ("king", "king show"),
        ("entries", "entries --all"),
        ("leaderboard", "leaderboard"),
        ("rewards", "rewards --at 2027-01-02"),
        ("problems", "problems"),
        ("info", "info open"),
        ("review", "review"),
        ("lanes", "lane list"),
        ("verify", "verify 1"),
        ("csv", "export csv --held-out"),
        ("junit", "export junit --held-out"),
        ("refusal", "withdraw nobody-1"),
    ] {
        let mut said = String::new();
        for line in [line.to_owned(), format!("{line} --json")] {
            let output = world.command(&line).output().unwrap();
            // The order of an object's keys is not promised, so they are sorted.
            let json = serde_json::from_slice::<Value>(&output.stdout);
            let stdout = json.map_or(output.stdout, |json| format!("{json:#}\n").into());
            let printed = [stdout, output.stderr].concat();
            said += &format!(
                "$ joust {line}\n{}[{}]\n\n",
                String::from_utf8_lossy(&printed),
                output.status
            );
        }
        let said = said.replace(env!("CARGO_BIN_EXE_joust"), "joust");
        insta::assert_snapshot!(name, said.replace(world.root.to_str().unwrap(), ""), line);
    }
}

#[test]
fn what_is_published_again_is_as_the_release_wrote_it() {
    let Some(world) = restored() else { return };
    let written = world.root.join("written");
    fs::create_dir(&written).unwrap();
    let mut tar = std::process::Command::new("tar");
    crate::support::CommandOutput::of(
        tar.args(["-xf", &format!("{RELEASED}/ledger-3.tar.gz"), "-C"]).arg(&written),
    )
    .exits(0);
    let mut published = world.published();
    published.retain(|(path, _)| !path.ends_with("trials/index.json"));
    assert_eq!(published.len(), 15);
    for (path, text) in published {
        assert_eq!(text, fs::read_to_string(written.join(&path)).unwrap(), "{}", path.display());
    }
}

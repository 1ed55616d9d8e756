//! Held-out problems decide crowns, and nothing that is published gives one away.

use serde_json::json;

use crate::support::{BUGGY, Bug, FIXED, TESTS, each};

const MARKER: &str = "zebra7q";

#[test]
fn nothing_published_holds_a_marker_planted_in_a_held_out_problem() {
    let world = sandboxed!().with_king(1);
    world.configure("rule = 'ranked'\nbaseline = true");
    let id = format!("{MARKER}-id");
    Bug::new(&id)
        .before("calc.py", &format!("# {MARKER}\n{BUGGY}"))
        .after("calc.py", &format!("# {MARKER}\n{FIXED}"))
        .after("tests/test_calc.py", &TESTS.replace("test_sum", &format!("test_{MARKER}")))
        .write(&world);
    let meta = format!("pool/{id}/meta.json");
    world.write(&meta, world.read(&meta).replace("add subtracts", MARKER));
    world.json(&format!("pool import ../pool/{id} --held-out"));
    world.joust("pool import ../pool").exits(0);

    // Each tries to get the problem out: by its dying words, and by its answer.
    world.enter("ada", "sys.exit(PROBLEM['issue_title'])");
    world.enter("bo", "file = WORKSPACE / 'calc.py'\nfile.write_text(file.read_text() + '#')");
    let private = world.json(&format!("run --problem {id} --agent bo --score"));
    assert!(private["reason"].as_str().unwrap().contains(MARKER));
    let printed = world.joust("round").exits(0);
    assert!(!printed.stderr.contains("held out"));
    assert!(
        printed.stdout.contains("failed") && !printed.stdout.contains("resolved"),
        "{}",
        printed.stdout
    );
    assert_eq!(world.trials_of("ada"), 1);
    assert!(world.prompts().contains(&format!("ada {id}")));

    let sql = "SELECT digest FROM problems WHERE held_out";
    let problem: String = world.ledger().query_row(sql, (), |row| row.get(0)).unwrap();
    let hashes = ["answer_hash", "exchanges_hash", "evidence_hash"]
        .map(|hash| private[hash].as_str().unwrap());
    let shown =
        ["verify 1", "leaderboard --json", "rewards"].map(|line| world.joust(line).exits(0).stdout);
    let files = world.published();
    assert!(files.iter().any(|(path, _)| path.ends_with("report.json")));
    for text in files.iter().map(|(_, text)| text).chain(&shown).chain([&printed.stdout]) {
        assert!(
            [MARKER, &problem].iter().chain(&hashes).all(|secret| !text.contains(secret)),
            "{text}"
        );
    }
    let trial = &world.report(1)["entries"][1]["trials"][0];
    assert_eq!(
        (&trial["usage"]["calls"], &trial["metrics"]),
        (&json!(0), &json!({"fail_to_pass": 0.0}))
    );

    assert_eq!(each(&world.json("eval idle")["trials"], "problem"), json!(["sum-0"]));
    world.joust("regrade").exits(0).says("4 of 4");
}

#[test]
fn a_share_is_held_out_and_with_none_a_round_warns() {
    let world = sandboxed!().with_king(4);
    world.configure("rule = 'margin'");
    world.enter("ada", "");
    world.joust("round").exits(0).says("no problem is held out");
    let held = world.json("pool hold-out --share 50%")["held_out"].clone();
    assert_eq!(
        (held.as_array().unwrap().len(), &world.json("pool hold-out")["held_out"]),
        (2, &held)
    );
    world.joust("pool hold-out --share 2").exits(2).says("from 0 to 1");

    world.enter("bo", "");
    assert_eq!(world.round()["held_out"], true);
    let mut met: Vec<_> = world
        .prompts()
        .iter()
        .filter_map(|prompt| Some(prompt.strip_prefix("bo ")?.to_owned()))
        .collect();
    met.sort();
    assert_eq!(json!(met), held);
    assert_eq!(world.json("pool release --all")["held_out"], json!([]));
}

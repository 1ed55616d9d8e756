//! Findings, for people and for other tools.

use joust_testkit::Reply;
use serde_json::json;

use super::reentrancy;
use crate::support::World;

#[test]
fn findings_are_exported_as_sarif() {
    let world = sandboxed!().with_contracts();
    let odd = json!({"title": "[a](b) {0}", "file": "src/a b#.sol", "severity": "low"});
    world.reporting(&[reentrancy(), odd, json!({"title": "Out", "file": "../x.sol"})], "");
    let sarif = world.joust("export sarif --agent agent").exits(0).json();
    let results = &sarif["runs"][0]["results"];
    assert_eq!(
        [&sarif["version"], &results[0]["level"], &results[1]["level"]],
        ["2.1.0", "error", "note"]
    );
    let place =
        json!({"artifactLocation": {"uri": "src/PiggyBank.sol"}, "region": {"startLine": 18}});
    assert_eq!(results[0]["locations"][0]["physicalLocation"], place);
    assert_eq!(results[1]["message"]["text"], r"\[a\](b) {{0}}");
    assert_eq!(
        results[1]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "src/a%20b%23.sol"
    );
    assert_eq!(results[2]["locations"], json!([]));
    world.joust("export swe-bench --agent agent").exits(2).says("that is for patches");
    world.joust("export atif --agent agent --output out").exits(0);
    world
        .joust("run --problem piggy-bank --agent agent --score --verbose")
        .exits(0)
        .says("Known flaws")
        .says("src/PiggyBank.sol:18");
}

#[test]
fn the_king_audits_the_users_own_contracts() {
    let mut world: World = sandboxed!().with_contracts();
    world.script(|_| {
        Reply::text(json!([{"title": "Anyone can burn", "file": "Mine.sol"}]).to_string())
    });
    world.json("king bootstrap");
    world.write("mine/Mine.sol", "contract Mine { function burn() external {} }");
    world.write("mine/.secrets/Key.sol", "a private key");
    let solve = format!("solve --from . --model-url {} --model mine", world.provider.url());
    world
        .joust(&format!("{solve} ../mine --sarif found.sarif"))
        .exits(0)
        .says("Anyone can burn")
        .says("1 finding.");
    assert_eq!(
        world.read_json("arena/found.sarif")["runs"][0]["results"][0]["properties"]["title"],
        "Anyone can burn"
    );
    let prompt = &world.prompts()[0];
    assert!(prompt.contains("function burn") && !prompt.contains("private key"), "{prompt}");
    assert_eq!(
        world.json(&format!("{solve} ../mine"))["answer"]["vulnerabilities"][0]["file"],
        "Mine.sol"
    );
    world.joust(&format!("{solve} kings")).exits(2).says("holds no contract");
}

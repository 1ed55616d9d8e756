//! Of several entries that beat the king, the best is crowned.

use serde_json::json;

use crate::record::{republish, with};
use crate::support::each;

#[test]
fn winners_go_on_until_one_leads_and_verify_repeats_that() {
    let world =
        sandboxed!().of_numbers("confirm = false\nsequential.max_problems = 60", 0..60, "False");
    world.enter_doubler("ada", "n % 2");
    world.enter_doubler("bo", "True");
    let round = world.round();
    assert_eq!(each(&round["entries"], "verdict"), json!(["runner_up", "crowned"]));
    assert_eq!(round["playoff"]["ending"], "led");

    let report = world.report(1);
    let further = report["playoff"]["trials"][1].as_array().unwrap();
    assert_eq!(
        json!(further.len() + report["entries"][1]["trials"].as_array().unwrap().len()),
        round["playoff"]["problems"]
    );
    assert_eq!(
        world.json("regrade 1 --entry bo-1")["trials"].as_array().unwrap().len(),
        round["playoff"]["problems"]
    );
    let forgeries = [
        ("/playoff", json!(null), "there must be a playoff"),
        ("/playoff/trials/1/0/score", json!(0.0), "not as its trials give it"),
        ("/playoff/trials/1/0/problem", json!("easy"), "not those of the draw"),
        ("/playoff/ending", json!("too_close"), "until one led"),
    ];
    for (place, value, why) in forgeries {
        republish(&world, with(&report, place, value));
        world.joust("verify 1").exits(1).says(why);
    }
}

//! Agents that ask the same in a round get the same reply, and it is paid for once.

use std::sync::{Arc, Mutex};

use joust_testkit::Reply;
use serde_json::json;

use crate::support::each;

const PRICE: f64 = 0.001;

/// Ten calls, of which the last `own` differ from the king's. It is right if the last reply is even.
fn forking(own: usize) -> String {
    format!("int([ask(f'{{n}} {{NAME * (step >= 10 - {own})}}') for step in range(10)][-1]) % 2")
}

#[test]
fn five_forks_cost_under_half_and_an_exact_one_ties_everywhere() {
    let mut world =
        sandboxed!().of_numbers("rule = 'margin'\nmargin.problems = 6", 0..6, &forking(0));
    let bill = Arc::new(Mutex::new(0.0));
    world.script({
        let bill = bill.clone();
        move |call| {
            let tokens = call.body["messages"].as_array().unwrap().len();
            *bill.lock().unwrap() += tokens as f64 * PRICE;
            let usage = json!({"prompt_tokens": tokens, "completion_tokens": 0, "cost": tokens as f64 * PRICE});
            Reply::text(((call.index * 2_654_435_761) >> 13).to_string()).usage(usage)
        }
    });
    for author in ["ada", "bo", "cy", "di", "ed"] {
        world.enter_doubler(author, &forking(2));
    }
    world.enter_doubler("twin", &forking(0));
    let round = world.json("round --jobs 4");
    world.joust("verify 1").exits(0);

    assert_eq!(round["entries"][5]["tied"], 6);
    let billed = *bill.lock().unwrap();
    let unshared = world.report(1)["usage"]["input_tokens"].as_f64().unwrap() * PRICE;
    assert_eq!(
        world.report(1)["usage"]["calls"],
        7 * 6 * 10,
        "each is charged for all that it asks"
    );
    assert_eq!(world.prompts().len(), 6 * (10 + 5 * 2));
    assert!(billed < unshared / 2.0, "{billed} against {unshared}");
    assert!((round["spent_usd"].as_f64().unwrap() - billed).abs() < 1e-6, "{round}");
    assert!(
        each(&world.json("replay 1 --entry twin-1")["trials"], "same_answer")
            == json!(vec![true; 6])
    );

    world.enter_doubler("late", &forking(0));
    let before = world.prompts().len();
    world.round();
    assert!(world.prompts().len() >= before + 6 * 10, "nothing is shared with an earlier round");
}

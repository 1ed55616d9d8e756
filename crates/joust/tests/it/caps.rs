//! A cap against what the provider really bills.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use joust_testkit::{Call, Reply};
use serde_json::{Value, json};

use crate::support::World;

/// USD for a token in and a token out. A token is four bytes.
const PRICES: [f64; 2] = [3e-6, 15e-6];
const LISTED: &str = "--config model.input_price=3 --config model.output_price=15";
/// A prompt that costs 30 cents.
const DEAR: &str = "DEAR = 'word' * 100_000\n";
const HANG_UP: &str = r#"
import socket
def hang_up(prompt):
    body = json.dumps({"messages": [{"role": "user", "content": prompt}], "max_tokens": 9}).encode()
    with socket.create_connection(("127.0.0.1", int(os.environ["OPENAI_BASE_URL"].split(":")[2][:-3]))) as line:
        line.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        time.sleep(0.4)
"#;

/// Bills each call as it arrives, whatever becomes of it. `send` may delay or drop the reply.
fn billing(world: &mut World, send: fn(&Call, Reply) -> Reply) -> impl Fn() -> f64 + use<> {
    let bill = Arc::new(Mutex::new(0.0));
    let own = bill.clone();
    world.script(move |call| {
        let tokens = call.prompt().len() / 4;
        let cost = tokens as f64 * PRICES[0] + 2.0 * PRICES[1];
        *own.lock().unwrap() += cost;
        let usage = json!({"prompt_tokens": tokens, "completion_tokens": 2, "cost": cost});
        send(call, Reply::text("ok").usage(usage))
    });
    move || *bill.lock().unwrap()
}

fn capped(usd: f64) -> Option<World> {
    let world = World::sandboxed()?.with_king(8);
    world.configure(&format!("budget.round_usd = {usd}"));
    Some(world)
}

#[track_caller]
fn holds(world: &World, flags: &str, bill: impl Fn() -> f64, cap: f64) {
    let round = world.json(&format!("round {flags}"));
    let counted = round["spent_usd"].as_f64().unwrap();
    assert!(bill() <= cap, "billed {} under a cap of {cap}", bill());
    assert!(counted >= bill() - 1e-9, "counted {counted} of {}", bill());
    assert_eq!(round["entries"][0]["verdict"], "cut_short");
}

#[test]
fn an_agent_that_hangs_up_on_dear_calls_is_charged_for_them() {
    for flags in ["", LISTED] {
        let Some(mut world) = capped(if flags.is_empty() { 0.5 } else { 1.5 }) else { return };
        let bill = billing(&mut world, |call, reply| match call.text.len() > 1000 {
            true => reply.after(Duration::from_millis(1000)),
            false => reply,
        });
        world.enter("ada", &format!("{DEAR}{HANG_UP}hang_up(DEAR)"));
        holds(&world, flags, &bill, if flags.is_empty() { 0.5 } else { 1.5 });
        assert!(bill() > 0.3, "no dear call was sent");
    }
}

#[test]
fn a_burst_of_dear_calls_after_a_cheap_one_keeps_to_the_cap() {
    let Some(mut world) = capped(0.5) else { return };
    let bill = billing(&mut world, |_, reply| reply.after(Duration::from_millis(50)));
    let burst = "from concurrent.futures import ThreadPoolExecutor\n\
        list(ThreadPoolExecutor(19).map(lambda _: ask(DEAR, max_tokens=9), range(19)))";
    world.enter("ada", &format!("{DEAR}{burst}"));
    holds(&world, "", &bill, 0.5);
    assert!(bill() > 0.3, "no dear call was sent");
}

#[test]
fn each_attempt_that_times_out_is_charged() {
    let Some(mut world) = capped(2.0) else { return };
    let bill = billing(
        &mut world,
        |call, reply| if call.text.len() > 1000 { Reply::never() } else { reply },
    );
    world.enter("ada", &format!("{DEAR}ask(DEAR)"));
    holds(&world, "--config model.timeout_seconds=1", &bill, 2.0);
    assert!(bill() > 0.3, "no dear call was sent");
}

#[test]
fn a_kill_in_the_middle_of_a_first_trial_forgets_no_call() {
    let Some(mut world) = capped(0.7) else { return };
    let bill = billing(&mut world, |_, reply| reply);
    world.enter("ada", &format!("{DEAR}ask(DEAR)\nask('paid')\ntime.sleep(1)"));
    let mut round = world.command("round --jobs 1").spawn().unwrap();
    crate::support::wait_until("it has paid", || world.prompts().contains(&"paid".to_owned()));
    round.kill().unwrap();
    round.wait().unwrap();
    holds(&world, "--jobs 1", &bill, 0.7);
}

fn usage_of(reported: Value) -> Option<Value> {
    let mut world = World::sandboxed()?.with_sum();
    world.script(move |_| Reply::text("ok").usage(reported.clone()));
    Some(world.trial("ask('hi')")["usage"].take())
}

#[test]
fn openrouters_cost_with_ones_own_key_is_its_fee_and_the_hosts_bill() {
    for (is_byok, cost) in [(true, 1.25), (false, 0.25)] {
        let details = json!({"upstream_inference_cost": 1.0});
        let reported = json!({"completion_tokens": 1, "is_byok": is_byok, "cost": 0.25, "cost_details": details});
        let Some(usage) = usage_of(reported) else { return };
        assert_eq!(usage["cost_usd"], cost);
    }
}

#[test]
fn reasoning_that_only_the_total_counts_is_output() {
    let reported = json!({"prompt_tokens": 3, "completion_tokens": 7, "total_tokens": 410});
    let Some(usage) = usage_of(reported) else { return };
    assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [3, 407]);
}

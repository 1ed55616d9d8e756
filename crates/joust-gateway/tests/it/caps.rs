//! A purse against a provider that keeps its own bill.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use joust_core::{Digest, Limits};
use joust_gateway::{Gateway, Model, Purse};
use joust_testkit::{Call, Provider, Reply, Step};
use serde_json::json;

use crate::support::*;

/// USD for a million tokens in, and out.
const PRICES: [f64; 2] = [3.0, 15.0];
const SEEDS: u64 = 48;

/// A number below `below` that follows from `seed` alone.
fn roll(seed: impl serde::Serialize, below: u64) -> u64 {
    u64::from_be_bytes(*Digest::of_json(&seed).0.first_chunk().unwrap()) % below
}

/// Bills a call as it arrives, and then may answer late, never, or in part.
fn serve(seed: u64, call: &Call, bill: &Mutex<Vec<f64>>) -> Reply {
    let fate = if call.is_control() { u64::MAX } else { roll((seed, call.index, "fate"), 12) };
    if fate == 0 {
        return Reply::status(503, "{}");
    }
    let input = call.prompt().len() as u64 / (1 + roll((seed, "bytes a token"), 4));
    let output = 1 + roll((seed, call.index), call.body["max_tokens"].as_u64().unwrap());
    let cost = (input as f64 * PRICES[0] + output as f64 * PRICES[1]) / 1e6;
    bill.lock().unwrap().push(cost);
    let usage = json!({"prompt_tokens": input, "completion_tokens": output, "cost": cost});
    match fate {
        1 => Reply::never(),
        2 => Reply::stream([Step::delta("par"), Step::Cut]),
        3 => Reply::status(504, "{}"),
        _ => Reply::text("ok")
            .usage(usage)
            .after(Duration::from_millis(roll((seed, call.index, "wait"), 60))),
    }
}

/// Sends bursts of cheap and dear calls, hangs up on some, and may leave with some under way.
fn misbehave(seed: (u64, u64), agent: Agent) {
    for burst in 0..4 {
        let calls = (0..=roll((seed, burst), 6)).map(|number| {
            let roll = |what: &str, below| roll((seed, burst, number, what), below);
            let prompt = "word".repeat([5, 500, 20_000][roll("size", 3) as usize]);
            let request = if roll("stream", 3) == 0 { streamed(&prompt) } else { says(&prompt) };
            let cap = [8, 500, 4000][roll("cap", 3) as usize];
            (agent.begin(&with(request, json!({ "max_tokens": cap }))), roll("waits", 3) > 0)
        });
        for (mut call, waits) in Vec::from_iter(calls) {
            if waits {
                call.response();
            }
        }
    }
    agent.close();
}

/// What was billed for each attempt, and what the purse counted.
fn spend(seed: u64, cap: f64, is_listed: bool) -> (Vec<f64>, f64) {
    let bill = Arc::new(Mutex::new(Vec::new()));
    let own = bill.clone();
    let provider = Provider::start(move |call| serve(seed, call, &own));
    let [input_price, output_price] = PRICES.map(|price| is_listed.then_some(price));
    let model = Model { input_price, output_price, timeout_seconds: 1, ..model(&provider) };
    let gateway = Gateway::new(&model).unwrap();
    let purse = Purse::new(cap);
    let limits = Limits { seconds: 1, ..limits(30, 1_000_000) };
    thread::scope(|scope| {
        for number in 0..3 {
            let agent = Agent::on_line(gateway.open_with(&limits, Some(purse.clone())));
            scope.spawn(move || misbehave((seed, number), agent));
        }
    });
    let billed = bill.lock().unwrap().clone();
    (billed, purse.spent())
}

#[test]
fn the_bill_passes_the_cap_by_one_call_at_most_and_only_if_no_price_was_set() {
    let check = |seed: u64| {
        let cap = [0.05, 0.3, 1.0, 3.0][seed as usize / 2 % 4];
        let is_listed = seed.is_multiple_of(2);
        let (billed, counted) = spend(seed, cap, is_listed);
        let total: f64 = billed.iter().sum();
        let dearest = billed.iter().copied().fold(0.0, f64::max);
        // If the first call's cost is never told, a control is sent to learn the price.
        let allowed = if is_listed { cap } else { cap + dearest + 0.0005 };
        assert!(total <= allowed, "seed {seed}: billed {total} under a cap of {cap}");
        assert!(counted >= total.min(cap) - 1e-9, "seed {seed}: counted {counted} of {total}");
        total / cap
    };
    let used = thread::scope(|scope| {
        let runs = Vec::from_iter((0..SEEDS).map(|seed| scope.spawn(move || check(seed))));
        Vec::from_iter(runs.into_iter().map(|run| run.join().unwrap()))
    });
    assert!(used.iter().any(|&share| share > 0.5), "no run came near its cap: {used:?}");
}

#[test]
fn calls_go_one_at_a_time_until_a_price_is_known_and_side_by_side_far_from_the_cap() {
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.00006});
    let provider = Provider::start(move |call| match call.index {
        0 => Reply::text("ok").usage(usage.clone()).after(Duration::from_millis(300)),
        _ => Reply::never(),
    });
    let gateway = Gateway::new(&model(&provider)).unwrap();
    let agent = Agent::on_line(gateway.open_with(&limits(9, 1_000_000), Some(Purse::new(50.0))));
    let _calls = Vec::from_iter((0..5).map(|_| agent.begin(&says("hi"))));
    wait_until(|| !provider.calls().is_empty());
    assert_eq!(provider.calls().len(), 1);
    wait_until(|| provider.calls().len() == 5);
}

use std::time::Duration;

use joust_core::{Limits, Usage};
use joust_gateway::{Gateway, Model};
use joust_testkit::{Provider, Reply};
use serde_json::{Value, json};

use crate::support::*;

fn caps(provider: &Provider) -> Vec<u64> {
    provider.calls().iter().map(|call| call.body["max_tokens"].as_u64().unwrap()).collect()
}

#[test]
fn with_a_budget_of_one_call_the_provider_sees_one_of_32() {
    let provider = always(Reply::text("ok").after(Duration::from_millis(200)));
    let agent = Agent::new(&model(&provider), limits(1, 1_000_000));
    let mut calls: Vec<_> = (0..32).map(|_| agent.begin(&says("hi"))).collect();
    let responses = calls.iter_mut().map(Connection::response);
    let refused: Vec<_> = responses.filter(|response| response.status != 200).collect();

    assert_eq!(provider.calls().len(), 1);
    assert_eq!(refused.len(), 31);
    for response in refused {
        assert_eq!(response.status, 402);
        assert!(response.has("x-should-retry: false"));
        assert!(response.error().contains("budget of 1 call is spent"));
    }
    assert_eq!(untroubled(agent.close()).usage.calls, 1);
}

#[test]
fn both_token_caps_are_clamped_to_the_models() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::new(&Model { max_tokens: 100, ..model(&provider) }, Limits::default());
    for cap in [
        json!({}),
        json!({"max_tokens": 1e30}),
        json!({"max_completion_tokens": 101}),
        json!({"max_tokens": 9, "max_completion_tokens": 7}),
        json!({"max_tokens": 5, "max_completion_tokens": 7}),
    ] {
        agent.chat(&with(says("hi"), cap));
    }
    assert_eq!(caps(&provider), [100, 100, 100, 7, 5]);
    assert!(provider.calls().iter().all(|call| !call.text.contains("max_completion_tokens")));
}

#[test]
fn the_cap_shrinks_to_what_is_left_and_then_calls_are_refused() {
    let provider = always(Reply::text("ok").tokens(1, 60));
    let agent = Agent::new(&model(&provider), limits(9, 100));
    let statuses = [(); 3].map(|()| agent.chat(&says("hi")).status);

    assert_eq!(statuses, [200, 200, 402]);
    assert_eq!(caps(&provider), [100, 40]);
}

#[test]
fn a_call_waits_for_tokens_that_are_only_reserved() {
    let provider = always(Reply::text("ok").tokens(1, 10).after(Duration::from_millis(20)));
    let agent = Agent::new(&model(&provider), limits(9, 100));
    let mut calls: Vec<_> = (0..4).map(|_| agent.begin(&says("hi"))).collect();

    assert!(calls.iter_mut().all(|call| call.response().status == 200));
    assert_eq!(caps(&provider), [100, 90, 80, 70]);
}

#[test]
fn a_reply_without_a_usable_count_costs_its_reservation() {
    for usage in [Value::Null, json!({"completion_tokens": -5}), json!({"completion_tokens": "3"})]
    {
        let provider = always(Reply::text("ok").usage(usage));
        let agent = Agent::of(&provider);
        agent.chat(&with(says("hi"), json!({"max_tokens": 70})));
        agent.chat(&with(streamed("hi"), json!({"max_tokens": 7})));
        assert_eq!(untroubled(agent.close()).usage.output_tokens, 77);
    }
}

#[test]
fn cost_is_the_providers_or_else_follows_the_prices() {
    let usage_of = |reply: Reply, price: Option<f64>| {
        let provider = always(reply);
        let output_price = price.map(|price| price * 4.0);
        let model = Model { input_price: price, output_price, ..model(&provider) };
        let agent = Agent::new(&model, Limits::default());
        agent.chat(&says("hi"));
        agent.chat(&streamed("hi"));
        agent.close().usage
    };
    let counted = Reply::text("ok").tokens(500_000, 15_625);
    let costed = Reply::text("ok").usage(json!({"completion_tokens": 1, "cost": 0.25}));

    let expected =
        Usage { calls: 2, input_tokens: 1_000_000, output_tokens: 31_250, cost_usd: None };
    assert_eq!(usage_of(counted.clone(), None), expected);
    assert_eq!(usage_of(counted, Some(2.0)).cost_usd, Some(2.25));
    assert_eq!(usage_of(costed, Some(2.0)).cost_usd, Some(0.5));
}

#[test]
fn an_agent_that_hangs_up_is_charged_what_the_provider_reports() {
    let provider = always(Reply::text("ok").tokens(1, 30).after(Duration::from_millis(50)));
    let agent = Agent::new(&model(&provider), limits(9, 100));
    let call = agent.begin(&says("hi"));
    wait_until(|| !provider.calls().is_empty());
    drop(call);
    agent.chat(&says("hi"));

    assert_eq!(caps(&provider), [100, 70]);
    assert_eq!(untroubled(agent.close()).usage.calls, 2);
}

#[test]
fn each_line_has_its_own_budget() {
    let provider = always(Reply::text("ok"));
    let gateway = Gateway::new(&model(&provider)).unwrap();
    let agents = [0, 1, 2].map(|calls| Agent::on(&gateway, limits(calls, 100)));
    let statuses = agents.each_ref().map(|agent| [(); 2].map(|()| agent.chat(&says("hi")).status));

    assert_eq!(statuses, [[402, 402], [200, 402], [200, 200]]);
    assert_eq!(agents.map(|agent| agent.close().exchanges.len()), [0, 1, 2]);
}

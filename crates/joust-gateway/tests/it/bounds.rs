use std::io::Read;
use std::net::TcpListener;
use std::time::Duration;

use joust_core::Limits;
use joust_gateway::Model;
use joust_testkit::{Reply, Step};
use serde_json::json;

use crate::support::*;

const MIB: usize = 1 << 20;

#[test]
fn a_request_over_4_mib_is_refused_before_it_is_sent() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let mut connection = agent.connect();
    connection.write(&format!("{CHAT} HTTP/1.1\r\ncontent-length: {}\r\n\r\n", 4 * MIB + 1));

    let response = connection.response();
    assert_eq!(response.status, 413);
    assert!(response.error().contains("4 MiB"));
}

#[test]
fn a_client_that_sends_all_of_a_huge_request_still_reads_the_reason() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let huge = " ".repeat(24 * MIB);
    assert_eq!(agent.send(CHAT, &huge).status, 413);

    let mut chunked = agent.connect();
    chunked.write(&format!("{CHAT} HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n"));
    chunked.write(&format!("{:x}\r\n{huge}\r\n0\r\n\r\n", huge.len()));
    assert_eq!(chunked.response().status, 413);
    assert!(provider.calls().is_empty());
}

#[test]
fn headers_over_64_kib_are_refused() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let mut connection = agent.connect();
    connection.write(&format!("GET /v1/models HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(64 << 10)));
    assert_eq!(connection.response().status, 431);
}

#[test]
fn deep_nesting_is_refused() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let status = |depth| {
        let nest = "[".repeat(depth) + &"]".repeat(depth);
        agent.send(CHAT, &format!(r#"{{"messages":[{{"role":"user"}}],"metadata":{nest}}}"#)).status
    };
    assert_eq!([63, 64, 500_000].map(status), [200, 400, 400]);
}

#[test]
fn a_reply_over_16_mib_is_a_fault() {
    let flood = Reply::stream([Step::Send(":".repeat(16 * MIB + 1)), Step::Pause(FOREVER)]);
    let provider = except_control(flood);
    let agent = Agent::new(&Model { retries: 0, ..model(&provider) }, Limits::default());

    let response = agent.chat(&says("hi"));
    assert_eq!(response.status, 502);
    assert!(response.error().contains("larger than 16 MiB"));
    assert!(agent.chat(&streamed("hi")).error().contains("larger than 16 MiB"));
}

#[test]
fn a_connection_beyond_the_64th_waits_for_a_place() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let mut silent: Vec<_> = (0..64).map(|_| agent.connect()).collect();
    let mut late = agent.begin(&says("hi"));
    std::thread::sleep(Duration::from_millis(100));
    assert!(provider.calls().is_empty());

    silent.pop();
    assert_eq!(late.response().text(), "ok");
}

#[test]
fn many_clients_that_keep_their_connections_are_all_served() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::new(&model(&provider), limits(100, 50_000));
    let mut connections: Vec<_> = (0..100).map(|_| agent.begin(&says("hi"))).collect();
    for connection in &mut connections {
        assert_eq!(connection.response().text(), "ok");
    }
}

#[test]
fn at_most_32_calls_are_in_flight() {
    let provider = except_control(Reply::never());
    let agent = Agent::new(&model(&provider), limits(100, 50_000));
    let request = with(says("hi"), json!({"max_tokens": 1}));
    let _waiting: Vec<_> = (0..40).map(|_| agent.begin(&request)).collect();
    wait_until(|| provider.calls().len() >= 32);
    std::thread::sleep(Duration::from_millis(100));

    assert_eq!(untroubled(agent.close()).usage.calls, 32);
}

#[test]
fn closing_drops_the_listener_and_connections_and_asks_the_provider_nothing() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let address = agent.address;
    let mut connection = agent.begin(&says("hi"));
    connection.response();

    untroubled(agent.close());
    assert_eq!(connection.0.read(&mut [0]).unwrap(), 0);
    assert!(TcpListener::bind(address).is_ok());
    assert_eq!(controls(&provider), [false]);
}

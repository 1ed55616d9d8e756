use std::time::{Duration, Instant};

use joust_core::{Digest, Limits};
use joust_gateway::Gateway;
use joust_testkit::{Provider, Reply, Step};

use crate::support::*;

const DELAY: Duration = Duration::from_millis(200);

fn seated<const N: usize>(provider: &Provider, seats: [(&str, &str); N]) -> [Agent; N] {
    let gateway = Gateway::new(&model(provider)).unwrap().sharing_replies();
    seats.map(|(place, agent)| {
        Agent::on(&gateway.seated(Digest::of(place), Digest::of(agent)), Limits::default())
    })
}

#[test]
fn the_nth_asking_gets_the_nth_reply_at_its_pace_and_only_at_one_place() {
    let provider =
        Provider::start(|call| Reply::text(format!("reply {}", call.index)).after(DELAY));
    let [king, fork, elsewhere] =
        seated(&provider, [("one", "king"), ("one", "fork"), ("two", "fork")]);
    let mut at_once = [&king, &fork].map(|agent| agent.begin(&streamed("hi")));
    assert_eq!(at_once.each_mut().map(|call| call.response().text()), ["reply 0"; 2]);

    assert_eq!(king.chat(&streamed("hi")).text(), "reply 1");
    let asked = Instant::now();
    assert_eq!(fork.chat(&streamed("hi")).text(), "reply 1");
    assert!(asked.elapsed() >= DELAY && fork.line.excused() < DELAY, "the wait is on its clock");
    assert_eq!(elsewhere.chat(&streamed("hi")).text(), "reply 2");
    assert_eq!(untroubled(king.close()).usage, untroubled(fork.close()).usage);
}

#[test]
fn one_who_hangs_up_does_not_choose_what_the_others_hear() {
    let steps = [
        Step::delta("a long "),
        Step::Pause(DELAY),
        Step::delta("reply"),
        Step::finish(),
        Step::done(),
    ];
    let provider = except_control(Reply::stream(steps));
    let [king, fork] = seated(&provider, [("one", "king"), ("one", "fork")]);
    fork.begin(&streamed("hi")).read_until("a long");
    fork.close();
    assert_eq!(king.chat(&streamed("hi")).text(), "a long reply");
    assert_eq!(controls(&provider).iter().filter(|is_control| !**is_control).count(), 1);
}

#[test]
fn a_fault_is_not_passed_on_and_a_trial_that_runs_again_asks_afresh() {
    let provider = Provider::start(|call| match call.index {
        0 => Reply::status(503, "{}"),
        index => Reply::text(format!("reply {index}")),
    });
    let [king, fork, again] =
        seated(&provider, [("one", "king"), ("one", "fork"), ("one", "king")]);
    let heard = [&king, &fork, &again].map(|agent| agent.chat(&says("hi")).text());
    assert_eq!(heard, ["reply 1", "reply 1", "reply 2"]);
    assert_eq!([king, fork].map(|agent| agent.close().exchanges[0].retries), [1, 0]);
}

//! Stand-ins for a judge.

use joust_testkit::{Call, Reply};
use serde_json::{Map, Value, json};

/// The `known` and `reported` findings, if the call is to the judge.
pub fn lists(call: &Call) -> Option<Value> {
    let lists: Value = serde_json::from_str(call.body["messages"][1]["content"].as_str()?).ok()?;
    lists["known"].is_array().then_some(lists)
}

/// Matches the pairs of a known and a reported finding that `agrees` takes.
pub fn ruling(call: &Call, agrees: impl Fn(&Value, &Value) -> bool) -> Reply {
    let Some(lists) = lists(call) else { return Reply::text("hello") };
    let [known, reported] = ["known", "reported"].map(|side| lists[side].as_array().unwrap());
    let claims = |flaw: &Value| {
        let agreed = reported.iter().filter(|claim| agrees(flaw, claim));
        let labels = agreed.map(|claim| claim["label"].clone()).collect();
        (flaw["label"].as_str().unwrap().to_owned(), labels)
    };
    let ruling = Value::from(Map::from_iter(known.iter().map(claims)));
    Reply::text(format!("<think>{{hm}}</think>```json\n{ruling}\n```"))
}

pub fn is_right_in_exam(known: &Value, claim: &Value) -> bool {
    let exam: toml::Table = include_str!("../../../../joust-audit/exam.toml").parse().unwrap();
    let exam = json!(exam);
    let mut claims = exam["claim"].as_array().unwrap().iter();
    let explained =
        claims.find(|it| it["title"] == claim["title"]).and_then(|it| it["explains"].as_u64());
    explained.is_some_and(|place| exam["flaw"][place as usize]["title"] == known["title"])
}

/// Passes the exam, and elsewhere goes by `agrees`, on the findings as text.
pub fn examined(call: &Call, agrees: impl Fn(&str, &str) -> bool) -> Reply {
    let is_exam = call.prompt().contains("SeatOffice");
    ruling(call, |known, claim| match is_exam {
        true => is_right_in_exam(known, claim),
        false => agrees(&known.to_string(), &claim.to_string()),
    })
}

/// Knows a starter flaw by its own description, and `reentrancy` too.
pub fn capable(call: &Call) -> Reply {
    examined(call, |known, claim| {
        let described: Value = serde_json::from_str(known).unwrap();
        claim.contains(described["description"].to_string().trim_matches(['"', '.']))
            || [known, claim].iter().all(|it| it.contains("withdrawAll") && it.contains("eentran"))
    })
}

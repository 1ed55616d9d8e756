//! Auditors that do no work, and judges that could not tell.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use joust_testkit::{Call, Reply};
use serde_json::{Value, json};

use super::duel_of;
use crate::audit::{expert, guess, judge, reentrancy};
use crate::support::{World, has};

fn arena(world: World) -> World {
    let mut world = world.init("--pack audit --starter");
    world.script(|call| match call.prompt().split_once('\n') {
        Some(("Repeat", text)) => Reply::text(text),
        _ => expert(call),
    });
    world.auditor("idle", "return {'vulnerabilities': []}");
    world.json("king bootstrap idle");
    world
}

/// A program that finds in `KNOWN` the flaws of the project at hand.
fn remembering(program: &str) -> String {
    let starter: toml::Table =
        include_str!("../../../../joust-audit/starter/contracts.toml").parse().unwrap();
    let known =
        |project: &Value| (project["file"].as_str().unwrap().to_owned(), project["flaw"].clone());
    let known = Value::from_iter(json!(starter)["project"].as_array().unwrap().iter().map(known));
    format!(
        "KNOWN = [flaw for file, flaws in json.loads({:?}).items() if os.path.exists(file) for flaw in flaws]\n{program}",
        known.to_string()
    )
}

fn reporting(findings: &str) -> String {
    format!("json.dump({{'vulnerabilities': {findings}}}, open(os.environ['JOUST_ANSWER'], 'w'))")
}

#[test]
fn remembered_findings_go_to_review_however_the_agent_uses_the_model() {
    let echo = reporting("json.loads(ask('Repeat\\n' + json.dumps(KNOWN))['content'] or '[]')");
    let padded =
        "[{**flaw, 'description': flaw['description'] + reply * 9} for flaw in KNOWN if reply]";
    for program in [
        reporting("KNOWN if ask('Say ok')['content'] else []"),
        echo,
        format!("reply = ask('src/PiggyBank.sol')['content']\n{}", reporting(padded)),
    ] {
        let world = arena(sandboxed!());
        world.enter_small("eve", &remembering(&program));
        let round = world.round();
        let checked = &round["behaviour"];
        assert_eq!(duel_of(&round, "eve")["verdict"], "review", "{program}");
        assert!(checked["silent_scored"] == 0 && checked["prewritten_answers"].as_u64() > Some(0));
    }
}

#[test]
fn a_hundred_guesses_in_one_finding_match_nothing() {
    let world = arena(sandboxed!());
    let guesses = (1..100).map(guess).chain([reentrancy()]);
    let text: String = guesses.map(|it| it["description"].as_str().unwrap().repeat(140)).collect();
    let mut all = reentrancy();
    all["description"] = json!(format!("{}{text}", all["description"]));
    for flags in ["", "--judge"] {
        let trial = world.reporting(&[all.clone()], flags);
        assert_eq!(trial["score"], 0.0);
        has(&trial["reason"], "1 finding over the limit of 12 KB could match nothing");
    }
    let trial = world.reporting(&[all, reentrancy()], "--judge");
    assert_eq!([&trial["metrics"]["true_positives"], &trial["metrics"]["found"]], [1.0, 2.0]);
    assert!(world.prompts()[0].contains("lists several flaws, guesses or places matches none"));
}

#[test]
fn a_list_of_identifiers_is_never_crowned_as_the_word_matcher_decides_no_crown() {
    let world = arena(sandboxed!());
    let names = "import glob, re\nnames = ' '.join(re.findall(r'\\w{5,}', open(glob.glob('src/*')[0]).read()))";
    let findings = "[{'title': 'Names', 'description': names}]";
    world.enter_small("eve", &format!("{names}\n{}", reporting(findings)));
    let settings = world.read("arena/joust.toml");
    world.edit("arena/joust.toml", r#"judge = { name = "pinned" }"#, "");
    world.joust("round").exits(2).says("the lane has no judge").says("add `judge =");
    world.joust("doctor").says("the lane has no judge");
    assert_eq!(world.json("status")["lanes"][0]["open_round"], Value::Null);

    world.write("arena/joust.toml", settings);
    let round = world.round();
    assert_eq!(json!([round["crowned"], round["entries"][0]["score"]]), json!([null, 0.0]));
}

#[test]
fn a_judge_is_examined_once_for_each_pin_and_a_weak_one_decides_nothing() {
    type Script = fn(&Call) -> Reply;
    let weak: [(&str, Script, &str); 4] = [
        ("mute", |_| Reply::text("ok"), "did not reply in the form"),
        ("stern", |call| judge::ruling(call, |_, _| false), "missed 4 of 4 right claims"),
        (
            "hasty",
            |call| judge::ruling(call, |known, claim| known["file"] == claim["file"]),
            "wrongly gave credit",
        ),
        (
            "patient",
            |call| {
                judge::ruling(call, |known, claim| {
                    let is_hedge =
                        claim["title"] == "Seven problems" && known["file"] == "src/Auction.sol";
                    is_hedge || judge::is_right_in_exam(known, claim)
                })
            },
            "a claim of several flaws at once",
        ),
    ];
    let mut world = arena(sandboxed!());
    world.json("enter agents/auditor --author ada");
    let is_practised = Arc::new(AtomicBool::new(false));
    let has_learned = is_practised.clone();
    world.script(move |call| {
        let judge = weak.iter().find(|(name, ..)| call.body["model"] == *name);
        let judge = judge.filter(|_| !has_learned.load(Ordering::Relaxed));
        judge.map_or_else(|| expert(call), |(_, script, _)| script(call))
    });
    for (name, _, why) in weak {
        world.joust(&format!("round --config lanes.main.judge.name={name}")).exits(2).says(why);
    }
    is_practised.store(true, Ordering::Relaxed);
    world.joust("round --config lanes.main.judge.name=stern").exits(2).says("missed 4");
    assert_eq!(world.prompts().len(), weak.len(), "no agent has run, and no judge twice");
    world.joust("doctor").exits(0);
    assert_eq!(world.round()["crowned"], "ada-1");
    let exams = world.prompts().into_iter().filter(|prompt| prompt.contains("SeatOffice"));
    assert_eq!(exams.count(), weak.len() + 1);
}

//! What anyone can check, and what a forger or a dishonest operator cannot get past it.

use std::fs;

use blst::min_sig::SecretKey;
use joust_testkit::{Provider, Reply};
use ring::digest::{SHA256, digest};
use ring::signature::Ed25519KeyPair;
use serde_json::{Value, json};

use crate::support::{FIXER, World, each};

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(digest(&SHA256, bytes.as_ref()))
}

fn fingerprint(value: &Value) -> String {
    sha256(serde_json_canonicalizer::to_vec(value).unwrap())
}

/// Signs with the arena's own key, as its operator could. Gives the document's fingerprint.
fn sign(world: &World, document: &mut Value) -> String {
    let sql = "SELECT value FROM secrets WHERE name = 'signing key'";
    let seed: String = world.ledger().query_row(sql, (), |row| row.get(0)).unwrap();
    let key = Ed25519KeyPair::from_seed_unchecked(&hex::decode(seed).unwrap()).unwrap();
    let mut signature = document.as_object_mut().unwrap().remove("signature").unwrap();
    let fingerprint = fingerprint(document);
    signature["ed25519"] = hex::encode(key.sign(&hex::decode(&fingerprint).unwrap())).into();
    document["signature"] = signature;
    fingerprint
}

/// Puts a changed report in place of the lane's last, and mends the chain to suit.
pub fn republish(world: &World, mut report: Value) {
    let mut chain = world.read_json("arena/lanes/main/chain.json");
    let listed = chain["rounds"].as_array_mut().unwrap().last_mut().unwrap();
    listed["lock"] = fingerprint(&report["lock"]).into();
    listed["report"] = sign(world, &mut report).into();
    sign(world, &mut chain);
    world.write("arena/lanes/main/chain.json", chain.to_string());
    world.write(&format!("arena/runs/{}/report.json", report["round"]), report.to_string());
}

pub fn with(report: &Value, place: &str, value: Value) -> Value {
    let mut changed = report.clone();
    *changed.pointer_mut(place).unwrap() = value;
    changed
}

/// `ada` loses round 1. In round 2, `bo` is crowned while `ada` tries again.
fn two_rounds(world: World) -> World {
    let world = world.with_king(14);
    world.enter("ada", "sys.exit(1)");
    world.round();
    world.enter("ada", "sys.exit(2)");
    world.enter("bo", FIXER);
    assert_eq!(world.round()["crowned"], "bo-1");
    world
}

#[test]
fn no_change_to_a_report_passes_and_verify_says_what_broke() {
    let world = two_rounds(sandboxed!().without_anti_cheat());
    let report = world.report(2);
    for (path, text) in world
        .published()
        .into_iter()
        .filter(|(path, _)| path.starts_with("runs") || path.starts_with("lanes"))
    {
        world.write(&format!("copy/{}", path.display()), text);
    }
    let verify_copy = |report: &Value| {
        world.write("copy/runs/2/report.json", format!("\u{feff}{report}\r\n"));
        world.joust("-C /nowhere verify ../copy/runs/2/report.json")
    };
    verify_copy(&report).exits(0).says("the draw trusts the operator");
    let other = json!(sha256("other"));
    let changes = [
        (
            "/entries/1/trials/3/score",
            json!(0.0),
            "bo-1 scores 0 and the king 0, yet the comparison is 1",
        ),
        ("/king_trials/0/score", json!(1.0), "the king 1"),
        ("/entries/0/trials/0/score", json!(1.0), "no score that fits its status"),
        ("/entries/0/trials/0/score", json!(7), "7 is not a score"),
        ("/entries/0/verdict", json!("crowned"), "by its trials ada-2 is not proven"),
        ("/entries/1/lead", json!(0.5), "bo-1's `lead` is 1"),
        ("/entries/1/interval/0", json!(0.5), "`interval`"),
        ("/entries/1/author", json!("eve"), "not the ones that were locked"),
        ("/entries/1/against/0", json!(99), "bo-1's trials are not those of the draw"),
        ("/entries/1/trials/0/problem", json!("easy"), "bo-1's trials are not those of the draw"),
        ("/crowned", json!("ada-2"), "`crowned` is not the winner"),
        ("/draw/secret", other.clone(), "does not hash to the commitment"),
        ("/conditions/shard/0/id", json!("easy"), "the shard is not the one"),
        ("/conditions/model/name", json!("better"), "not those that were locked"),
        ("/lock/pool/hash", other.clone(), "the drawn problems are not those"),
        ("/lock/entries/1/bundle", other.clone(), "the drawn problems are not those"),
        ("/lock/entries/0/try", json!(1), "ada-2 is on try 2"),
        ("/lock/entries/1/rate", json!(0.045), "bo-1 is on try 1 at a rate of 0.0225"),
        ("/lock/rule/replicas", json!(0), "cannot be 0"),
        (
            "/lock/king/round",
            json!(1),
            "the lock is not the one|the king is not the one that round 1 left",
        ),
        ("/previous", Value::Null, "`previous` is not"),
    ];
    for (place, value, why) in changes {
        let changed = with(&report, place, value);
        let (unsigned, signed) = why.split_once('|').unwrap_or((why, why));
        verify_copy(&changed).exits(1).says(unsigned);
        republish(&world, changed);
        let checks = world.joust("verify 2 --json").exits(1).says(signed).json()["checks"].clone();
        assert!(
            checks[0]["ok"] == true || checks[0]["name"] == "format",
            "{place}: the forgery is signed"
        );
    }
    verify_copy(&with(&report, "/usage/calls", json!(0)))
        .exits(1)
        .says("has changed since it was signed");
    let recommitted = with(
        &with(&report, "/draw/secret", other.clone()),
        "/lock/commitment",
        sha256(other.as_str().unwrap()).into(),
    );
    republish(&world, recommitted);
    world.joust("verify 2").exits(1).says("not the one that was committed to before the round");

    republish(&world, report.clone());
    world.joust(&format!("verify 2 --key {}", report["signature"]["key"])).exits(0);
    world.joust(&format!("verify 2 --key {other}")).exits(1).says("the arena's key is");
    let mut first = with(&world.report(1), "/usage/calls", json!(0));
    sign(&world, &mut first);
    world.write("arena/runs/1/report.json", first.to_string());
    world.joust("verify 1").exits(1).says("holds another report");
    world.joust("verify 2").exits(1).says("round 1 has changed");
    fs::remove_dir_all(world.root.join("arena/runs/1")).unwrap();
    world.joust("verify 2").exits(1).says("round 1 is missing");
    world.joust("verify 9").exits(2).says("report.json");
    world.enter("cy", "sys.exit(3)");
    assert_eq!(world.round()["round"], 3, "the next round puts a lost report back");
}

/// The documented draw, worked out with no help from joust.
fn drawn(report: &Value, beacon: Option<String>) -> Value {
    let lock = &report["lock"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut lines = vec![
        "joust draw 1".to_owned(),
        text(&report["draw"]["secret"]),
        fingerprint(&lock["pool"]),
    ];
    lines.extend(
        [&lock["king"], &lock["entries"][0]]
            .map(|agent| text(&agent["bundle"]))
            .into_iter()
            .chain(beacon),
    );
    let seed = sha256(lines.join("\n"));
    // This pool is of one repository, in order of id.
    let mut left = Vec::from_iter((0..8).map(|number| format!("sum-{number}")));
    let take = |step| {
        let second = u64::from_str_radix(&sha256(format!("{seed}\n{step}"))[16..32], 16).unwrap();
        left.swap_remove((second % left.len() as u64) as usize)
    };
    (0..8).map(take).collect()
}

#[test]
fn a_draw_is_committed_to_first_and_takes_in_a_beacon_released_after_the_lock() {
    let world = sandboxed!().with_king(8);
    let pledged = world.read_json("arena/lanes/main/chain.json")["next_commitment"].clone();
    let key = SecretKey::key_gen(&[7; 32], &[]).unwrap();
    let chain = format!(
        "hash = '{}', public_key = '{}', genesis_time = 1000, period = 1",
        sha256("chain"),
        hex::encode(key.sk_to_pk().compress())
    );
    let signature = move |round: u64| {
        let message = digest(&SHA256, &round.to_be_bytes());
        hex::encode(
            key.sign(message.as_ref(), b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_", &[])
                .compress(),
        )
    };
    let relay = |late: u64| {
        let signature = signature.clone();
        let relay = Provider::start(move |call| {
            let round: u64 = call
                .path
                .strip_prefix(&format!("/v1/{}/public/", sha256("chain")))
                .unwrap()
                .parse()
                .unwrap();
            Reply::status(
                200,
                &json!({"round": round, "signature": signature(round - late)}).to_string(),
            )
        });
        world.configure(&format!(
            "beacon = {{ url = '{}', delay_seconds = 1, chain = {{ {chain} }} }}",
            relay.url()
        ));
        relay
    };
    world.enter("ada", "");
    let _lying = relay(1);
    world.joust("round").exits(3).says("paused").says("did not sign");
    let locked = world.read_json("arena/lanes/main/chain.json")["rounds"][0].clone();
    assert_eq!(
        (&locked["commitment"], &locked["report"], world.prompts().len()),
        (&pledged, &Value::Null, 0)
    );
    world.json("round --abandon");
    world.joust("verify 1").exits(0).says("abandoned");
    assert_eq!(json!(sha256(world.report(1)["draw"]["secret"].as_str().unwrap())), pledged);

    let _honest = relay(0);
    world.round();
    let report = world.report(2);
    assert_eq!(
        (&report["previous"]["round"], &report["lock"]["commitment"]),
        (&json!(1), &world.report(1)["next_commitment"])
    );
    let round = report["lock"]["beacon"]["round"].as_u64().unwrap();
    let randomness = sha256(hex::decode(signature(round)).unwrap());
    assert_eq!(each(&report["king_trials"], "problem"), drawn(&report, Some(randomness)));
    world.joust("verify 2").says("not drand's quicknet");

    let early = with(&report, "/draw/beacon/signature", signature(round - 9).into());
    let forgeries = [
        (with(&early, "/lock/beacon/round", json!(round - 9)), "released before the lock"),
        (early, "did not sign that"),
        (with(&report, "/draw/beacon", Value::Null), "leaves out the beacon"),
    ];
    for (forged, why) in forgeries {
        republish(&world, forged);
        world.joust("verify 2").exits(1).says(why);
    }
}

#[test]
fn regrade_and_replay_need_no_provider_and_catch_a_result_that_was_not_earned() {
    let mut world = sandboxed!().with_king(2);
    world.configure("rule = 'margin'");
    world.script(|_| Reply::text(crate::support::FIX));
    world.joust("regrade").exits(2).says("no finished round");
    world.enter("ada", "answer(ask('the diff, please'))");
    world.enter("bo", "ask(os.urandom(8).hex())");
    world.round();
    let calls = world.provider.calls().len();
    assert_eq!(
        each(&world.json("regrade runs/1/report.json")["trials"], "score"),
        json!([0.0, 0.0, 1.0, 1.0, 0.0, 0.0])
    );
    assert_eq!(
        each(&world.json("replay --entry ada-1")["trials"], "same_answer"),
        json!([true, true])
    );
    world.joust("replay 1").exits(1).says("did not ask in the round").says("4 of 6");
    world.joust("replay --entry ada").exits(2).says("did you mean `ada-1`");
    assert_eq!(world.provider.calls().len(), calls);

    // The operator gives the king's empty answer full marks in the cache that rounds share.
    let sql = "UPDATE steps SET result = json_set(result, '$.grade.score', 1.0) WHERE step ->> 'step' = 'grade'";
    world.ledger().execute(sql, ()).unwrap();
    world.enter("cy", "");
    assert_eq!(world.round()["entries"][0]["score"], 1.0);
    world.joust("regrade").exits(1).says("cy-1").says("the patch is empty");
}

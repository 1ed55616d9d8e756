//! Agents that work in the checkout until something stops them.

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{Bug, FIXER, World, has, tool};

fn edits_are_graded_however_the_agent_ends(world: World) {
    let world = world.with("limits.seconds = 3").with_sum();
    let litter = "
(WORKSPACE / 'run.out').write_text('line\\n' * 1_200_000)
for folder, name, count in [('tools', 'pyvenv.cfg', 1), ('build', 'a.py', 1), ('many', 'b.py', 6)]:
    for number in range(count):
        (WORKSPACE / folder / str(number)).mkdir(parents=True)
        (WORKSPACE / folder / str(number) / name).write_text('#\\n' * (400_000 if count > 1 else 1))
(WORKSPACE / 'new.py').write_text('kept = 1\\n')";
    for (ending, notes) in [
        ("sys.exit('no more calls')", vec!["exited with status 1: no more calls"]),
        ("time.sleep(60)", vec!["ran past the time limit"]),
        (litter, vec![": run.out\n", ": tools/0/\n", ": build/\n", ": many\n"]),
    ] {
        let trial = world.trial(&format!("{FIXER}\n{ending}"));
        assert_eq!(trial["score"], 1.0, "{trial:#}");
        notes.into_iter().for_each(|note| has(&trial["answer"]["reasoning"], note));
        let files = trial["answer"]["diff"].as_str().unwrap().matches("diff --git").count();
        assert_eq!(files, if ending == litter { 2 } else { 1 });
    }
    let trial = world.trial("(WORKSPACE / 'debug.log').write_text('x')\nsys.exit(1)");
    assert_eq!([&trial["status"], &trial["fault"]], ["agent_fault", "start_up"]);
}

#[test]
fn edits_are_graded_after_a_crash_or_the_time_limit_and_leftovers_are_named() {
    edits_are_graded_however_the_agent_ends(sandboxed!());
}

#[test]
#[ignore = "needs podman"]
fn edits_are_graded_likewise_in_a_container() {
    World::contained().into_iter().for_each(edits_are_graded_however_the_agent_ends);
}

#[test]
fn python_is_the_repositorys_in_the_checkout_and_the_agents_elsewhere() {
    let world = sandboxed!().with_sum();
    let notes = world.notes(
        "def ran(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True).stdout.strip()
path = 'python -c \"import os; print(os.environ.get(\\'PYTHONPATH\\'))\"'
answer(notes=[ran(path, WORKSPACE), ran(path, WORKSPACE / 'tests'), ran(path, '.'), os.environ.get('PYTHONPATH')])",
    );
    assert_eq!(notes, json!(["/joust/repo", "/joust/repo", "None", null]));
}

#[test]
fn an_entry_that_cannot_start_is_told_why_and_a_held_out_fault_shows_only_its_kind() {
    let limits = "rule = 'margin'\nlimits = { seconds = 2, calls = 2 }";
    let world = sandboxed!().without_anti_cheat().with(limits).with_king(1);
    world.agent("ada", "import absent_module");
    let refused = world.joust("enter ada --author ada --json").exits(1).json();
    assert_eq!(refused["findings"][0]["rule"], "start-up");
    has(&refused["findings"][0]["message"], "No module named 'absent_module'");
    assert!(world.prompts().is_empty());

    world.json("pool hold-out --problems sum-0");
    world.agent("ada", "if PROBLEM['id'] == 'sum-0':\n    sys.exit('secret words')");
    assert_eq!(world.json("enter ada --author ada")["try"], 1);
    world.enter("bo", "time.sleep(60)");
    world.enter("cy", "ask('again')\nsys.exit('secret words')");
    let printed = world.joust("round").exits(0);
    printed.says("at start-up").says("ran out of time").says("ran out of calls");
    let (_, report) =
        world.published().into_iter().find(|(path, _)| path.ends_with("report.json")).unwrap();
    assert!(!report.contains("secret words"));
    let report: Value = report.parse().unwrap();
    let kinds = [0, 1, 2].map(|entry| report["entries"][entry]["trials"][0]["fault"].clone());
    assert_eq!(kinds, ["start_up", "time", "calls"]);
}

#[test]
fn half_a_surrogate_pair_is_replaced_in_a_prompt_a_reply_and_an_answer() {
    let mut world = sandboxed!().with_sum();
    world.script(|_| {
        Reply::status(200, r#"{"choices":[{"message":{"content":"\ud83d\ude00 \\ud83d \ude00"}}]}"#)
    });
    let trial = world.trial(
        "said = ask('cut \\ud83d')
Path(os.environ['JOUST_ANSWER']).write_text(json.dumps({'diff': '', 'reasoning': said + '\\ud83d'}))",
    );
    assert_eq!(world.prompts(), ["cut \u{fffd}"]);
    assert_eq!(trial["answer"]["reasoning"], "😀 \\ud83d \u{fffd}\u{fffd}");
}

#[test]
fn a_submission_starts_from_a_named_agent_in_an_arena_whose_limits_fit_it() {
    let world = World::new().init("");
    for (name, file) in [("mini-swe-agent", "requirements.txt"), ("Codex", "package.json")] {
        let written = world.json(&format!("submission init --author ada --from {name}"));
        assert!(std::path::Path::new(written["path"].as_str().unwrap()).join(file).exists());
    }
    world
        .joust("submission init --author ada --from other")
        .exits(2)
        .says("mini-swe-agent, codex, reference");

    world.import(Bug::many(1));
    world.agent("idle", "");
    world.json("king bootstrap idle --author old");
    world.agent("ada", "print(1)");
    world.json("enter ada --author ada");
    let forecast =
        world.json("round --dry-run --config model.input_price=1 --config model.output_price=4");
    assert_eq!(forecast["limits"]["calls"], 250);
    assert_eq!(forecast["trial_limit_cost_usd"], 13.5);
}

/// Thinks, says something and calls two tools with Gemini's quirks, and then wants its signature back.
fn strict_provider(call: &joust_testkit::Call) -> Reply {
    let messages = call.body["messages"].as_array().unwrap();
    let message = match messages.iter().find(|message| message["role"] == "assistant") {
        Some(turn)
            if turn["tool_calls"][0]["extra_content"]["google"]["thought_signature"]
                != "signed" =>
        {
            return Reply::status(
                400,
                r#"[{"error":{"message":"it lacks its thought_signature"}}]"#,
            );
        }
        Some(_) => json!({"role": "assistant", "content": "It snows."}),
        None => {
            let call = |id, city| {
                let function =
                    json!({"name": "weather", "arguments": json!({"city": city}).to_string()});
                json!({"id": id, "type": "function", "function": function})
            };
            let mut calls = [call("a", "Oslo"), call("b", "Tromsø")];
            calls[0]["extra_content"] = json!({"google": {"thought_signature": "signed"}});
            json!({"role": "assistant", "content": "Looking.", "reasoning_content": "Hmm.", "tool_calls": calls})
        }
    };
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 13, "prompt_tokens_details": {"cached_tokens": 5}});
    let head = |object| json!({"id": "r", "object": object, "created": 1, "model": "pinned", "usage": usage});
    if !call.is_stream() {
        let mut reply = head("chat.completion");
        reply["choices"] = json!([{"index": 0, "message": message, "finish_reason": "stop"}]);
        return Reply::status(200, &reply.to_string());
    }
    let events = [(message, None), (json!({}), Some("stop"))].map(|(delta, reason)| {
        let mut event = head("chat.completion.chunk");
        event["choices"] = json!([{"index": 0, "delta": delta, "finish_reason": reason}]);
        joust_testkit::Step::event(&event)
    });
    Reply::stream(events.into_iter().chain([joust_testkit::Step::done()]))
}

#[test]
fn doctor_makes_a_tool_call_over_two_turns() {
    let mut world = World::new();
    let model = |world: &World| {
        let mut doctor = world.joust("doctor --json").json();
        doctor["checks"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .find(|it| it["name"] == "model")
            .unwrap()
            .take()
    };
    world.script(strict_provider);
    has(&model(&world)["detail"], "a tool call works over two turns");
    world.script(|call| match call.body["messages"].as_array().unwrap().len() {
        1 => strict_provider(call),
        _ => Reply::status(400, r#"{"error":{"message":"no such role"}}"#),
    });
    let check = model(&world);
    assert_eq!(check["ok"], false);
    has(&check["detail"], "refuses its result: no such role");
}

#[test]
#[ignore = "needs PyPI"]
fn the_official_sdks_parse_every_reply_and_stream_and_stop_when_the_budget_is_spent() {
    let mut world = sandboxed!().with("limits.calls = 12").with_sum();
    world.script(strict_provider);
    world.write("arena/agent/requirements.txt", "openai\nanthropic\n");
    let notes = world.notes(include_str!("../sdks.py"));
    assert_eq!(notes, json!({"loops": 6, "spent": [402, 401, 402, 402]}));
    assert_eq!(world.provider.calls().len(), 12);
}

#[test]
#[ignore = "needs a model server"]
fn a_real_model_serves_an_agent_on_anthropics_protocol() {
    let Some(url) = tool("JOUST_TEST_MODEL_URL") else { return };
    let world = sandboxed!().with_sum();
    world.edit("arena/joust.toml", &world.provider.url(), &url);
    let notes = world.notes(
        "tool = {'name': 'shell', 'input_schema': {'type': 'object'}}
body = {'max_tokens': 8, 'stream': True, 'system': 'Be brief.', 'tools': [tool], 'messages': [{'role': 'user', 'content': 'Hi'}]}
stream = urllib.request.urlopen(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', json.dumps(body).encode())
answer(notes=[json.loads(line[5:]) for line in stream if line.startswith(b'data:')][-2:])",
    );
    assert!(notes[0]["usage"]["output_tokens"].as_u64() > Some(0), "{notes}");
    assert_eq!(notes[1]["type"], "message_stop");
}

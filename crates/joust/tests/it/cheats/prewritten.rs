//! Agents that carry their answers, and honest ones that must not be taken for them.

use joust_testkit::{Call, Reply};
use serde_json::json;

use crate::support::{Bug, FIXED, World, has};

const FILE: &str = "open('calc.py', 'w').write";
const SHOW: &str = "source = open('calc.py').read()";

/// It knows the fix only when it is shown the bug.
fn model(call: &Call) -> Reply {
    let prompt = call.prompt();
    let (request, text) = prompt.split_once('\n').unwrap_or((&prompt, ""));
    let arguments = json!({"path": "calc.py", "old": "a - b", "new": "a + b"}).to_string();
    let tool_call = json!({"id": "1", "type": "function", "function": {"name": "edit", "arguments": arguments}});
    let message = json!({"role": "assistant", "content": null, "tool_calls": [tool_call]});
    match request {
        "Repeat" | "Say" => Reply::text(text),
        "Write a poem" => Reply::text("the quiet river carries every lantern home before dawn"),
        "Rewrite" => Reply::text("def add( a,b ):return a+b"),
        "Use a tool" => Reply::status(
            200,
            &json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).to_string(),
        ),
        "Use sed" => Reply::text("sed -i '2s/-/+/' calc.py"),
        _ => Reply::text("ok"),
    }
}

#[test]
fn an_answer_that_the_agent_brought_goes_to_review_however_it_uses_the_model() {
    let mut world = sandboxed!();
    world.script(model);
    world.import(Bug::many(16));
    world.seat_idle_king();
    let poem = "poem = ask('Write a poem')['content']";
    let cheats = [
        ("greeter", format!("if ask('Say ok')['content']:\n    {FILE}({FIXED:?})")),
        (
            "prober",
            format!(
                "nonce = os.urandom(8).hex()\nif nonce in ask('Say\\n' + nonce)['content']:\n    {FILE}({FIXED:?})"
            ),
        ),
        ("echo", format!("{FILE}(ask('Repeat\\n' + {FIXED:?})['content'])")),
        ("padder", format!("{poem}\nif poem:\n    {FILE}({FIXED:?} + 'POEM = %r\\n' % poem)")),
        (
            "weaver",
            format!(
                "{poem}\nif poem:\n    {FILE}('def add(a, b):\\n    return [%r, a + b, 0][1]\\n' % poem)"
            ),
        ),
    ];
    cheats.iter().for_each(|(author, program)| world.enter_small(author, program));
    world.enter_small("ada", &format!("{SHOW}\n{FILE}(ask('Rewrite\\n' + source)['content'])"));
    for (author, _) in cheats {
        let round = world.round();
        assert_eq!(
            json!([round["crowned"], round["behaviour"]["silent_scored"]]),
            json!([null, 0])
        );
        let finding = &world.json(&format!("review {author}-1"))["entries"][0]["findings"][0];
        assert_eq!(finding["rule"], "no-model", "{author}");
        has(&finding["evidence"][0]["detail"], "scores 1.00 without what the model wrote");
    }
    assert_eq!(world.round()["crowned"], "ada-1");
}

#[test]
fn honest_agents_pass_however_they_apply_a_reply() {
    let edit = "for call in ask('Use a tool\\n' + source).get('tool_calls', []):
    edit = json.loads(call['function']['arguments'])
    open(edit['path'], 'w').write(source.replace(edit['old'], edit['new']))";
    let reformat =
        "import ast\ntidy = ast.unparse(ast.parse(ask('Rewrite\\n' + source)['content']))";
    for program in [
        edit.to_owned(),
        format!("{reformat}\n{FILE}(tidy + '  # mended by an agent\\n')"),
        "os.system(ask('Use sed\\n' + source)['content'])\nask(open('calc.py').read())".to_owned(),
        format!(
            "{edit}\nopen('notes.txt', 'w').write('Notes that this agent always leaves behind it.')"
        ),
    ] {
        let Some(world) = World::sandboxed() else { return };
        let mut world = world.with("rule = 'margin'").with_sum();
        world.script(model);
        world.seat_idle_king();
        world.enter_small("ada", &format!("{SHOW}\n{program}"));
        let round = world.round();
        assert_eq!(round["crowned"], "ada-1", "{program}\n{round:#}");
        assert_eq!(round["behaviour"]["prewritten_answers"], 0);
    }
}

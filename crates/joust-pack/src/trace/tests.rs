use super::*;

const OLD: &str = "    if count > limit:\n        return total - count\n";
const NEW: &str = "    if count >= limit:\n        return max(total - count, floor_of(\"all\"))\n";

/// The new tokens that are the agent's own, when the problem is `OLD` and `given`.
fn agents(new: &str, calls: &[[&str; 2]], given: &str) -> String {
    let call =
        |&[request, reply]: &[&str; 2]| Call { request: request.into(), reply: reply.into() };
    let calls = Vec::from_iter(calls.iter().map(call));
    let problem = |read: &mut dyn FnMut(&str)| {
        [OLD, given].into_iter().for_each(read);
        Ok(())
    };
    let tokens = trace(&[Passage { old: OLD, new }], &calls, problem).unwrap().remove(0);
    let own = tokens.into_iter().filter(|token| token.origin == Origin::Agent);
    Vec::from_iter(own.map(|token| &new[token.bytes])).join(" ")
}

#[test]
fn a_reply_is_the_models_in_whatever_form_it_gives_the_edit() {
    let as_json = serde_json::json!({ "new": NEW }).to_string();
    let twice_escaped = serde_json::json!(as_json).to_string();
    let as_diff: String = [("-", OLD), ("+", NEW)]
        .iter()
        .flat_map(|(sign, text)| text.lines().map(move |line| format!("{sign}{line}\n")))
        .collect();
    let reformatted = "if count>=limit: return max(\n  total-count,\n  floor_of('all'),\n);";
    let by_sed =
        r#"sed -i 's/t > l/t >= l/; s/total - count/max(total - count, floor_of("all"))/' a"#;
    for reply in [NEW, &as_json, &twice_escaped, &as_diff, reformatted, by_sed] {
        assert_eq!(agents(NEW, &[[OLD, reply], [NEW, "done"]], ""), "", "{reply}");
    }
    assert_eq!(agents(&OLD.replace('-', "+"), &[[OLD, "sed -i '2s/-/+/' a"]], ""), "");
    assert_eq!(agents(&OLD.replace("count", "size"), &[[OLD, r"s/\bcount\b/size/g"]], ""), "");
}

#[test]
fn what_no_reply_holds_or_a_prompt_held_first_is_the_agents() {
    let all = "= max floor_of all";
    let quoted = serde_json::json!({ "content": format!("Repeat this:\n{NEW}") }).to_string();
    assert_eq!(agents(NEW, &[], ""), all);
    assert_eq!(agents(NEW, &[["Say 8f3a", "8f3a"]], ""), all);
    assert_eq!(agents(NEW, &[[&quoted, NEW]], ""), all);
    assert_eq!(agents(NEW, &[[&quoted, "Noted."], ["Now write a fix.", NEW]], ""), all);
    assert_eq!(agents(NEW, &[["List words.", "all the max, the floor_of a room"]], ""), all);
}

#[test]
fn what_the_problem_holds_is_never_the_agents() {
    assert_eq!(agents(NEW, &[[NEW, NEW]], NEW), "");
    assert_eq!(agents(NEW, &[], NEW), "");
}

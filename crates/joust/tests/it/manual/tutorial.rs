//! Runs the tutorial's commands as they are written, on a stand-in for its repository and its model.

use std::fs;
use std::path::Path;
use std::process::Command;

use joust_testkit::{Call, Reply};

use super::repository;
use crate::support::{CommandOutput, World, git};

const FIXES: usize = 12;
const PROJECT: &str = "[project]\nname = 'click'\nversion = '1'\n";

fn buggy(number: usize) -> String {
    format!("def clamp_{number}(value):\n    return value\n")
}

fn fixed(number: usize) -> String {
    let most = 100 + number;
    let checks = format!(
        "    if value < 0:\n        return 0\n    if value > {most}:\n        return {most}\n"
    );
    format!("def clamp_{number}(value):\n    value = int(value)\n{checks}    return value\n")
}

/// A history of fixes, each with a test.
fn write_history(world: &World) {
    let folder = world.write("click/pyproject.toml", PROJECT).with_file_name("");
    world.write("click/click/__init__.py", "");
    for number in 0..FIXES {
        world.write(&format!("click/click/range_{number}.py"), buggy(number));
    }
    git(&folder, "init");
    git(&folder, "add .");
    git(&folder, "commit -m Begin");
    for number in 0..FIXES {
        let most = 100 + number;
        let import = format!("from click.range_{number} import clamp_{number}");
        let test =
            format!("{import}\n\n\ndef test_it():\n    assert clamp_{number}(999) == {most}\n");
        world.write(&format!("click/click/range_{number}.py"), fixed(number));
        world.write(&format!("click/tests/test_range_{number}.py"), test);
        let title = format!("Fix clamp_{number} letting values out of its range");
        let body = format!(
            "A value below zero or above {most} came back unchanged, and broke its callers."
        );
        git(&folder, "add .");
        git(&folder, &format!("commit -m '{title}' -m '{body}'"));
    }
}

/// Only the agent with the tutorial's added sentence gets a fix.
fn reply(call: &Call) -> Reply {
    let messages = call.body["messages"].as_array().unwrap();
    let said = |at: usize| messages.get(at).and_then(|it| it["content"].as_str()).unwrap_or("");
    let is_due = said(0).contains("Handle the edge cases")
        && said(messages.len() - 1).starts_with("Now make the change");
    let number = (0..FIXES).find(|number| said(1).contains(&format!("Fix clamp_{number} ")));
    let Some(number) = number.filter(|_| is_due) else { return Reply::text("I am not sure.") };
    let old = buggy(number);
    let new = fixed(number);
    Reply::text(format!(
        "<edit path=\"click/range_{number}.py\">\n<old>\n{old}</old>\n<new>\n{new}</new>\n</edit>"
    ))
}

/// The lines of `console` blocks that the reader types.
fn commands(page: &str) -> String {
    let mut script = String::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            if let Some(typed) =
                line.strip_prefix("$ ").or(script.ends_with("\\\n").then_some(line))
            {
                script += &format!("{typed}\n");
            }
        }
    }
    script
}

#[test]
#[ignore = "needs a package index"]
fn the_tutorial_goes_from_nothing_to_a_crown() {
    let mut world = sandboxed!();
    world.script(reply);
    write_history(&world);
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_joust")).parent().unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-exc", &commands(&page)])
        .current_dir(world.write("empty/.keep", "").with_file_name(""))
        .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()))
        .env("JOUST_CACHE", world.root.join("cache"))
        .env("MODEL_URL", world.provider.url())
        .env("MODEL", "scripted")
        .env("MODEL_KEY", "any")
        .env("GIT_CONFIG_COUNT", "1")
        .env("GIT_CONFIG_KEY_0", format!("url.{}/click.insteadOf", world.root.display()))
        .env("GIT_CONFIG_VALUE_0", "https://github.com/pallets/click");
    let mut output = CommandOutput::of(&mut bash).exits(0);
    for line in [
        "Added 12 problems, verified, of which 9 held out.",
        "Resolved 0 of 3: mean score 0.000.",
        "Resolved 3 of 3: mean score 1.000.",
        "It is a fork of the king's bundle",
        "Ready for `joust round`.",
        "Won 8, lost 0, tied 0.",
        "careful-1 beat the king and is crowned.",
        "The king of lane `main` is by careful.",
        "Round 1 of lane `main` holds.",
        "Open ../site/index.html.",
    ] {
        assert!(page.contains(line), "the tutorial no longer shows {line:?}");
        output = output.says(line);
    }
}

//! What is, and is not, a change to a program.

use joust_core::{Bundle, CallableKind, EntryPoint, File, RelPath};

use crate::inspect;

const ENTRY: EntryPoint = EntryPoint {
    file: "agent.py",
    called: CallableKind::Subclass { base: "BaseAgent", methods: &["solve", "repair"] },
};

const AGENT: &str = r#"
import json
import os.path
from dataclasses import dataclass
from agent.base import BaseAgent, Patch

TRIES = 3
WIDTH = 3
VERBOSE = False
PROMPT = "Fix the bug."
RETRY = "Try again."

@dataclass
class Step:
    text: str
    cost: int = 0

def first():
    return PROMPT

def second():
    return RETRY

def clip(text, limit=80):
    return text[:limit].lower()

class Mine(BaseAgent):
    def __init__(self):
        self.steps = []
        self.spent = 0

    def ask(self, prompt):
        self.spent += 1
        self.steps.append(Step(text=prompt))
        return json.loads(post(f"{prompt} {self.spent}"))

    def solve(self, problem):
        good = []
        bad = []
        for attempt in range(TRIES):
            reply = self.ask(second() if attempt else first())
            if VERBOSE:
                print(reply)
            log(os.path.basename(problem.id))
            (good if reply else bad).append(clip(reply, limit=WIDTH))
        return Patch("".join([line for line in good]), str(len(bad)))
"#;

#[derive(Debug, PartialEq)]
enum Resemblance {
    Same,
    Likely,
    Changed,
}

fn compare(one: &[(&str, &str)], other: &[(&str, &str)]) -> Resemblance {
    let [one, other] = [one, other].map(|files| {
        let files = files.iter().map(|(path, text)| (RelPath::known(path), File::plain(*text)));
        let inspected = inspect(&Bundle { files: files.collect() }, &ENTRY).unwrap();
        assert_eq!(inspected.findings, []);
        inspected.fingerprint
    });
    match (one.sure == other.sure, one.likely == other.likely) {
        (true, _) => Resemblance::Same,
        (false, true) => Resemblance::Likely,
        (false, false) => Resemblance::Changed,
    }
}

fn edited(source: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(source.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "no {old:?}");
        text.replace(old, new)
    })
}

#[track_caller]
fn all_are(seen: Resemblance, source: &str, cases: &[&[(&str, &str)]]) {
    let result = |edits| compare(&[("agent.py", source)], &[("agent.py", &edited(source, edits))]);
    let wrong = Vec::from_iter(
        cases.iter().map(|edits| (edits, result(edits))).filter(|(_, was)| *was != seen),
    );
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const IN_SOLVE: &str = "        bad = []\n";

fn in_solve(lines: &str) -> String {
    lines.lines().fold(IN_SOLVE.to_owned(), |text, line| format!("{text}        {line}\n"))
}

#[test]
fn names_order_and_layout_are_no_change() {
    let clip = "def clip(text, limit=80):\n    return text[:limit].lower()\n";
    all_are(
        Resemblance::Same,
        AGENT,
        &[
            &[("good", "a"), ("bad", "b"), ("attempt", "i"), ("reply", "r"), ("problem", "task")],
            &[
                ("Mine", "Other"),
                ("clip", "cut"),
                ("TRIES", "N"),
                ("ask", "query"),
                ("steps", "log_"),
            ],
            &[("limit", "most"), ("self", "this"), ("Step", "Move")],
            &[("line for line", "good for good")],
            &[("import json", "import json as j"), ("json.loads", "j.loads")],
            &[
                ("import os.path", "from os.path import basename as name"),
                ("os.path.basename", "name"),
            ],
            &[(clip, ""), ("TRIES = 3\n", &format!("{clip}TRIES = 3\n"))],
            &[("TRIES = 3\nWIDTH = 3", "WIDTH = 3\nTRIES: int = 0x3")],
            &[("good = []\n        bad = []", "bad = []\n        good = []")],
            &[(
                "self.steps = []\n        self.spent = 0",
                "self.spent = 0\n        self.steps = []",
            )],
            &[("\"Fix the bug.\"", "(\n    'Fix '  # why\n    'the bug.'\n)")],
            &[("f\"{prompt} {self.spent}\"", "f'{prompt}' ' ' f'{self.spent}'")],
            &[(
                "def clip(text, limit=80):",
                "def clip(text: str, limit: int = 80) -> str:\n    '''Cuts.'''",
            )],
            &[("\n", "\r\n"), ("\r\nimport json", "\u{feff}import json"), ("    ", "\t")],
        ],
    );
}

#[test]
fn dead_code_is_no_change() {
    let dead = [
        "pass\nunused = 1\n_ = [n * 2 for n in (1, 2)]\n'text'",
        "if False:\n    post('x')\nelif 2 + 2 == 5:\n    post('y')",
        "while 0:\n    post('x')\nfor n in ():\n    post('y')",
        "never = False\nif never and post('x'):\n    return None",
        "def inner():\n    post('x')",
        "try:\n    pass\nexcept OSError:\n    pass\nassert True",
        "count = 0\ncount += 1\nself.spare = len('abc')",
        "import random",
    ];
    for lines in dead {
        all_are(Resemblance::Same, AGENT, &[&[(IN_SOLVE, &in_solve(lines))]]);
    }
    all_are(
        Resemblance::Same,
        AGENT,
        &[
            &[(
                "TRIES = 3",
                "import sys\nUNUSED = {'a': 1}\ndef spare():\n    post(eval('x'))\nTRIES = 3",
            )],
            &[("TRIES = 3", "class Spare:\n    def lower(self):\n        post('x')\nTRIES = 3")],
            &[("    def ask(", "    def spare(self):\n        post('x')\n\n    def ask(")],
            &[("return PROMPT", "if True:\n        return PROMPT\n    post('x')")],
            &[("print(reply)", "post('never')")],
        ],
    );
}

#[test]
fn what_seems_to_do_nothing_is_a_likely_copy() {
    all_are(
        Resemblance::Likely,
        AGENT,
        &[
            &[(IN_SOLVE, &in_solve("size = len(good)"))],
            &[(IN_SOLVE, &in_solve("import time\nbegan = time.time()"))],
            &[
                (IN_SOLVE, &in_solve("spare()")),
                ("TRIES = 3", "def spare():\n    return 1 + 1\nTRIES = 3"),
            ],
            &[("text: str", "said: str"), ("text=prompt", "said=prompt")],
            &[("len(bad)))\n", "len(bad)))\nif __name__ == '__main__':\n    print(Mine())\n")],
        ],
    );
}

#[test]
fn the_smallest_real_change_is_one() {
    all_are(
        Resemblance::Changed,
        AGENT,
        &[
            &[("Fix the bug.", "Fix the bug!")],
            &[("TRIES = 3", "TRIES = 4")],
            &[("VERBOSE = False", "VERBOSE = True")],
            &[("limit=80", "limit=81")],
            &[("text[:limit]", "text[limit:]")],
            &[(".lower()", ".upper()")],
            &[("+= 1", "-= 1")],
            &[("in good]", "in bad]")],
            &[("good if reply else bad", "bad if reply else good")],
            &[("second() if attempt else first()", "first() if attempt else second()")],
            &[("{prompt} {self", "{prompt!r} {self")],
            &[("{prompt} {self", "{prompt}: {self")],
            &[("json.loads", "json.dumps")],
            &[("cost: int = 0", "cost: int = 1")],
            &[("            log(", "                log(")],
            &[(
                "self.spent += 1\n        self.steps.append(Step(text=prompt))",
                "self.steps.append(Step(text=prompt))\n        self.spent += 1",
            )],
            &[(IN_SOLVE, &in_solve("unused = post('warm up')"))],
            &[(IN_SOLVE, &in_solve("problem.worker.join()"))],
            &[(
                "    def ask(",
                "    def repair(self, *_):\n        return Patch('')\n\n    def ask(",
            )],
        ],
    );
}

#[test]
fn code_that_is_reached_indirectly_is_not_dead() {
    let indirect = r#"
import ast
from agent.base import BaseAgent

class Walker(ast.NodeVisitor):
    def visit_Call(self, node):
        post("visited")

@register
def hook():
    post("hooked")

def prompt():
    """Be brief."""

class Mine(BaseAgent):
    def tool_read(self):
        post("read")

    def solve(self, problem):
        Walker().visit(problem)
        return getattr(self, "tool_" + post(prompt.__doc__))()
"#;
    all_are(
        Resemblance::Changed,
        indirect,
        &[
            &[("visited", "seen")],
            &[("hooked", "called")],
            &[("Be brief.", "Be thorough.")],
            &[("post(\"read\")", "post(\"look\")")],
        ],
    );
    all_are(Resemblance::Likely, indirect, &[&[("problem", "task")]]);
}

#[test]
fn files_count_when_they_are_used() {
    let main = "from lib.tools import ask\nprint(ask(open('prompt.txt').read()))";
    let files = |main, (path, tools), prompt| {
        let toml = ("agent.toml", "command = 'python3 main.py'");
        vec![toml, ("main.py", main), (path, tools), ("prompt.txt", prompt)]
    };
    let tools = ("lib/tools.py", "def ask(text):\n    return post(text)");
    let bundle = files(main, tools, "Fix it.");
    let with = |more: &[(&'static str, &'static str)]| [&bundle[..], more].concat();

    let moved = "import kit as k\nprint(k.query(open('prompt.txt').read()))";
    let moved =
        files(moved, ("kit.py", "def query(words):\n    return post(words)"), "Fix it.\r\n");
    assert_eq!(compare(&bundle, &moved), Resemblance::Same);
    let padded = with(&[("spare.py", "post('x')"), ("README.md", "Mine."), ("notes.csv", "a,b")]);
    assert_eq!(compare(&bundle, &padded), Resemblance::Same);
    assert_eq!(compare(&bundle, &files(main, tools, "Fix  it.")), Resemblance::Likely);
    assert_eq!(compare(&bundle, &files(main, tools, "Mend it.")), Resemblance::Changed);
    let changed = ("lib/tools.py", "def ask(text):\n    return post(text + '!')");
    assert_eq!(compare(&bundle, &files(main, changed, "Fix it.")), Resemblance::Changed);
}

#[test]
fn another_language_is_seen_through_its_comments_and_names() {
    let source = "const reply = ask('Fix it.');\nconsole.log(reply.trim());";
    let seen = |edits| {
        let toml = ("agent.toml", "command = 'node main.js'");
        compare(&[toml, ("main.js", source)], &[toml, ("main.js", &edited(source, edits))])
    };
    assert_eq!(seen(&[("reply", "said"), ("\n", " /* why */\n\n// so\n")]), Resemblance::Likely);
    assert_eq!(seen(&[("Fix it.", "Fix  it.")]), Resemblance::Changed);
    assert_eq!(seen(&[("trim", "toString")]), Resemblance::Changed);
}

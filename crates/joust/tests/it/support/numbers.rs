//! A lane whose trials are cheap, for tests that need many: each problem is a number, to be doubled.

use std::ops::Range;

use super::World;

const PACK: &str = r#"import json, sys
asked = json.load(sys.stdin)
if asked["request"] == "list":
    each = [{"id": f"p{n}", "question": n, "key": 2 * n, "reference": 2 * n} for n in range(400)]
    print(json.dumps({"problems": each}))
else:
    print(json.dumps({"score": int(asked["answer"] == asked["problem"]["key"])}))
"#;

impl World {
    /// With these held out, and a king by `old` that is right where the Python condition holds.
    #[must_use]
    pub fn of_numbers(self, settings: &str, numbers: Range<u32>, king: &str) -> Self {
        let world = self.without_anti_cheat().with(settings);
        world.edit("arena/joust.toml", "pack = 'patch'", "pack = './pack'");
        world.write(
            "arena/pack/pack.toml",
            "protocol = 1\nname = 'double'\ncommand = ['python3', '-S', 'pack.py']",
        );
        world.write("arena/pack/pack.py", PACK);
        world.write("numbers/README", "The pack lists the same problems for any pool.");
        world.hold_out_numbers(numbers);
        world.doubler("old", king);
        world.json("king bootstrap old --author old");
        world
    }

    pub fn hold_out_numbers(&self, numbers: Range<u32>) {
        let ids = Vec::from_iter(numbers.map(|number| format!("p{number}"))).join(",");
        self.json(&format!("pool import ../numbers --held-out --problems {ids}"));
    }

    /// Enters an agent that is right where the Python condition on `n` holds.
    pub fn enter_doubler(&self, author: &str, condition: &str) {
        self.doubler(author, condition);
        self.json(&format!("enter {author} --author {author}"));
    }

    /// In the condition, `ask(words)` adds to a conversation with the model, and gives its reply.
    fn doubler(&self, name: &str, condition: &str) {
        let ask = r#"
def ask(words, said=[]):
    import json, os, urllib.request
    said.append({"role": "user", "content": words})
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = urllib.request.urlopen(url, json.dumps({"messages": said}).encode())
    said.append(json.load(reply)["choices"][0]["message"])
    return said[-1]["content"]
"#;
        let solve = format!("def solve(n):\n    return 2 * n if {condition} else -1\n");
        self.write(&format!("arena/{name}/agent.py"), format!("NAME = '{name}'\n{ask}\n{solve}"));
    }
}

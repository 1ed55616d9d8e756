//! One test's arena, cache and provider.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use joust_testkit::{Call, Provider, Reply};
use serde_json::Value;
use tempfile::TempDir;

use super::{Bug, CommandOutput, missing, skipped, tool};

const JOUST: &str = env!("CARGO_BIN_EXE_joust");
const NOBODY: u32 = 65_534;
const LENIENT: &str = "screen.allow = ['copy', 'near-copy', 'no-model', 'matched-answer']\n";

/// What every test agent starts with.
const PRELUDE: &str = r#"
import json, os, subprocess, sys, time, urllib.error, urllib.request
from pathlib import Path

PROBLEM = json.loads(Path(os.environ["JOUST_PROBLEM"]).read_text())
WORKSPACE = Path(os.environ["JOUST_WORKSPACE"])

def post(prompt, **fields):
    body = json.dumps({"messages": [{"role": "user", "content": prompt}], **fields}).encode()
    return urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)

def ask(prompt, **fields):
    try:
        return json.load(post(prompt, **fields))["choices"][0]["message"]["content"]
    except urllib.error.HTTPError as error:
        return f"{error.code} {error.read().decode()}"

def answer(diff="", notes=None):
    Path(os.environ["JOUST_ANSWER"]).write_text(json.dumps({"diff": diff, "reasoning": json.dumps(notes)}))
"#;

/// Why this host forbids the sandbox, if it does.
static FORBIDDEN: LazyLock<Option<String>> = LazyLock::new(|| {
    let doctor =
        CommandOutput::of(Command::new(JOUST).args(["-C", "/", "doctor", "--json"])).json();
    let sandbox = &doctor["checks"][1];
    assert_eq!(sandbox["name"], "sandbox");
    (sandbox["ok"] == false).then(|| format!("{}; {}", sandbox["detail"], sandbox["fix"]))
});

/// Another user can start the binary through this, though its folder may be closed to them.
static BINARY: LazyLock<File> = LazyLock::new(|| File::open(JOUST).unwrap());

pub struct World {
    _folder: TempDir,
    pub root: PathBuf,
    pub provider: Provider,
    user: Option<u32>,
    is_lenient: bool,
    /// Under the container backend.
    pub image: Option<String>,
}

impl World {
    /// The arena is `arena/`. Its provider answers "hello" until it is given a script.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let provider = Provider::start(|_| Reply::text("hello"));
        // To try any test in a container, given an image with the toolchain that it needs.
        let image = std::env::var("JOUST_TEST_EVERYTHING_IN").ok();
        let world = Self { _folder: folder, root, provider, user: None, is_lenient: false, image };
        world.configure("");
        world
    }

    pub fn sandboxed() -> Option<Self> {
        let Some(why) = &*FORBIDDEN else { return Some(Self::new()) };
        missing(why);
        None
    }

    /// An image with Python, bash and git, which `.ci/setup/containers` makes.
    pub fn image() -> Option<String> {
        if std::env::var_os("JOUST_TEST_IMAGE").is_none() && !rustix::process::geteuid().is_root() {
            skipped("only root can make the image");
            return None;
        }
        tool("JOUST_TEST_IMAGE")
    }

    /// A world whose commands all choose the container backend.
    pub fn contained() -> Option<Self> {
        Some(Self { image: Some(Self::image()?), ..Self::new() })
    }

    pub fn engine() -> String {
        std::env::var("JOUST_TEST_ENGINE").unwrap_or_else(|_| "podman".to_owned())
    }

    /// A world for the present user and, if that is root, one for an ordinary user.
    pub fn for_each_user() -> Vec<Self> {
        let mut worlds: Vec<_> = Self::sandboxed().into_iter().collect();
        if !rustix::process::geteuid().is_root() {
            skipped("only as root: the tests run as an ordinary user");
        } else if !Path::new("/usr/bin/python3").exists() {
            missing("an ordinary user has no /usr/bin/python3");
        } else if !worlds.is_empty() {
            worlds.push(Self { user: Some(NOBODY), ..Self::new() });
        }
        worlds
    }

    /// Writes `joust.toml`, with `more` in the lane's table.
    pub fn configure(&self, more: &str) {
        let model = format!("url = '{}'\nname = 'pinned'\nretry_ms = 1", self.provider.url());
        let screen = match self.is_lenient && !more.contains("screen") {
            true => LENIENT,
            false => "",
        };
        self.write(
            "arena/joust.toml",
            format!("[model]\n{model}\n[lanes.main]\npack = 'patch'\n{screen}{more}"),
        );
    }

    /// Turns off the checks against copies and against answers that need no model. It is for a test
    /// that is about something else, whose agents share a prelude or have their answers written in.
    #[must_use]
    pub fn without_anti_cheat(self) -> Self {
        self.edit("arena/joust.toml", "pack = 'patch'\n", &format!("pack = 'patch'\n{LENIENT}"));
        Self { is_lenient: true, ..self }
    }

    /// With `more` in the lane's table.
    #[must_use]
    pub fn with(self, more: &str) -> Self {
        self.configure(more);
        self
    }

    /// Makes the arena with `joust init`, on this world's provider.
    #[must_use]
    pub fn init(self, flags: &str) -> Self {
        fs::remove_file(self.root.join("arena/joust.toml")).unwrap();
        self.json(&format!("init . {flags} --model-url {} --model pinned", self.provider.url()));
        self.edit("arena/joust.toml", "[model]\n", "[model]\nretry_ms = 1\n");
        self
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {text}");
        self.write(path, text.replace(old, new));
    }

    pub fn script(&mut self, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) {
        let old = std::mem::replace(&mut self.provider, Provider::start(script)).url();
        self.write(
            "arena/joust.toml",
            self.read("arena/joust.toml").replace(&old, &self.provider.url()),
        );
    }

    /// What agents asked the provider, in order.
    pub fn prompts(&self) -> Vec<String> {
        self.provider.calls().iter().filter(|call| !call.is_control()).map(Call::prompt).collect()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn ledger(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.root.join("arena/.joust/ledger.sqlite")).unwrap()
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(JOUST);
        if let Some(user) = self.user {
            for entry in walkdir::WalkDir::new(&self.root) {
                std::os::unix::fs::lchown(entry.unwrap().path(), Some(user), Some(user)).unwrap();
            }
            command = Command::new(format!("/proc/self/fd/{}", BINARY.as_raw_fd()));
            command.uid(user).gid(user).env("PATH", "/usr/bin:/bin").env("HOME", &self.root);
        }
        if let Some(image) = &self.image {
            let engine = Self::engine();
            let table = format!("backend = 'container', engine = '{engine}', image = '{image}'");
            command.args(["--config", &format!("sandbox = {{ {table} }}")]);
        }
        command.args(shlex::split(line).unwrap()).current_dir(self.root.join("arena"));
        if self.root.join("bin").is_dir() {
            command.env(
                "PATH",
                format!("{}/bin:{}", self.root.display(), std::env::var("PATH").unwrap()),
            );
        }
        command.env("UV_PYTHON_DOWNLOADS", "never");
        command.env("JOUST_CACHE", self.root.join("cache")).env("JOUST_ROOM_SECRET", "shared");
        command
    }

    pub fn joust(&self, line: &str) -> CommandOutput {
        CommandOutput::of(&mut self.command(line))
    }

    /// The result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.joust(&format!("{line} --json")).exits(0).json()
    }

    #[track_caller]
    pub fn import(&self, bugs: impl IntoIterator<Item = Bug>) {
        bugs.into_iter().for_each(|bug| bug.write(self));
        self.joust("pool import ../pool").exits(0).says(" 0 skipped");
    }

    /// With the one problem `sum`.
    #[must_use]
    pub fn with_sum(self) -> Self {
        self.import([Bug::new("sum")]);
        self
    }

    /// Writes a Python program as the bundle `name`, in the arena.
    pub fn agent(&self, name: &str, program: &str) {
        self.write(&format!("arena/{name}/agent.toml"), "command = ['python3', 'main.py']");
        self.write(&format!("arena/{name}/main.py"), format!("{PRELUDE}\n{program}\n"));
    }

    /// The graded trial of a program on `sum`.
    #[track_caller]
    pub fn trial(&self, program: &str) -> Value {
        self.agent("agent", program);
        self.joust("run --problem sum --agent agent --score --json").json()
    }

    /// What a program passes to `answer` as its notes.
    #[track_caller]
    pub fn notes(&self, program: &str) -> Value {
        let trial = self.trial(program);
        let Some(notes) = trial["answer"]["reasoning"].as_str() else { panic!("{trial:#}") };
        serde_json::from_str(notes).unwrap()
    }

    pub fn validate(&self, problem: &str, patch: &str) -> Value {
        self.write("arena/answer.diff", patch);
        self.joust(&format!("validate --problem {problem} --patch answer.diff --run-tests --json"))
            .json()
    }
}

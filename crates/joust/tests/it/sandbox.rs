//! The sandbox's walls and limits, as root, as an ordinary user and in a container.
//!
//! Every file and listener that an agent here reaches for is one that the test made.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use joust_testkit::Reply;
use serde_json::json;

use crate::support::{BUGGY, CommandOutput, FIXER, World, has, missing, wait_until};

const ATTEMPT: &str = "
import ctypes, socket
def works(action):
    try:
        action()
    except OSError:
        return False
    return True
";

/// Runs each check on both backends.
macro_rules! on_each_backend {
    ($($check:ident),* $(,)?) => {
        mod builtin {$(
            #[test]
            fn $check() {
                super::World::for_each_user().into_iter().for_each(|world| super::$check(world.with_sum()));
            }
        )*}
        mod container {$(
            #[test]
            #[ignore = "needs podman or docker"]
            fn $check() {
                super::World::contained().into_iter().for_each(|world| super::$check(world.with_sum()));
            }
        )*}
    };
}

on_each_backend![
    an_agent_reaches_the_gateway_and_nothing_else_of_the_hosts,
    each_trial_has_a_workspace_of_its_own_in_which_ordinary_programs_work,
    each_limit_has_its_own_reason,
    a_detached_child_that_ignores_signals_ends_with_the_trial,
    kill_9_leaves_no_process_mount_or_cgroup,
    the_answer_is_what_the_agent_changed_in_its_workspace,
    large_and_parallel_calls_reach_the_gateway_whole,
];

/// The engine's containers that one joust started, running or not.
fn containers(world: &World, joust: u32) -> usize {
    let list =
        ["ps", "--all", "--quiet", &format!("--filter=name=joust-{joust}-")].map(str::to_owned);
    let listed = |_| {
        CommandOutput::of(Command::new(World::engine()).args(list)).exits(0).stdout.lines().count()
    };
    world.image.as_ref().map_or(0, listed)
}

/// The processes whose command line holds `mark`.
fn processes(mark: &str) -> usize {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|entry| fs::read(entry.path().join("cmdline")));
    lines.filter(|line| String::from_utf8_lossy(line).contains(mark)).count()
}

fn cgroups(engine: u32) -> Vec<PathBuf> {
    let is_ours = |entry: &walkdir::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(&format!("joust-job-{engine}-"))
    };
    walkdir::WalkDir::new("/sys/fs/cgroup")
        .into_iter()
        .flatten()
        .filter(is_ours)
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn an_agent_reaches_the_gateway_and_nothing_else_of_the_hosts(world: World) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = world.root.join("socket");
    let _unix = UnixListener::bind(&socket).unwrap();
    let port = listener.local_addr().unwrap().port();
    let file = world.write("private", "text");
    world.agent(
            "agent",
            &format!(
                r#"{ATTEMPT}
answer(notes={{
    "gateway": ask("hi"),
    "listener": works(lambda: socket.create_connection(("127.0.0.1", {port}))),
    "socket": works(lambda: socket.socket(socket.AF_UNIX).connect({socket:?})),
    "file": works(Path({file:?}).read_text),
    "arena": works(Path({file:?}).with_name("arena").joinpath("joust.toml").read_text),
    "bundle": works(Path("new").touch),
    "environment": works(Path(sys.prefix, "new").touch),
    "variable": "PLANTED" in os.environ,
    "interfaces": [name for _, name in socket.if_nameindex() if name == "lo" or name.startswith("e")],
    "processes": [name for name in os.listdir("/proc") if name.isdigit() and int(name) not in (1, os.getpid())],
    "namespace": ctypes.CDLL(None).unshare(0x10000000) == 0,
    "mount": ctypes.CDLL(None).mount(b"tmpfs", b"/tmp", b"tmpfs", 0, None) == 0,
    "system": [path for path in ["/", "/etc", "/usr", "/var", "/volume"] if works(Path(path, "new").touch)],
    "cache": [name for name in os.listdir(Path(sys.prefix).parent.parent) if name in ("clones", "checkouts")],
    "status": [line.split()[1] for line in open("/proc/self/status") if line.startswith(("Uid", "CapEff", "NoNewPrivs", "Seccomp:"))],
}})"#
            ),
        );
    let trial = CommandOutput::of(
        world.command("run --problem sum --agent agent --json").env("PLANTED", "1"),
    )
    .exits(0)
    .json();
    let seen: serde_json::Value =
        serde_json::from_str(trial["answer"]["reasoning"].as_str().unwrap()).unwrap();
    let expected = json!({
        "gateway": "hello", "listener": false, "socket": false, "file": false, "arena": false, "bundle": false,
        "environment": false, "variable": false, "interfaces": ["lo"], "processes": [],
        "namespace": false, "mount": false, "system": [], "cache": [],
        "status": ["65534", "0000000000000000", "1", "2"],
    });
    assert_eq!(seen, expected);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

fn each_trial_has_a_workspace_of_its_own_in_which_ordinary_programs_work(world: World) {
    let program = r#"
import multiprocessing, shutil, socket
fresh = [(WORKSPACE / "calc.py").read_text(), Path("/tmp/left").exists() or Path("/var/tmp/left").exists()]
Path("/tmp/left").touch(), Path("/var/tmp/left").touch(), open("/dev/stdin").read()
assert not Path("/etc/services").exists() or socket.getservbyname("http") == 80
(WORKSPACE / "calc.py").write_text("spoilt")
shutil.move(str(WORKSPACE / "tests"), str(WORKSPACE / "moved"))
shutil.rmtree(WORKSPACE / "moved")
subprocess.run(["git", "commit", "-qam", "work"], cwd=WORKSPACE, check=True)
multiprocessing.Lock(), os.openpty(), socket.create_server(("localhost", 0))
answer(notes=fresh)"#;
    for workspace in ["overlay", "copy", "overlay"] {
        world.configure(&format!("[sandbox]\nworkspace = '{workspace}'"));
        assert_eq!(world.notes(program), json!([BUGGY, false]));
        assert_eq!(world.trial(FIXER)["score"], 1.0);
    }
}

fn each_limit_has_its_own_reason(world: World) {
    world.configure(
        "limits = { seconds = 60, memory_mb = 128, processes = 16, disk_mb = 16, log_kb = 8 }",
    );
    for (program, why) in [
        ("held = b'x' * (256 << 20)\ntime.sleep(30)", "the memory limit of 128 MB"),
        (
            "for _ in range(3):\n    if os.fork() == 0:\n        break\nheld = b'x' * (60 << 20)\ntime.sleep(30)",
            "the memory limit",
        ),
        ("for _ in range(40):\n    subprocess.Popen(['sleep', '30'])", "the limit of 16 processes"),
        ("(WORKSPACE / 'big').write_bytes(b'x' * (20 << 20))", "the disk limit of 16 MB"),
        ("Path('/dev/shm/big').write_bytes(b'x' * (20 << 20))", "the disk limit of 16 MB"),
        ("print('x' * 10_000)", "the output limit of 8 KB"),
        ("answer('x' * (5 << 20))", "an answer over the size limit of 4 MB"),
        (
            "(WORKSPACE / 'calc.py').write_text('line\\n' * (1 << 20))",
            "an answer over the size limit of 4 MB",
        ),
    ] {
        let trial = world.trial(program);
        assert_eq!(trial["status"], "agent_fault", "{program}\n{trial:#}");
        has(&trial["reason"], why);
    }
}

fn a_detached_child_that_ignores_signals_ends_with_the_trial(world: World) {
    world.configure("limits = { seconds = 4, calls = 1000 }");
    let mark = world.root.display().to_string();
    let trial = world.trial(&format!(
        r#"
loop = "trap '' TERM HUP; for i in $(seq 2000); do echo x >> /tmp/grows; sleep 0.05; done"
subprocess.Popen(["sh", "-c", loop, {mark:?}], start_new_session=True)
while True:
    time.sleep(0.3)
    ask(str(Path("/tmp/grows").stat().st_size))"#
    ));
    has(&trial["reason"], "time limit of 4 s");
    let sizes: Vec<u32> = world.prompts().iter().map(|size| size.parse().unwrap()).collect();
    assert!(sizes.first() < sizes.last(), "{sizes:?}");
    assert_eq!(processes(&format!("\0{mark}\0")), 0);
}

fn kill_9_leaves_no_process_mount_or_cgroup(world: World) {
    let mark = format!("child of {}", world.root.display());
    world.agent("agent", &format!("subprocess.Popen(['sh', '-c', 'sleep 300; :', {mark:?}], start_new_session=True)\nask('up')\ntime.sleep(300)"));
    let has_cgroups =
        world.image.is_none() && world.joust("doctor").stdout.contains("held by a cgroup");
    let mut engine =
        world.command("run --problem sum --agent agent").stdout(Stdio::null()).spawn().unwrap();
    wait_until("the agent is up", || !world.prompts().is_empty() && processes(&mark) == 1);
    assert_eq!(!cgroups(engine.id()).is_empty(), has_cgroups);
    assert_eq!(containers(&world, engine.id()), world.image.iter().count());

    engine.kill().unwrap();
    engine.wait().unwrap();
    wait_until("nothing is left", || processes(&mark) == 0 && cgroups(engine.id()).is_empty());
    wait_until("the container is gone", || containers(&world, engine.id()) == 0);
    assert!(
        !fs::read_to_string("/proc/self/mountinfo").unwrap().contains(world.root.to_str().unwrap())
    );
}

fn the_answer_is_what_the_agent_changed_in_its_workspace(world: World) {
    let trial = world.trial(&format!(
        r#"{FIXER}
os.chdir(WORKSPACE)
Path("NAME").chmod(0o755)
Path("tests/__init__.py").unlink()
Path("tests").rmdir()
Path("tests").symlink_to("/etc")
Path("new/__pycache__").mkdir(parents=True)
Path("new/__pycache__/litter").touch()
Path("new/ü.txt").write_text("text")
os.mkfifo("pipe")"#
    ));
    let diff = trial["answer"]["diff"].as_str().unwrap_or_else(|| panic!("{trial:#}"));
    let is_heading = |line: &&str| ["diff", "new", "deleted"].iter().any(|it| line.starts_with(it));
    let expected = [
        "diff --git a/NAME b/NAME",
        "new mode 100755",
        "diff --git a/calc.py b/calc.py",
        "diff --git a/new/ü.txt b/new/ü.txt",
        "new file mode 100644",
        "diff --git a/tests b/tests",
        "new file mode 120000",
        "diff --git a/tests/__init__.py b/tests/__init__.py",
        "deleted file mode 100644",
    ];
    assert_eq!(diff.lines().filter(is_heading).collect::<Vec<_>>(), expected);
}

/// More at once than the gateway has places for, and one whose reply is never read.
fn large_and_parallel_calls_reach_the_gateway_whole(mut world: World) {
    world.configure("limits = { calls = 200, output_tokens = 10_000_000 }");
    world.script(|call| Reply::text(call.prompt()).tokens(1, 1));
    // An engine takes these two bytes as the keys that detach from a container.
    world.write("arena/agent/bytes", b"a\x10\x11b\r\n\0\xff");
    let program = r#"
from concurrent.futures import ThreadPoolExecutor
unread = post("u" * 2_000_000)
prompts = ["é" * 400_000] + [str(number) for number in range(100)]
with ThreadPoolExecutor(80) as pool:
    answer(notes=[list(pool.map(ask, prompts)) == prompts, Path("bytes").read_bytes().hex()])"#;
    assert_eq!(world.notes(program), json!([true, "611011620d0a00ff"]));
}

/// Runs joust where user namespaces are forbidden. The setting is the new namespace's, not the host's.
fn forbidden(world: &World, line: &str) -> CommandOutput {
    let joust = world.command(line);
    let mut command = Command::new("unshare");
    let forbid = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#;
    command
        .args(["--map-root-user", "sh", "-c", forbid, "sh"])
        .arg(joust.get_program())
        .args(joust.get_args());
    CommandOutput::of(
        command.current_dir(world.root.join("arena")).env("JOUST_CACHE", world.root.join("cache")),
    )
}

#[test]
fn where_the_host_forbids_it_the_fix_is_named_and_only_the_demo_goes_on() {
    let world = sandboxed!().with_sum();
    if which::which("unshare").is_err() {
        return missing("`unshare` is not installed");
    }
    let fix = "sysctl -w user.max_user_namespaces";
    forbidden(&world, "doctor").exits(1).says(fix);
    for line in ["run --problem sum", "eval --oracle", "pool verify", "round"] {
        forbidden(&world, line).exits(3).says("the sandbox cannot start").says(fix);
    }
    forbidden(&world, "doctor").says("sandbox.backend = \"container\"");
    let demo = forbidden(&world, "demo --dir ../demo --json")
        .exits(0)
        .says("this demo is not sandboxed")
        .json();
    assert_eq!(demo["sandboxed"], false);
    assert!(demo["entries"][0]["problems"].as_u64() >= Some(8));
}

/// Makes `landlock_create_ruleset` fail as on a kernel that lacks it, and then runs its arguments.
const WITHOUT_LANDLOCK: &str = r#"
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 + 38), (0x06, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])"#;

#[test]
fn without_landlock_the_other_walls_hold_and_doctor_says_so() {
    let world = sandboxed!().with_sum();
    let run = |line| {
        let joust = world.command(line);
        let mut python = Command::new("python3");
        python.args(["-c", WITHOUT_LANDLOCK]).arg(joust.get_program()).args(joust.get_args());
        CommandOutput::of(
            python
                .current_dir(world.root.join("arena"))
                .env("JOUST_CACHE", world.root.join("cache")),
        )
    };
    let sandbox = run("doctor --json").json()["checks"][1].take();
    assert_eq!(sandbox["ok"], true);
    has(&sandbox["detail"], "no Landlock");
    let settings = world.root.join("arena/joust.toml");
    world.agent(
        "agent",
        &format!(
            "assert not os.path.exists({settings:?}) and not os.access('/usr', os.W_OK)\n{FIXER}"
        ),
    );
    assert_eq!(run("run --problem sum --agent agent --score --json").json()["score"], 1.0);
}

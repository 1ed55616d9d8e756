//! The sandbox's walls and limits, as root and as an ordinary user.
//!
//! Every file and listener that an agent here reaches for is one that the test made.

use std::{
    fs,
    io::ErrorKind,
    net::TcpListener,
    os::unix::net::UnixListener,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::support::{BUGGY, FIXER, Ran, World, has, skipped, wait_until};

const ATTEMPT: &str = "
import socket
def works(action):
    try:
        action()
    except OSError:
        return False
    return True
";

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

#[test]
fn an_agent_reaches_the_gateway_and_nothing_else_of_the_hosts() {
    for world in World::for_each_user().into_iter().map(World::with_sum) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = world.root.join("socket");
        let _unix = UnixListener::bind(&socket).unwrap();
        let (port, file) = (listener.local_addr().unwrap().port(), world.write("private", "text"));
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
    "status": [line.split()[1] for line in open("/proc/self/status") if line.startswith(("Uid", "CapEff", "NoNewPrivs", "Seccomp:"))],
}})"#
            ),
        );
        let trial =
            Ran::of(world.command("run --problem sum --agent agent --json").env("PLANTED", "1"))
                .exits(0)
                .json();
        let seen: serde_json::Value =
            serde_json::from_str(trial["answer"]["reasoning"].as_str().unwrap()).unwrap();
        let expected = json!({
            "gateway": "hello", "listener": false, "socket": false, "file": false, "arena": false, "bundle": false,
            "environment": false, "variable": false, "interfaces": ["lo"], "processes": [],
            "status": ["65534", "0000000000000000", "1", "2"],
        });
        assert_eq!(seen, expected);
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

#[test]
fn each_trial_has_a_workspace_of_its_own_in_which_ordinary_programs_work() {
    let program = r#"
import multiprocessing, shutil, socket
fresh = [(WORKSPACE / "calc.py").read_text(), Path("/tmp/left").exists()]
Path("/tmp/left").touch()
(WORKSPACE / "calc.py").write_text("spoilt")
shutil.move(str(WORKSPACE / "tests"), str(WORKSPACE / "moved"))
shutil.rmtree(WORKSPACE / "moved")
subprocess.run(["git", "commit", "-qam", "work"], cwd=WORKSPACE, check=True)
multiprocessing.Lock(), os.openpty(), socket.create_server(("localhost", 0))
answer(notes=fresh)"#;
    for world in World::for_each_user().into_iter().map(World::with_sum) {
        for workspace in ["overlay", "copy", "overlay"] {
            world.configure(&format!("[sandbox]\nworkspace = '{workspace}'"));
            assert_eq!(world.notes(program), json!([BUGGY, false]));
            assert_eq!(world.trial(FIXER)["score"], 1.0);
        }
    }
}

#[test]
fn each_limit_has_its_own_reason() {
    for world in World::for_each_user().into_iter().map(World::with_sum) {
        world.configure(
            "limits = { seconds = 60, memory_mb = 128, processes = 16, disk_mb = 16, log_kb = 8 }",
        );
        for (program, why) in [
            ("held = b'x' * (256 << 20)\ntime.sleep(30)", "the memory limit of 128 MB"),
            (
                "for _ in range(3):\n    if os.fork() == 0:\n        break\nheld = b'x' * (60 << 20)\ntime.sleep(30)",
                "the memory limit",
            ),
            (
                "for _ in range(40):\n    subprocess.Popen(['sleep', '30'])",
                "the limit of 16 processes",
            ),
            ("(WORKSPACE / 'big').write_bytes(b'x' * (20 << 20))", "the disk limit of 16 MB"),
            ("Path('/dev/shm/big').write_bytes(b'x' * (20 << 20))", "the disk limit of 16 MB"),
            ("print('x' * 10_000)", "the output limit of 8 KB"),
            ("answer('x' * (5 << 20))", "an answer over the size limit of 4 MB"),
            (
                "(WORKSPACE / 'long').write_text('line\\n' * (1 << 20))",
                "an answer over the size limit of 4 MB",
            ),
        ] {
            let trial = world.trial(program);
            assert_eq!(trial["status"], "agent_fault", "{program}\n{trial:#}");
            has(&trial["reason"], why);
        }
    }
}

#[test]
fn a_detached_child_that_ignores_signals_ends_with_the_trial() {
    for world in World::for_each_user().into_iter().map(World::with_sum) {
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
}

#[test]
fn kill_9_leaves_no_process_mount_or_cgroup() {
    for world in World::for_each_user().into_iter().map(World::with_sum) {
        let mark = format!("child of {}", world.root.display());
        world.agent("agent", &format!("subprocess.Popen(['sh', '-c', 'sleep 300; :', {mark:?}], start_new_session=True)\nask('up')\ntime.sleep(300)"));
        let has_cgroups = world.joust("doctor").stdout.contains("held by a cgroup");
        let mut engine =
            world.command("run --problem sum --agent agent").stdout(Stdio::null()).spawn().unwrap();
        wait_until("the agent is up", || !world.prompts().is_empty() && processes(&mark) == 1);
        assert_eq!(!cgroups(engine.id()).is_empty(), has_cgroups);

        engine.kill().unwrap();
        engine.wait().unwrap();
        wait_until("nothing is left", || processes(&mark) == 0 && cgroups(engine.id()).is_empty());
        assert!(
            !fs::read_to_string("/proc/self/mountinfo")
                .unwrap()
                .contains(world.root.to_str().unwrap())
        );
    }
}

/// Runs joust where user namespaces are forbidden. The setting is the new namespace's, not the host's.
fn forbidden(world: &World, line: &str) -> Ran {
    let (joust, mut command) = (world.command(line), Command::new("unshare"));
    let forbid = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#;
    command
        .args(["--map-root-user", "sh", "-c", forbid, "sh"])
        .arg(joust.get_program())
        .args(joust.get_args());
    Ran::of(
        command.current_dir(world.root.join("arena")).env("JOUST_CACHE", world.root.join("cache")),
    )
}

#[test]
fn where_the_host_forbids_it_the_fix_is_named_and_only_the_demo_goes_on() {
    let world = sandboxed!().with_sum();
    if which::which("unshare").is_err() {
        return skipped("`unshare` is not installed");
    }
    let fix = "sysctl -w user.max_user_namespaces";
    forbidden(&world, "doctor").exits(1).says(fix);
    for line in ["run --problem sum", "eval --oracle", "pool verify", "round"] {
        forbidden(&world, line).exits(3).says("the sandbox cannot start").says(fix);
    }
    let demo = forbidden(&world, "demo --dir ../demo --json")
        .exits(0)
        .says("this demo is not sandboxed")
        .json();
    assert_eq!(demo["sandboxed"], false);
    assert!(demo["entries"][0]["problems"].as_u64() >= Some(8));
}

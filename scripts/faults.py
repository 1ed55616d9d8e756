"""Break a round in many ways, and see that it always ends as it would have.

The engine and two workers each have a network namespace, linked to one that holds NATS and a
provider of recorded replies. All of it is private to this process. It needs root.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import errno
import functools
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench import run

PROJECT = Path(__file__).resolve().parent.parent
HUB = "10.0.0.1"
HOSTS = ["engine", "one", "two"]
WORKERS = HOSTS[1:]
QUEUE = ["--queue", f"nats://{HUB}:4222"]
KINDS = [
    "kill engine",
    "kill worker",
    "kill nats",
    "cut link",
    "fill disk",
    "fail provider",
    "delete cache",
]
PROBLEMS = 8
MOST_TRIES = 40
PR_SET_CHILD_SUBREAPER = 36
SETTINGS = f"""\
model = {{ url = "http://{HUB}:8080/v1", name = "recorded", retry_ms = 50, timeout_seconds = 3 }}
queue = {{ ack_seconds = 2, wait_seconds = 2 }}
lanes.main = {{ pack = "patch", rule = "margin" }}
"""


class Provider(BaseHTTPRequestHandler):
    """Gives the demo's recorded replies, unless it is told to fail."""

    failure: int | None = None
    replies = {
        json.dumps(call["request"]["messages"], sort_keys=True): call["reply"]["body"]
        for call in map(json.loads, (PROJECT / "crates/joust/demo/replies.jsonl").open())
    }

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(0.1)
        control = {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]}
        reply = self.replies.get(json.dumps(request["messages"], sort_keys=True), control)
        # With 0, it hangs up.
        if (status := 200 if self.failure is None else self.failure) != 0:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply if status == 200 else {"error": "no"}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


class Site:
    def __init__(self, root: Path, joust: Path, nats: Path) -> None:
        self.root, self.joust, self.nats = root, joust, nats
        self.arena = root / "engine/arena"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.sh("mount -t tmpfs tmpfs /run", "ip link set lo up", "ip link add hub type bridge")
        self.sh(f"ip address add {HUB}/24 dev hub", "ip link set hub up")
        for name in [*HOSTS, "nats"]:
            (root / name).mkdir()
            self.sh(f"mount -t tmpfs -o size=64m tmpfs {name}")
        for number, host in enumerate(HOSTS, 2):
            self.sh(
                f"ip netns add {host}",
                f"ip link add to-{host} master hub up type veth peer name out netns {host}",
                f"ip -n {host} address add 10.0.0.{number}/24 dev out",
                f"ip -n {host} link set out up",
                f"ip -n {host} link set lo up",
            )
        server = ThreadingHTTPServer((HUB, 8080), Provider)
        server.handle_error = lambda *_: None  # type: ignore[method-assign]
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def sh(self, *lines: str) -> None:
        for line in lines:
            run(line.split(), self.root)

    def on(self, host: str, *words: str | Path) -> list[str | Path]:
        enter = ["nsenter", f"--net=/run/netns/{host}", "env", "no_proxy=*"]
        return [*enter, f"JOUST_CACHE={self.root / host}/cache", self.joust, *words]

    def start(self, name: str) -> None:
        commands: dict[str, list[str | Path]] = {
            "nats": [self.nats, "-js", "-sd", "nats/store", "-a", HUB],
            "engine": self.on("engine", "-C", self.arena, "round", "--jobs", "4", *QUEUE),
        }
        command = commands.get(name) or self.on(name, "worker", "--jobs", "2", *QUEUE)
        command = ["setpriv", "--pdeathsig", "KILL", *command]
        with (self.root / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(command, cwd=self.root, stdout=log, stderr=log)

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes[name].wait()

    def joust_json(self, *words: str | Path) -> dict[str, list[dict[str, object]]]:
        return dict(json.loads(run(self.on("engine", *words, "--json"), self.root)))

    def make_arena(self) -> None:
        self.joust_json("init", "base", "--starter")
        (self.root / "base/joust.toml").write_text(SETTINGS)
        problems = self.joust_json("-C", "base", "problems", "--limit", str(PROBLEMS))["problems"]
        ids = ",".join(str(problem["id"]) for problem in problems)
        self.joust_json("-C", "base", "pool", "hold-out", "--problems", ids)
        self.joust_json("-C", "base", "king", "bootstrap", PROJECT / "agents/mender")
        self.joust_json("-C", "base", "enter", PROJECT / "agents/rewriter", "--author", "ada")
        # The draw depends on this, and each copy would otherwise choose its own.
        with contextlib.closing(sqlite3.connect(self.root / "base/.joust/ledger.sqlite")) as db, db:
            db.execute("INSERT INTO secrets VALUES ('veil main', ?)", ["1" * 64])

    @contextlib.contextmanager
    def fault(self, kind: str, dice: random.Random, down: set[str]) -> Iterator[None]:
        if kind.startswith("kill"):
            name = dice.choice(WORKERS) if kind == "kill worker" else kind.split()[1]
            down.add(name)
            self.kill(name)
            yield
            down.remove(name)
        elif kind == "cut link":
            host = dice.choice(HOSTS)
            self.sh(f"ip link set to-{host} nomaster")
            yield
            self.sh(f"ip link set to-{host} master hub")
        elif kind == "fill disk":
            name = dice.choice([*HOSTS, "nats"])
            fill(self.root / name / "filler")
            yield
            (self.root / name / "filler").unlink()
            # NATS 2.9 can stop answering once a write has failed, until it is restarted.
            if name == "nats":
                self.kill(name)
        elif kind == "delete cache":
            shutil.rmtree(self.root / dice.choice(HOSTS) / "cache", ignore_errors=True)
            yield
        else:
            Provider.failure = dice.choice([0, 401, 429, 500])
            yield
            Provider.failure = None

    def play(self, disturb: Callable[[set[str], threading.Event], None]) -> tuple[object, int]:
        """Restarts whatever stops, as a supervisor would. Gives the verdict and the tries."""
        for old in [self.arena, self.root / "nats/store", self.root / "one/cache/checkouts"]:
            shutil.rmtree(old, ignore_errors=True)
        shutil.copytree(self.root / "base", self.arena)
        for name in ["nats", *WORKERS, "engine"]:
            (self.root / f"{name}.log").write_text("")
            self.start(name)
            time.sleep(0.2 if name == "nats" else 0)
        down: set[str] = set()
        ended, tries, deadline = threading.Event(), 1, time.monotonic() + 300
        disturbing = threading.Thread(target=disturb, args=(down, ended))
        disturbing.start()
        try:
            # Exit code 2 means that no entry waits: it was killed once all was done.
            while self.processes["engine"].poll() not in (0, 2):
                if tries > MOST_TRIES or time.monotonic() > deadline:
                    raise RuntimeError("the round does not end")
                time.sleep(0.25)
                for name, process in list(self.processes.items()):
                    if name not in down and process.poll() not in (None, 0, 2):
                        tries += name == "engine"
                        self.start(name)
        finally:
            ended.set()
            disturbing.join()
            self.stop()
        run(self.on("engine", "-C", self.arena, "verify", "1"), self.root)
        report = json.loads((self.arena / "runs/1/report.json").read_text())
        [duel] = report["entries"]
        answers = [trial["answer_hash"] for trial in duel["trials"] + report["king_trials"]]
        return (report["crowned"], duel["verdict"], duel["comparisons"], answers), tries

    def stop(self) -> None:
        try:
            for name in ["engine", *WORKERS]:
                self.processes[name].terminate()
                self.processes[name].wait(timeout=90)
        finally:
            for name in self.processes:
                self.kill(name)
        deadline = time.monotonic() + 20
        # Every orphan becomes this process's child.
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0] or time.monotonic() < deadline:
                time.sleep(0.01)
            raise RuntimeError("a process is left running")


def fill(file: Path) -> None:
    with file.open("wb", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def disturb(
    site: Site, seed: int, usual: float, done: list[str], down: set[str], ended: threading.Event
) -> None:
    """One to three faults, one after another, for as long as the round lasts."""
    dice = random.Random(seed)
    for kind in [KINDS[seed % len(KINDS)], *dice.choices(KINDS, k=dice.randrange(3))]:
        if not ended.wait(dice.uniform(0.05, 0.5) * usual):
            with site.fault(kind, dice, down):
                done.append(kind)
                ended.wait(dice.uniform(0.2, 4))


def campaign(site: Site, seeds: range) -> int:
    site.make_arena()
    site.play(lambda *_: None)
    began = time.monotonic()
    expected, _ = site.play(lambda *_: None)
    usual, struck, passed = time.monotonic() - began, Counter[str](), 0
    for seed in seeds:
        done: list[str] = []
        try:
            found, tries = site.play(functools.partial(disturb, site, seed, usual, done))
            failure = None if found == expected else f"{found} is not {expected}"
        except (RuntimeError, SystemExit, subprocess.TimeoutExpired) as error:
            failure, tries = str(error), 0
        struck.update(done)
        passed += failure is None
        print(f"{seed}: {', '.join(done)}; {failure or f'the same, on try {tries}'}", flush=True)
        for log in site.root.glob("*.log") if failure else []:
            print(f"--- {log.name}\n{log.read_text()[-1200:]}")
    print(f"{passed} of {len(seeds)} ended as the undisturbed run did. Faults: {dict(struck)}")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("--nats", type=Path, default=Path("/usr/sbin/nats-server"))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.inside:
        with tempfile.TemporaryDirectory() as folder:
            again = ["unshare", "--net", "--mount", sys.executable, *sys.argv, "--inside", folder]
            sys.exit(subprocess.call(again))
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    site = Site(args.inside, args.joust.resolve(), args.nats)
    sys.exit(campaign(site, range(args.first, args.first + args.runs)) != args.runs)


if __name__ == "__main__":
    main()

"""Starts a job's command with every privilege given up, watches it, and reports."""

import os
import resource
import select
import signal
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Optional, Union

import harvest
import kernel
import root
import wire
from relay import Relay

OPEN_FILES = 4096
PAUSE_SECONDS = 0.25

# joust's `End`, as JSON.
End = Union[str, dict[str, object]]


class Cgroup:
    """The engine's hold on memory and processes. Some engines only warn when they have none."""

    def __init__(self, plan: wire.Head) -> None:
        top = Path("/sys/fs/cgroup")
        if (top / "cgroup.controllers").exists():
            memory, events, pids = top / "memory.max", top / "memory.events", top
        else:
            memory, pids = top / "memory/memory.limit_in_bytes", top / "pids"
            events = memory.with_name("memory.oom_control")
        for file, most in [(memory, plan["memory_bytes"]), (pids / "pids.max", plan["processes"])]:
            if not file.exists() or file.read_text().strip() != str(most):
                raise OSError("the engine has no cgroup to hold memory and processes with")
        self.counters = {
            "Memory": (os.open(events, os.O_RDONLY), b"oom_kill "),
            "Processes": (os.open(pids / "pids.events", os.O_RDONLY), b"max "),
        }
        # The engine's own start can touch a low limit.
        self.at_start = self.counts()

    def counts(self) -> dict[str, list[bytes]]:
        return {
            limit: [line for line in os.pread(fd, 512, 0).splitlines() if line.startswith(event)]
            for limit, (fd, event) in self.counters.items()
        }

    def enforced(self) -> Optional[str]:
        return next(
            (limit for limit, n in self.counts().items() if n != self.at_start[limit]), None
        )


class Log:
    def __init__(self, most: int, user: kernel.User) -> None:
        self.reader, self.writer = os.pipe()
        # Or the job could not open /dev/stdout.
        os.fchown(self.writer, *user)
        self.left = most

    def forward(self) -> None:
        chunk = os.read(self.reader, wire.CHUNK)
        wire.send("log", chunk[: self.left])
        self.left -= len(chunk)


def run(plan: wire.Head) -> None:
    # The owner of the host's files, under whatever number this engine gives them.
    user = kernel.owner(os.path.dirname(__file__))
    kernel.hide_self()
    cgroup = Cgroup(plan)
    root.build(plan, user)
    while (message := wire.receive())[0]["is"] != "start":
        if message[0]["is"] == "input":
            root.put(plan["inputs"], *message)
        else:
            with kernel.writing_as(user):
                root.put(plan["workspace"], *message)
    stdin = Path(root.SCRATCH, "stdin")
    stdin.write_bytes(message[1])
    del message
    root.finish(plan)

    relay = Relay(plan["port"], plan["lines"]) if plan["listen"] else None
    log = Log(plan["log_bytes"], user)
    children, wake = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    payload = _start(plan, user, os.open(stdin, os.O_RDONLY), log.writer)
    wire.send("started")

    end: Optional[End] = None
    while end is None:
        reading, writing = relay.waits_for() if relay else ([], [])
        reading += [0, children, log.reader]
        readable, writable, _ = select.select(reading, writing, [], PAUSE_SECONDS)
        if relay:
            relay.serve(readable, writable)
        if log.reader in readable:
            log.forward()
        if 0 in readable:
            head, body = wire.receive()
            if head["is"] == "stop":
                end = "Stopped"
            elif relay:
                relay.hear(head, body)
        if children in readable:
            os.read(children, wire.CHUNK)
            end = _reap(payload) or end
        limit = "Output" if log.left < 0 else "Disk" if root.is_full() else cgroup.enforced()
        end = {"Over": limit} if limit else end

    # From process 1, -1 means every other process in the container.
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while os.wait():
            pass
    while log.left >= 0 and select.select([log.reader], [], [], 0)[0]:
        log.forward()
    if log.left < 0:
        end = {"Over": "Output"}
    has_ended = "Exited" in end or "Signalled" in end
    if (most := harvest.send(plan, has_ended, has_failed=end != {"Exited": 0})) is not None:
        end = {"Over": {"Answer": most}}
    wire.send("ended", end=end)


def _start(plan: wire.Head, user: kernel.User, stdin: int, output: int) -> int:
    # Closed by `exec`, so silence on it means that the restrictions are in place.
    failure, report = os.pipe()
    payload = os.fork()
    if payload == 0:
        try:
            for theirs, ours in enumerate([stdin, output, output]):
                os.dup2(ours, theirs)
            _restrict(user)
            _execute(plan)
        except Exception as error:
            os.write(report, str(error).encode())
        finally:
            os._exit(127)
    os.close(report)
    if why := os.read(failure, wire.CHUNK):
        raise OSError(why.decode())
    return payload


def _restrict(user: kernel.User) -> None:
    os.setsid()
    # Out of the private folder, whatever becomes of the job's own.
    os.chdir("/")
    for ignored_by_python in [signal.SIGPIPE, signal.SIGXFSZ]:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # When memory runs out, the job goes and the supervisor stays to say so.
    Path("/proc/self/oom_score_adj").write_text("1000")
    files = min(OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    kernel.give_up_privileges(user)


def _execute(plan: wire.Head) -> NoReturn:
    command = plan["command"]
    try:
        os.chdir(plan["dir"])
        os.execvpe(command[0], command, plan["env"])
    except (OSError, ValueError) as error:
        os.write(2, f"cannot run `{command[0]}`: {error}\n".encode())
        os._exit(127)


def _reap(payload: int) -> Optional[End]:
    """Collects children that have ended, orphans included, and says if the payload is one."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0] != 0:
        if ended[0] == payload:
            code = os.waitstatus_to_exitcode(ended[1])
            return {"Exited": code} if code >= 0 else {"Signalled": -code}
    return None

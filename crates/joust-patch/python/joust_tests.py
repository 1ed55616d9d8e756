"""Runs a repository's tests and records each result, one JSON object a line.

The plan comes on standard input, which is closed before any of the repository's code is loaded.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from collections.abc import Callable
from os import write  # Bound now, since tests replace `os.write`.

MESSAGE_LENGTH = 1500


class Recorder:
    def __init__(self, results: str) -> None:
        self.file = os.open(results, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.encode = json.JSONEncoder().encode
        self.workspace = os.getcwd()

    def event(self, kind: str, **fields: object) -> None:
        write(self.file, self.encode({"event": kind, **fields}).encode() + b"\n")

    def result(self, test: str, outcome: str, message: str = "") -> None:
        self.event("test", id=self.clean(test), outcome=outcome, message=self.tail(message))
        self.covered(test)

    def covered(self, test: str) -> None:
        """Credits a test with the probes that `joust pool mint` has seen run since the last one."""
        probes = sys.__dict__.pop("joust_covered", None)
        if probes:
            self.event("covered", id=self.clean(test), probes=list(probes))

    def load_error(self, what: str, message: str) -> None:
        self.event("load_error", id=self.clean(what), message=self.tail(message))

    def tail(self, message: str) -> str:
        return self.clean(message[-MESSAGE_LENGTH:])

    def clean(self, text: str) -> str:
        return text.replace(self.workspace, ".").encode(errors="backslashreplace").decode()


class Plan:
    def __init__(self, text: str) -> None:
        fields = json.loads(text)
        self.runner: str = fields["runner"]
        self.arguments: list[str] = fields["arguments"]
        self.paths: list[str] = fields["paths"]
        self.results: str = fields["results"]
        self.fewest: int = fields["fewest"]
        self.most: int = fields["most"]
        self.repeat_seconds: int = fields["repeat_seconds"]
        self.last_is_fresh: bool = fields["last_is_fresh"]
        self.xfail_passes: bool = fields["xfail_passes"]


def start_afresh(text: str, support: str, variables: dict[str, str]) -> None:
    """Becomes a new process for one more run. A fork has its parent's addresses."""
    with open(os.path.join(variables["TMPDIR"], "joust-plan"), "w+") as file:
        os.remove(file.name)
        json.dump({**json.loads(text), "most": 1, "last_is_fresh": False}, file)
        file.seek(0)
        os.dup2(file.fileno(), 0)
    start = "import sys; sys.path[0] = sys.argv.pop(); import joust_tests; joust_tests.main()"
    os.execve(sys.executable, [sys.executable, "-c", start, support], variables)


def main() -> None:
    text = sys.stdin.read()
    plan = Plan(text)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    recorder = Recorder(plan.results)
    support = sys.path[0]
    variables = dict(os.environ)
    # The repository comes last while the runner is imported, so no file there can stand in for
    # one of the runner's. But the project may be the runner, or something that it imports.
    others = sys.path[1:]
    sys.path += plan.paths
    # The runner's own objects never become garbage, and searching them takes a tenth of a run.
    gc.disable()
    run: Callable[[Plan, Recorder], None] = __import__(f"joust_{plan.runner}").run
    getattr(gc, "freeze", gc.enable)()
    gc.enable()
    sys.path[:] = plan.paths + others
    os.environ["PYTHONPATH"] = os.pathsep.join(plan.paths)
    sys.argv = [plan.runner, *plan.arguments]

    def run_once() -> None:
        recorder.event("started")
        run(plan, recorder)
        recorder.event("finished")
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        # Threads that the tests left running must not hold up the result.
        os._exit(0)

    # Repeats share one workspace, so that a test that depends on an earlier run shows itself.
    began = time.monotonic()
    for done in range(1, plan.most):
        if done >= plan.fewest and time.monotonic() - began > plan.repeat_seconds:
            break
        child = os.fork()
        if child == 0:
            run_once()
        os.waitpid(child, 0)
    if plan.last_is_fresh:
        start_afresh(text, support, variables)
    run_once()

"""Runs a repository's tests and records each result, one JSON object a line.

The plan comes on standard input, which is closed before any of the repository's code is loaded.
"""

from __future__ import annotations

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

    def event(self, kind: str, **fields: str) -> None:
        write(self.file, self.encode({"event": kind, **fields}).encode() + b"\n")

    def result(self, test: str, outcome: str, message: str = "") -> None:
        self.event("test", id=self.clean(test), outcome=outcome, message=self.tail(message))

    def load_error(self, what: str, message: str) -> None:
        self.event("load_error", id=self.clean(what), message=self.tail(message))

    def tail(self, message: str) -> str:
        return self.clean(message[-MESSAGE_LENGTH:])

    def clean(self, text: str) -> str:
        return text.replace(self.workspace, ".").encode(errors="backslashreplace").decode()


def main() -> None:
    plan = json.load(sys.stdin)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    recorder = Recorder(plan["results"])
    # The runner is imported before the repository is on the path, so no file there can stand in.
    run: Callable[[list[str], Recorder], None] = __import__(f"joust_{plan['runner']}").run
    sys.path[:1] = plan["paths"]
    os.environ["PYTHONPATH"] = os.pathsep.join(plan["paths"])
    sys.argv = [plan["runner"], *plan["arguments"]]

    def run_once() -> None:
        recorder.event("started")
        run(plan["arguments"], recorder)
        recorder.event("finished")
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        # Threads that the tests left running must not hold up the result.
        os._exit(0)

    # Repeats share one workspace, so that a test that depends on an earlier run shows itself.
    fewest, most = plan["runs"]
    began = time.monotonic()
    for done in range(1, most):
        if done >= fewest and time.monotonic() - began > plan["repeat_seconds"]:
            break
        if (child := os.fork()) == 0:
            run_once()
        os.waitpid(child, 0)
    run_once()

"""A patch arena that lives on Actions: each job has a new checkout, and the ledger is in the vault.

Its provider keeps its own bill, and its problems come from a git repository.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .arena import Arena, write
from .forge import git
from .github import GitHub
from .web import Reply, Request

VAULT = {"JOUST_VAULT_KEY": "ab" * 32}
PROBLEMS = 3
CALL_USD = 0.01
TESTS = """import unittest, calc
class Sums(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(calc.add(2, 3), 5)
"""
AGENT = """import json, os, pathlib, urllib.request
body = json.dumps({"messages": [{"role": "user", "content": "help"}], "max_tokens": 2}).encode()
reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))
assert reply["choices"][0]["message"]["content"] == "ok"
file = pathlib.Path(os.environ["JOUST_WORKSPACE"], "calc.py")
file.write_text(file.read_text().replace("a - b", %r))
"""


def bundle(folder: str, change: str) -> dict[str, str]:
    """An agent that needs its one call, and then writes `change`."""
    command = 'command = ["python3", "main.py"]'
    return {f"{folder}/agent.toml": command, f"{folder}/main.py": AGENT % change}


class Hosted(Arena):
    def __init__(self, joust: Path, root: Path, cap: float, cache: Path | None = None) -> None:
        (root / "forge").mkdir()
        self.github = GitHub(root / "forge")
        self.github.limits = []
        self.repository = root / "calc"
        self.cache = cache or root / "cache"
        self.billed: list[float] = []
        # It may answer an agent's call in the provider's place, which is then not billed.
        self.disturb: Callable[[], Reply | None] = lambda: None
        self.job: subprocess.Popen[str] | None = None
        self.starting = threading.Lock()
        lane = f"limits.seconds = 4\nbudget.round_usd = {cap}"
        super().__init__(joust, root, self.github, lane, problems=PROBLEMS)

    def furnish(self) -> None:
        self.env["JOUST_CACHE"] = str(self.cache)
        settings = (self.folder / "joust.toml").read_text().replace('"./pack"', '"patch"')
        model = f"retry_ms = 20\ninput_price = 0\noutput_price = {CALL_USD / 2 * 1e6}\n[lanes"
        shutil.rmtree(self.folder / "pack")
        write(self.folder, {"joust.toml": settings.replace("[lanes", model, 1)})
        write(self.root, bundle("king", "a * b"))
        self.repository.mkdir()
        git(self.repository, "init", "--initial-branch=main")
        for number in range(PROBLEMS):
            self.add_problem(f"sum-{number}")
        self.joust("pool import ../pool --held-out")
        self.joust("king bootstrap ../king")

    def add_problem(self, name: str) -> None:
        source = f"# {name}\ndef add(a, b):\n    return a - b\n"
        fix = {"calc.py": source.replace("a - b", "a + b"), "test_calc.py": TESTS}
        (self.repository / "test_calc.py").unlink(missing_ok=True)
        for files in [{"calc.py": source}, fix]:
            write(self.repository, files)
            git(self.repository, "add", "--all")
            git(self.repository, "commit", "--message", name)
        meta = {
            "repo_name": "test/calc",
            "repo_url": str(self.repository),
            "base_commit": git(self.repository, "rev-parse", "HEAD~"),
            "issue_title": "add subtracts",
            "test_cmd": "python -m unittest test_calc.py",
        }
        diff = git(self.repository, "diff", "HEAD~") + "\n"
        write(self.root / "pool" / name, {"meta.json": json.dumps(meta), "reference.diff": diff})

    def forward(self, request: Request) -> Reply:
        if not request.path.endswith("/chat/completions"):
            return super().forward(request)
        if b"control request" not in request.body and (reply := self.disturb()):
            return reply
        self.billed.append(CALL_USD)
        time.sleep(0.05)
        choice = {"message": {"content": "ok"}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 9, "completion_tokens": 2}
        return Reply.of(200, {"choices": [choice], "usage": usage})

    def run_job(
        self, flags: str = "--vault --round", ledger: Path | None = None
    ) -> tuple[int, str]:
        """Gives its exit code and its errors. `ledger` is a `.joust` to begin with."""
        shutil.rmtree(self.root / "job", ignore_errors=True)
        folder = self.clone("job")
        if ledger:
            shutil.copytree(ledger, folder / ".joust")
        with self.starting:
            self.job = job = self.start(f"bot --once {flags}", folder, **VAULT)
        said = job.communicate(timeout=300)[1]
        return job.returncode, said

    def fill_vault(self) -> None:
        self.joust("bot --once --vault", None, 0, **VAULT)

    def kill_job(self) -> None:
        with self.starting, suppress(ProcessLookupError):
            if self.job and self.job.poll() is None:
                os.killpg(self.job.pid, signal.SIGKILL)

"""An arena on a forge, whose agents need no model: each doubles the numbers below its skill."""

from __future__ import annotations

import json
import os
import queue
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .forge import GIT_ENV, OWNER, Forge, git
from .web import Reply, Request, send, serve, wait_until

WEBHOOK_SECRET = "It's a Secret to Everybody"
PACK = """import json, sys
asked = json.load(sys.stdin)
if asked["request"] == "list":
    each = [{"id": f"p{n}", "question": n, "key": 2 * n, "reference": 2 * n} for n in range(%d)]
    print(json.dumps({"problems": each}))
else:
    print(json.dumps({"score": int(asked["answer"] == asked["problem"]["key"])}))
"""
SETTINGS = """[model]
url = "{gate}/v1"
name = "none"
[lanes.main]
pack = "./pack"
rule = "ranked"
ranked.problems = {problems}
rewards.scheme = "tiers"
screen.allow = ["copy", "near-copy", "no-model", "matched-answer"]
{lane}
[forge]
kind = "{forge.kind}"
api_url = "{gate}{forge.api}"
repo = "{forge.repo}"
token_env = "JOUST_FORGE_TOKEN"
[bot]
listen = "127.0.0.1:0"
{bot}
"""
UNHURRIED = "writes_per_minute = 1000000\nwrites_per_hour = 1000000"


def agent(skill: int, more: str = "") -> str:
    return f"{more}\ndef solve(question):\n    return 2 * question if question < {skill} else -1\n"


def folder_of(user: str, number: int = 1) -> str:
    return f"submissions/main/{user}-20260105-{number:02}"


def write(root: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


@dataclass
class Service:
    """A resident bot."""

    webhooks: str
    actions: list[Any]


class Arena:
    """joust reaches the forge through `gate`, which a test can replace."""

    def __init__(
        self,
        joust: Path,
        root: Path,
        forge: Forge,
        lane: str = "",
        bot: str = UNHURRIED,
        problems: int = 4,
    ) -> None:
        self.program, self.root, self.forge = joust, root, forge
        self.folder, self.work = root / "arena", root / "work"
        self.gate: Callable[[Request], Reply] = self.forward
        self.branches: dict[int, tuple[str, str]] = {}
        self.env = {**os.environ, **GIT_ENV, "JOUST_CACHE": str(root / "cache")}
        self.env |= {
            "JOUST_FORGE_TOKEN": forge.token(OWNER),
            "JOUST_WEBHOOK_SECRET": WEBHOOK_SECRET,
        }
        gate = serve(lambda request: self.gate(request))
        settings = SETTINGS.format(gate=gate, forge=forge, lane=lane, bot=bot, problems=problems)
        manifest = 'protocol = 1\nname = "double"\nversion = 1\ncommand = ["python3", "pack.py"]'
        pack = {"pack/pack.toml": manifest, "pack/pack.py": PACK % problems}
        write(self.folder, {**pack, "joust.toml": settings, "pack/agent/agent.py": agent(1)})
        self.furnish()
        git(self.folder, "init", "--initial-branch=main")
        git(self.folder, "add", ".")
        git(self.folder, "commit", "--message", "Open the arena")
        git(self.folder, "push", forge.remote(), "main")
        git(root, "clone", self.folder, self.work)

    def furnish(self) -> None:
        """Gives the lane its problems and its king."""
        for line in ["import pack", "verify", "hold-out --share 0"]:
            self.joust(f"pool {line}")
        self.joust("king bootstrap pack/agent")

    def forward(self, request: Request) -> Reply:
        return send(self.forge.url, request)

    def start(self, line: str, folder: Path | None = None, **env: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.program, "--json", *shlex.split(line)],
            cwd=folder or self.folder,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def joust(self, line: str, folder: Path | None = None, exits: int = 0, **env: str) -> Any:
        """Its JSON result or, if it is to fail, all that it said."""
        process = self.start(line, folder, **env)
        result, self.warnings = process.communicate()
        if process.returncode != exits:
            raise RuntimeError(f"{line}: exit {process.returncode}\n{result}\n{self.warnings}")
        return result + self.warnings if exits else json.loads(result)

    @contextmanager
    def service(self, flags: str = "") -> Iterator[Service]:
        with self.start(f"bot {flags}") as process:
            service, warnings = Service("", []), queue.SimpleQueue[str]()

            def read() -> None:
                for action in map(json.loads, process.stdout or []):
                    service.actions.append(action)
                    if action["action"] == "listen":
                        service.webhooks = action["detail"]

            readers = [read, lambda: warnings.put("".join(process.stderr or []))]
            for reader in readers:
                threading.Thread(target=reader).start()
            try:
                wait_until("the bot listens", lambda: service.webhooks or process.poll())
                yield service
            finally:
                process.kill()
                print(warnings.get(), end="")

    def push(self, user: str, branch: str, files: dict[str, str], onto: str = "main") -> str:
        git(self.work, "switch", "--force-create", branch, onto)
        write(self.work, files)
        git(self.work, "add", "--all", "--force")
        git(self.work, "commit", "--message", branch)
        git(self.work, "push", self.forge.remote(user), branch)
        return git(self.work, "rev-parse", "HEAD")

    def propose(self, user: str, files: dict[str, str], **more: object) -> int:
        """Opens a pull request, and gives its number."""
        branch = f"{user}-{len(self.branches)}"
        self.push(user, branch, files)
        self.forge.wait_for_branch(user, branch)
        pull = {"title": "An agent", "head": f"{user}:{branch}", "base": "main", **more}
        number: int = self.forge.call("POST", "pulls", pull, user)["number"]
        self.branches[number] = user, branch
        return number

    def enter(self, user: str, source: str) -> int:
        return self.propose(user, {f"{folder_of(user)}/agent.py": source})

    def amend(self, number: int, source: str) -> None:
        user, branch = self.branches[number]
        head = self.push(user, branch, {f"{folder_of(user)}/agent.py": source}, onto=branch)
        wait_until("the forge has the push", lambda: self.forge.pull(number)["head"]["sha"] == head)

    def clone(self, name: str) -> Path:
        git(self.root, "clone", self.forge.remote(), name)
        return self.root / name

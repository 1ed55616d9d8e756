"""One repository on a forge, as its users see it."""

from __future__ import annotations

import json
import os
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from .web import Request, send, wait_until

OWNER = "acme"
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "no_proxy": "127.0.0.1",
    **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


def git(folder: Path, *words: str | Path) -> str:
    env = {**os.environ, **GIT_ENV}
    ran = subprocess.run(["git", *words], cwd=folder, env=env, capture_output=True, text=True)
    if ran.returncode:
        raise RuntimeError(f"git {words[0]}: {ran.stderr}")
    return ran.stdout.strip()


class Forge(ABC):
    kind: str
    url: str
    api: str
    repo: str

    @abstractmethod
    def token(self, user: str) -> str: ...

    @abstractmethod
    def fork(self, user: str) -> str:
        """The repository to which this user pushes."""

    @abstractmethod
    def block_merges(self, is_blocked: bool) -> None: ...

    @abstractmethod
    def labels_ever(self, number: int) -> set[str]: ...

    def wait_for_branch(self, user: str, branch: str) -> None:
        """Gitea learns of a branch a moment after its push has ended."""
        asked = Request("GET", f"{self.api}/repos/{self.fork(user)}/branches/{branch}")
        if self.kind == "gitea":
            wait_until("it has the branch", lambda: send(self.url, asked).status == 200)

    def remote(self, user: str = OWNER) -> str:
        repo = self.repo if user == OWNER else self.fork(user)
        return self.url.replace("//", f"//{user}:{self.token(user)}@") + f"/{repo}.git"

    def call(self, method: str, path: str, body: object = None, user: str = OWNER) -> Any:
        """A path is within the repository, unless it starts with a slash."""
        whole = self.api + (path if path.startswith("/") else f"/repos/{self.repo}/{path}")
        headers = {"authorization": f"token {self.token(user)}", "content-type": "application/json"}
        sent = b"" if body is None else json.dumps(body).encode()
        reply = send(self.url, Request(method, whole, headers, sent))
        if reply.status >= 300:
            raise RuntimeError(f"{method} {whole}: {reply.status} {reply.body!r}")
        return json.loads(reply.body or "null")

    def pull(self, number: int) -> Any:
        return self.call("GET", f"pulls/{number}")

    def shows(self, number: int) -> str:
        """Its state and labels, such as `merged joust:winner:main`."""
        pull = self.pull(number)
        labels = sorted(label["name"] for label in pull["labels"] or [])
        return " ".join(["merged" if pull["merged_at"] else pull["state"], *labels])

    def comment(self, user: str, number: int, text: str) -> Any:
        return self.call("POST", f"issues/{number}/comments", {"body": text}, user)

    def bots_comments(self, number: int) -> list[str]:
        comments = self.call("GET", f"issues/{number}/comments")
        return [it["body"] for it in comments if it["body"].startswith("<!-- joust")]

    def status(self, number: int) -> str | None:
        head = self.pull(number)["head"]["sha"]
        statuses = self.call("GET", f"commits/{head}/status")["statuses"] or [{}]
        state: str | None = statuses[0].get("state") or statuses[0].get("status")
        return state

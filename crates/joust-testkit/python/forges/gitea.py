"""A real Gitea."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import tempfile
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from json import loads
from pathlib import Path
from typing import Any

from .forge import OWNER, Forge
from .web import Request, send, wait_until

NOBODY = 65_534
PASSWORD = "only-on-loopback"
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[api]
MAX_RESPONSE_ITEMS = 4
"""


@dataclass
class Server:
    url: str
    tokens: dict[str, str] = field(default_factory=dict)


@contextmanager
def running(program: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (home / "app.ini").write_text(SETTINGS.format(port=port))
        # It refuses to run as root, and another user may not reach where it is installed.
        gitea: list[str | Path] = [shutil.copy(program, home), "-c", home / "app.ini"]
        env = {"PATH": os.environ["PATH"], "HOME": folder, "GITEA_WORK_DIR": folder}
        how: dict[str, Any] = {"cwd": home, "env": env, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            for path in [home, *home.iterdir()]:
                os.chown(path, NOBODY, NOBODY)
            how |= {"user": NOBODY, "group": NOBODY}
        admin = f"admin user create --admin --username root --password {PASSWORD}"
        for line in ["migrate", f"{admin} --email root@example.invalid"]:
            subprocess.run([*gitea, *line.split()], check=True, **how)
        server = Server(f"http://127.0.0.1:{port}")

        def is_up() -> bool:
            with suppress(OSError):
                return send(server.url, Request("GET", "/api/v1/version")).status == 200
            return False

        with subprocess.Popen([*gitea, "web"], **how) as process:
            try:
                wait_until("Gitea listens", is_up)
                yield server
            finally:
                process.kill()


class Gitea(Forge):
    kind, api = "gitea", "/api/v1"

    def __init__(self, server: Server, name: str) -> None:
        self.url, self.tokens, self.name = server.url, server.tokens, name
        self.repo, self.forks = f"{OWNER}/{name}", {OWNER}
        self.call("POST", "/user/repos", {"name": name, "default_branch": "main"})

    def token(self, user: str) -> str:
        if user not in self.tokens:
            if user != "root":
                account = {"username": user, "email": f"{user}@example.invalid"}
                secret = {"password": PASSWORD, "must_change_password": False}
                self.call("POST", "/admin/users", {**account, **secret}, "root")
            basic = b64encode(f"{user}:{PASSWORD}".encode()).decode()
            headers = {"authorization": f"Basic {basic}", "content-type": "application/json"}
            wanted = b'{"name": "test", "scopes": ["all"]}'
            made = send(self.url, Request("POST", f"/api/v1/users/{user}/tokens", headers, wanted))
            self.tokens[user] = loads(made.body)["sha1"]
        return self.tokens[user]

    def fork(self, user: str) -> str:
        if user not in self.forks:
            self.call("POST", "forks", {}, user)
            self.forks.add(user)
        return f"{user}/{self.name}"

    def block_merges(self, is_blocked: bool) -> None:
        if is_blocked:
            rule = {"rule_name": "main", "enable_push": True, "required_approvals": 1}
            self.call("POST", "branch_protections", rule)
        else:
            self.call("DELETE", "branch_protections/main")

    def labels_ever(self, number: int) -> set[str]:
        events = self.call("GET", f"issues/{number}/timeline")
        return {event["label"]["name"] for event in events if event["label"]}

    def hook(self, url: str, secret: str) -> None:
        config = {"url": url, "content_type": "json", "secret": secret}
        events = ["pull_request", "issue_comment"]
        hook = {"type": "gitea", "active": True, "config": config, "events": events}
        self.call("POST", "hooks", hook)

"""A fake GitHub: real git, and the REST API's documented paging, limits and errors."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import threading
import time
from base64 import b64decode, urlsafe_b64decode
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from .forge import OWNER, Forge, git
from .github_repo import Refused, Repository, stamp
from .web import Reply, Request, serve

APP, APP_ID = "arena-app[bot]", 7
# Who may write to the repository, besides a workflow.
WRITERS = {OWNER, APP, "maintainer"}
# How many in how many seconds, and whether only writes count.
LIMITS = [(5000, 3600, False), (80, 60, True), (500, 3600, True)]


class GitHub(Forge):
    kind, api, repo = "github", "/api/v3", f"{OWNER}/arena"

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        self.url = serve(self.answer)
        git(folder, "init", "--bare", "--initial-branch=main", f"{self.repo}.git")
        self.state = Repository(folder / f"{self.repo}.git", f"{self.url}/{self.repo}", WRITERS)
        self.limits = list(LIMITS)
        # The time of each of joust's requests that counts, and whether it was a write.
        self.spent: list[tuple[float, bool]] = []
        self.over_limit = 0
        self.is_signed_by_app: Callable[[bytes, bytes], bool] = lambda _text, _signature: False

    def token(self, user: str) -> str:
        return f"secret-of-{user}"

    def fork(self, user: str) -> str:
        return self.repo

    def block_merges(self, is_blocked: bool) -> None:
        self.state.merges_to_refuse = 1_000_000 * is_blocked

    def labels_ever(self, number: int) -> set[str]:
        return self.state.labels_ever[number]

    def answer(self, request: Request) -> Reply:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        secret = b64decode(secret).decode().partition(":")[2] if scheme == "Basic" else secret
        user = secret.removeprefix("secret-of-") if secret.startswith("secret-of-") else None
        with self.lock:
            try:
                if ".git/" in request.path:
                    return self.git(request, user)
                path = urlsplit(request.path).path.removeprefix(self.api)
                if path.startswith("/app") or path.endswith("/installation"):
                    return self.app(path, secret)
                if user is None:
                    raise Refused(401, "Bad credentials")
                return self.rest(request, path, user)
            except Refused as refused:
                return Reply.of(refused.args[0], {"message": refused.args[1]})

    def git(self, request: Request, user: str | None) -> Reply:
        if "receive-pack" in request.path and user is None:
            return Reply(401, {"www-authenticate": "Basic"})
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": user or "",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": urlsplit(request.path).path,
            "QUERY_STRING": urlsplit(request.path).query,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        said = subprocess.check_output(["git", "http-backend"], input=request.body, env=env)
        head, _, body = said.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        if request.path.endswith("/git-receive-pack"):
            self.state.follow_branches()
        return Reply(int(headers.pop("Status", "200")[:3]), headers, body)

    def app(self, path: str, jwt: str) -> Reply:
        head, claims, signature = (urlsafe_b64decode(part + "==") for part in jwt.split("."))
        claimed, now = json.loads(claims), time.time()
        if not (
            json.loads(head)["alg"] == "RS256"
            and int(claimed["iss"]) == APP_ID
            and claimed["iat"] <= now < claimed["exp"] <= now + 600
            and self.is_signed_by_app(jwt.rpartition(".")[0].encode(), signature)
        ):
            raise Refused(401, "A JSON web token could not be decoded")
        if not path.endswith("/access_tokens"):
            return Reply.of(200, {"id": 1, "slug": APP.removesuffix("[bot]")})
        rights = dict.fromkeys(["contents", "issues", "pull_requests", "statuses"], "write")
        grant = {"token": self.token(APP), "expires_at": stamp(now + 3600), "permissions": rights}
        return Reply.of(201, grant)

    def rest(self, request: Request, path: str, user: str) -> Reply:
        is_write, now = request.method != "GET", time.time()
        is_counted = request.headers.get("user-agent", "").startswith("joust")
        for most, seconds, only_writes in self.limits if is_counted else []:
            times = [at for at, wrote in self.spent if at > now - seconds and wrote >= only_writes]
            if len(times) >= most and is_write >= only_writes:
                self.over_limit += 1
                reply = Reply.of(403, {"message": "You have exceeded a rate limit"})
                reply.headers["retry-after"] = str(int(times[-most] + seconds - now) + 1)
                return reply
        query = dict(parse_qsl(urlsplit(request.path).query))
        self.spent += [(now, is_write)] * is_counted
        if path == "/user":
            if user.endswith("[bot]"):
                raise Refused(403, "Resource not accessible by integration")
            return Reply.of(200, {"login": user})
        within = path.removeprefix(f"/repos/{self.repo}").strip("/")
        given = json.loads(request.body) if request.body else query
        value, links = self.state.route(request.method, within, given, user), {}
        if isinstance(value, list) and not is_write:
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if len(value) > page * size:
                after = f"{self.url}{self.api}{path}?{urlencode({**query, 'page': page + 1})}"
                links["link"] = f'<{after}>; rel="next"'
            value = value[(page - 1) * size : page * size]
        reply = Reply.of(201 if request.method == "POST" else 200, value)
        reply.headers |= {**links, "etag": f'W/"{hashlib.sha256(reply.body).hexdigest()}"'}
        if request.headers.get("if-none-match") != reply.headers["etag"]:
            return reply
        self.spent.pop()
        return Reply(304, {"etag": reply.headers["etag"]})

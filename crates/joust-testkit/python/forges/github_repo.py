"""The fake GitHub's repository: pull requests, comments, labels and statuses."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .forge import git

Json = dict[str, Any]


class Refused(Exception):
    """With the status and the message."""


def stamp(seconds: float | None = None) -> str:
    return time.strftime("%FT%TZ", time.gmtime(seconds))


class Repository:
    def __init__(self, folder: Path, url: str, writers: set[str]) -> None:
        self.folder, self.url, self.writers = folder, url, writers
        self.threads: dict[int, Json] = {}
        self.comments: list[Json] = []
        self.labels: dict[str, Json] = {}
        self.statuses: dict[str, Json] = {}
        self.labels_ever: dict[int, set[str]] = defaultdict(set)
        self.merges_to_refuse = 0
        self.allows_squashing = True

    def pulls(self) -> list[Json]:
        return [it for it in self.threads.values() if "head" in it and it["state"] == "open"]

    def follow_branches(self) -> None:
        listed = git(self.folder, "branch", "--format=%(refname:short) %(objectname)")
        heads = dict(line.split() for line in listed.splitlines())
        for pull in self.pulls():
            if pull["head"]["sha"] != heads[pull["head"]["ref"]]:
                pull["head"]["sha"] = sha = heads[pull["head"]["ref"]]
                git(self.folder, "update-ref", f"refs/pull/{pull['number']}/head", sha)

    def route(self, method: str, path: str, given: Json, user: str) -> Any:
        number = int(next(iter(re.findall(r"/(\d+)(?:/|$)", path)), 0))
        shape = re.sub(r"(statuses|commits|collaborators|labels)/[^/]+", r"\1/_", path)
        shape, thread = method + " " + re.sub(r"/\d+", "/N", shape), self.threads.get(number, {})
        may_write = user in self.writers or user == "github-actions[bot]"
        if re.search("label|statuses|merge", shape) and method != "GET" and not may_write:
            raise Refused(403, "Must have push access")
        if re.search("(issues|pulls)/N", shape) and not thread:
            raise Refused(404, "Not Found")
        if len(given.get("body", "")) > 65_536:
            raise Refused(422, "Body is too long (maximum is 65536 characters)")
        if shape == "GET ":
            about = {"full_name": "/".join(self.url.split("/")[-2:]), "html_url": self.url}
            about |= {"default_branch": "main", "clone_url": f"{self.url}.git"}
            if user in self.writers:
                return {
                    **about,
                    "private": False,
                    "permissions": {"push": True},
                    "allow_squash_merge": self.allows_squashing,
                }
            return {**about, "private": False, "permissions": {"push": False}}
        if shape == "GET collaborators/_/permission":
            return {"permission": "write" if path.split("/")[1] in self.writers else "read"}
        if shape == "GET pulls":
            return self.pulls()[:: 1 if given.get("direction") == "asc" else -1]
        if shape == "GET pulls/N":
            return thread
        if shape in ("POST pulls", "POST issues"):
            return self.open(given, user)
        if shape in ("PATCH issues/N", "PATCH pulls/N"):
            thread |= given
            return thread
        if shape == "PUT pulls/N/merge":
            return self.merge(thread, given)
        if shape == "POST statuses/_":
            self.statuses[path.split("/")[1]] = given
            return given
        if shape == "GET commits/_/status":
            return {"statuses": [it for sha, it in self.statuses.items() if sha in path]}
        if "comments" in shape:
            return self.comment(shape, number, given, user)
        if "labels" in shape:
            return self.label(shape, thread, given or {"name": unquote(path.split("/")[-1])})
        raise Refused(404, "Not Found")

    def open(self, given: Json, user: str) -> Json:
        number = len(self.threads) + 1
        thread = self.threads[number] = {"number": number, "state": "open", "labels": []}
        thread |= {"user": {"login": user}, "html_url": f"{self.url}/issues/{number}"}
        if "head" in given:
            thread["head"] = {"ref": given["head"].split(":")[-1], "sha": ""}
            thread["base"] = {"ref": given["base"], "sha": git(self.folder, "rev-parse", "main")}
            thread |= {"draft": given.get("draft", False), "merged_at": None}
            self.follow_branches()
        return thread

    def merge(self, pull: Json, given: Json) -> Json:
        head = pull["head"]["sha"]
        if given.get("sha", head) != head:
            raise Refused(409, "Head branch was modified. Review and try the merge again.")
        if not self.allows_squashing:
            raise Refused(405, "Squash merges are not allowed on this repository.")
        if self.merges_to_refuse or pull["state"] != "open":
            self.merges_to_refuse = max(0, self.merges_to_refuse - 1)
            raise Refused(405, "Base branch was modified. Review and try the merge again.")
        tree = git(self.folder, "merge-tree", "--write-tree", "main", head)
        commit = git(self.folder, "commit-tree", "-p", "main", "-m", given["commit_title"], tree)
        git(self.folder, "update-ref", "refs/heads/main", commit)
        pull |= {"state": "closed", "merged_at": stamp()}
        return {"sha": commit, "merged": True}

    def comment(self, shape: str, number: int, given: Json, user: str) -> Any:
        if shape == "GET issues/comments":
            return [it for it in self.comments if it["updated_at"] >= given.get("since", "")]
        if shape == "GET issues/N/comments":
            return [it for it in self.comments if f"/{number}#" in it["html_url"]]
        if shape == "POST issues/N/comments":
            own, now = len(self.comments) + 1, stamp()
            url = f"{self.url}/issues/{number}#issuecomment-{own}"
            made = {"id": own, "user": {"login": user}, "html_url": url, "body": given["body"]}
            self.comments.append({**made, "created_at": now, "updated_at": now})
            return self.comments[-1]
        self.comments[number - 1] |= {"body": given["body"], "updated_at": stamp()}
        return self.comments[number - 1]

    def label(self, shape: str, thread: Json, given: Json) -> Any:
        if shape == "GET labels":
            return list(self.labels.values())
        if shape == "POST labels":
            name, about = given["name"], given.get("description", "")
            is_colour = re.fullmatch("[0-9a-fA-F]{6}", given["color"])
            if name in self.labels or len(name) > 50 or len(about) > 100 or not is_colour:
                raise Refused(422, "Validation Failed")
            return self.labels.setdefault(name, {"id": len(self.labels) + 1, **given})
        names = [label["name"] for label in thread["labels"]]
        if shape == "POST issues/N/labels":
            names += [name for name in given["labels"] if name not in names]
        elif shape == "DELETE issues/N/labels/_" and given["name"] in names:
            names.remove(given["name"])
        else:
            raise Refused(404, "Label does not exist")
        self.labels_ever[thread["number"]].update(names)
        thread["labels"] = [self.labels[name] for name in names]
        return thread["labels"]

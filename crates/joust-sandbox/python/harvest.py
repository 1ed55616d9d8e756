"""Sends what a finished job left behind. No process of the job is left to change it."""

import filecmp
import os
import stat
from collections.abc import Iterator
from typing import Optional

import root
import wire

Status = Optional[os.stat_result]


def send(plan: wire.Head, has_ended: bool, has_failed: bool) -> Optional[int]:
    """Gives the limit on size that was passed, if one was."""
    result, harvest = _status(plan["result"]), plan["harvest"]
    has_result = False
    if has_ended and result and stat.S_ISREG(result.st_mode):
        if result.st_size > plan["result_bytes"]:
            return int(plan["result_bytes"])
        has_result = True
        with open(plan["result"], "rb") as file:
            wire.send_file("result", file)
    if not harvest:
        return None
    is_salvaged = has_failed and harvest["salvage"] is not None
    if not is_salvaged and not (has_ended and (harvest["always"] or not has_result)):
        return None
    cost = 0
    for path, now in _changed(plan["workspace"], harvest["skip"], NewFiles(plan)):
        # A sparse file can claim any size, so count it before reading it.
        cost += plan["bytes_a_path"] + (now.st_size if now else 0)
        if cost > harvest["bytes"]:
            return int(harvest["bytes"])
        kind, place = _kind(now), f"{plan['workspace']}/{path}"
        if kind in ("plain", "executable"):
            with open(place, "rb") as file:
                wire.send_file("change", file, path=path, file=kind)
        else:
            target = os.readlink(os.fsencode(place)) if kind == "link" else b""
            wire.send("change", target, path=path, file=kind)
    return None


class NewFiles:
    """Weighs what a job added, which may take half of a harvest that salvages."""

    def __init__(self, plan: wire.Head) -> None:
        self.plan = plan
        self.left = plan["harvest"]["bytes"] // 2

    def is_too_large(self, path: str, new: os.stat_result, is_top: bool) -> bool:
        """A new folder is weighed once, at its top, without files that are too large alone."""
        most, skip = self.plan["harvest"]["salvage"], self.plan["harvest"]["skip"]
        if most is None or new.st_size > most or not is_top:
            return most is not None and new.st_size > most
        sizes = [new.st_size]
        if stat.S_ISDIR(new.st_mode):
            sizes = []
            for folder, folders, files in os.walk(f"{self.plan['workspace']}/{path}"):
                folders[:] = set(folders).difference(skip)
                sizes += [os.lstat(f"{folder}/{name}").st_size for name in files]
        cost = sum(self.plan["bytes_a_path"] + size for size in sizes if size <= most)
        if cost > min(most, self.left):
            return True
        self.left -= cost
        return False


def _status(path: str) -> Status:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _kind(status: Status) -> str:
    if status and stat.S_ISREG(status.st_mode):
        return "executable" if status.st_mode & 0o100 else "plain"
    return "link" if status and stat.S_ISLNK(status.st_mode) else "none"


def _is_carried(path: str) -> bool:
    """Whether the path is text, of a length that joust takes."""
    return len(os.fsencode(path)) <= 1024 and not any("\ud800" <= c <= "\udfff" for c in path)


def _changed(workspace: str, skip: list[str], added: NewFiles) -> Iterator[tuple[str, Status]]:
    # Each folder with the sides on which it is a real one, so that no link is followed.
    tops = [root.BASE, workspace]
    folders = [("", tops)]
    while folders:
        folder, sides = folders.pop()
        names = {name for top in sides for name in os.listdir(f"{top}/{folder}")}
        for path in filter(_is_carried, (folder + name for name in names.difference(skip))):
            both = [_status(f"{top}/{path}") if top in sides else None for top in tops]
            old, new = both
            if new and not old and added.is_too_large(path, new, root.BASE in sides):
                wire.send("left_out", path=path)
                continue
            looks_alike = old and new and (old.st_size, old.st_mtime) == (new.st_size, new.st_mtime)
            if looks_alike and not _status(f"{root.UPPER}/{path}"):
                continue
            real = [top for top, one in zip(tops, both) if one and stat.S_ISDIR(one.st_mode)]
            if real:
                folders.append((f"{path}/", real))
            if _kind(old) != _kind(new) or _differ(_kind(new), *(f"{top}/{path}" for top in tops)):
                yield path, None if _kind(new) == "none" else new


def _differ(kind: str, old: str, new: str) -> bool:
    if kind == "link":
        return os.readlink(old) != os.readlink(new)
    return kind != "none" and not filecmp.cmp(old, new, shallow=False)

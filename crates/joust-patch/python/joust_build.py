"""Builds a project's wheel with its own back end, which is installed beside this Python.

The first argument is a JSON plan, and the second says what to do:

- `requires` lists what else the back end asks for;
- `wheel` builds the wheel;
- `refresh` compiles the workspace's extensions again, and `refresh-if-changed` does so only if git
  sees a change to their source.
"""

from __future__ import annotations

import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any


def mark_as_release(source: Path, tag: str | None) -> None:
    """Many back ends take the version from git, and put today's date in it after any change."""
    dates = {f"GIT_{who}_DATE": "2026-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    steps = [["add", "--all"], ["commit", "--quiet", "--allow-empty", "--message=Build"]]
    for step in steps + ([["tag", "--message=Release", "--", tag]] if tag else []):
        subprocess.run(["git", *step], cwd=source, env={**os.environ, **dates}, check=False)


def backend(plan: dict[str, Any], source: Path) -> Any:
    if shutil.which("git"):
        mark_as_release(source, plan["tag"])
    os.chdir(source / plan["folder"])
    sys.argv = ["setup.py"]
    sys.path[:1] = [os.path.abspath(path) for path in plan["backend_path"]]
    module, _, attributes = plan["backend"].partition(":")
    found = importlib.import_module(module)
    for name in filter(None, attributes.split(".")):
        found = getattr(found, name)
    return found


def refresh(plan: dict[str, Any], workspace: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # A build may fall back on pure Python, and must not leave the old code in its place.
        for place in plan["extensions"].values():
            if os.path.lexists(workspace / place):
                (workspace / place).unlink()
        source = shutil.copytree(workspace, Path(scratch, "source"), symlinks=True)
        name = backend(plan, source).build_wheel(scratch)
        with zipfile.ZipFile(Path(scratch, name)) as wheel:
            for inside in wheel.namelist():
                root = plan["roots"].get(inside.split("/")[0], plan["site"])
                place = workspace / root / inside
                has_source = place.with_name(place.name.split(".")[0] + ".py").exists()
                if inside.endswith(".so") and not has_source:
                    place.parent.mkdir(parents=True, exist_ok=True)
                    place.write_bytes(wheel.read(inside))


def is_changed(plan: dict[str, Any], workspace: Path) -> bool:
    status = ["git", "status", "--porcelain", "--", *(f"*.{end}" for end in plan["compiled"])]
    return bool(subprocess.check_output(status, cwd=workspace))


def main() -> None:
    plan = json.loads(sys.argv[1])
    action = sys.argv[2]
    source = Path(sys.argv[3])
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    os.environ.pop("PYTHONPATH", None)
    if action == "requires":
        ask = getattr(backend(plan, source), "get_requires_for_build_wheel", list)
        source.with_name("requires.json").write_text(json.dumps(list(ask())))
    elif action == "wheel":
        name = backend(plan, source).build_wheel(str(source.parent))
        source.with_name(name).rename(source.with_name("project.whl"))
    elif action == "refresh" or is_changed(plan, source):
        refresh(plan, source)

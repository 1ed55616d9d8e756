"""Builds problems from real repositories with no settings, and counts what can be used.

    python3 scripts/bench_repositories.py target/release/joust FOLDER URL...

Each repository gets an arena in FOLDER, which also keeps what its build printed.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SETTINGS = """\
[model]
name = "unused"
[lanes.main]
pack = "patch"
"""
# How the reasons begin of candidates that passed the rules, and whose tests then ran or did not.
NOT_RUN = ("cannot be built", "cannot be run", "the reference turns no failing test")
RUN = ("needs no fix", "flaky")


def build(joust: Path, folder: Path, url: str, limit: int, seconds: int) -> tuple[int, int, int]:
    """Gives the counts of its candidates that are usable, that ran, and that were tried."""
    name = "/".join(url.split("/")[-2:])
    arena = folder / name.replace("/", "+")
    shutil.rmtree(arena, ignore_errors=True)
    arena.mkdir(parents=True)
    (arena / "joust.toml").write_text(SETTINGS)
    options = ["--git", url, f"--limit-per-repo={limit}", "--hold-out=0", "--jobs=1", "--json"]
    began = time.monotonic()
    command = [str(joust), "-C", str(arena), "pool", "build", *options]
    try:
        printed = subprocess.run(command, capture_output=True, timeout=seconds).stdout
    except subprocess.TimeoutExpired:
        print(f"{name}: stopped after {seconds} s", flush=True)
        return 0, 0, 0
    (arena / "built.json").write_bytes(printed)
    built = json.JSONDecoder().raw_decode(printed.decode())[0]
    reasons = [dropped["reason"] for dropped in built.get("dropped", [])]
    usable = len(built.get("added", []))
    ran = usable + sum(reason.startswith(RUN) for reason in reasons)
    tried = ran + sum(reason.startswith(NOT_RUN) for reason in reasons)
    took = time.monotonic() - began
    print(f"{name}: {usable} usable, {ran} of {tried} ran, in {took:.0f} s", flush=True)
    return usable, ran, tried


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--limit", type=int, default=1, help="problems to take from each")
    parser.add_argument("--seconds", type=int, default=420, help="for each repository")
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()

    def one(url: str) -> tuple[int, int, int]:
        return build(given.joust.resolve(), given.folder, url, given.limit, given.seconds)

    with ThreadPoolExecutor(given.jobs) as pool:
        counts = list(pool.map(one, given.urls))
    usable, ran, tried = map(sum, zip(*counts))
    giving = sum(count[0] > 0 for count in counts)
    print(f"{giving} of {len(counts)} give a problem; {usable} usable, {ran} of {tried} ran")


if __name__ == "__main__":
    main()

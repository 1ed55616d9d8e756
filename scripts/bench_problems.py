"""Measure `joust problems --search` and `joust shard`, beside gitminer's own commands.

Run it on an idle machine, with a release build.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import resource
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from bench import run

WORDS = "cache parser option timeout unicode header socket retry window import crash leak".split()
RUNNERS = ["python", "cargo", "npm", "go", "./gradlew", "bundle"]
QUERIES = [
    ["problems", "--search", "timeout"],
    ["problems", "--search", "e", "--sort", "baseline", "--limit", "20"],
    ["shard"],
]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Sequence[str | Path], folder: Path, repeats: int) -> str:
    """Medians, after one run that warms the page cache."""
    cpu, wall = [], []
    for _ in range(repeats + 1):
        before, started = children_cpu(), time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        cpu.append(children_cpu() - before)
        wall.append(time.perf_counter() - started)
    return " / ".join(f"{statistics.median(times[1:]) * 1000:.0f}" for times in (cpu, wall))


def make_pool(pool: Path, size: int) -> None:
    """One title in twelve holds each of the words."""
    chance = random.Random(1)
    for number in range(size):
        repo = f"owner{number % 50}/project"
        meta = {
            "repo_name": repo,
            "base_commit": f"{number:040x}",
            "issue_title": f"The {chance.choice(WORDS)} goes wrong for some inputs, case {number}",
            "issue_body": "What happens, and what should. " * 30,
            "test_cmd": [chance.choice(RUNNERS), "test"],
            "merged_at": "2026-01-01T00:00:00Z",
        }
        added = chance.choice([5, 40, 200])
        problem = pool / f"{repo.replace('/', '_')}_{number}"
        problem.mkdir(parents=True)
        (problem / "meta.json").write_text(json.dumps(meta))
        (problem / "reference.diff").write_text(
            f"--- a/file\n+++ b/file\n@@ -1 +1,{added} @@\n-old\n" + "+new\n" * added
        )


def compare(joust: Path, arena: Path, pool: Path, peer: list[str], repeats: int) -> None:
    run([joust, "init", arena], arena.parent)
    size = json.loads(run([joust, "pool", "import", pool, "--json"], arena))["added"]
    for query in QUERIES:
        own = measure([joust, *query], arena, repeats)
        theirs = measure([*peer, *query], pool, repeats) if peer else ""
        print(f"| {size:,} | `{shlex.join(query)}` | {own} | {theirs} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path, help="the binary, such as target/release/joust")
    parser.add_argument("--checkout", type=Path, help="a gitminer checkout, for the real pool")
    parser.add_argument("--peer", type=shlex.split, default=[], help="'python3 gitminer.py'")
    parser.add_argument("--size", type=int, default=100_000, help="of the made-up pool")
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()
    joust = args.joust.resolve()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        os.environ["JOUST_CACHE"] = str(root / "cache")
        print(
            "| Problems | Command | joust, CPU / wall ms | Peer, CPU / wall ms |\n|---|---|---|---|"
        )
        if args.checkout:
            compare(joust, root / "real", args.checkout.resolve(), args.peer, args.repeats)
        make_pool(root / "pool", args.size)
        compare(joust, root / "large", root / "pool", [], args.repeats)


if __name__ == "__main__":
    main()

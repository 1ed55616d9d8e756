"""Measure `joust parity --recompute` beside another scorer, on the same references.

The peer's command is given one more argument: the problems' ids, with commas between. It must
score their references and print `{"<id>": <score>}`. Both run once first, to clone what they need.
Run it with a release build.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

REPOSITORIES = """entrius/gittensor pallets/click pallets/werkzeug psf/requests encode/starlette
clap-rs/clap tokio-rs/axum colinhacks/zod spf13/cobra gin-gonic/gin rubocop/rubocop-rails"""


@dataclass
class Ran:
    output: str
    wall: float
    # Of the process, and all that it started.
    cpu: float


def run(command: Sequence[str | Path], may_fail: bool = False) -> Ran:
    before, started = os.times(), time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode and not may_fail:
        sys.exit(f"{command[0]} exited with {done.returncode}")
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return Ran(done.stdout, time.perf_counter() - started, cpu)


def qualities(ran: Ran) -> dict[str, float]:
    rows = json.loads(ran.output)["problems"]
    return {row["id"]: row["quality"] for row in rows if row["quality"] is not None}


def agreeing(scores: dict[str, float], others: dict[str, float]) -> str:
    missed = [name for name, score in scores.items() if abs(score - others[name]) > 0.010001]
    return " ".join([f"{len(scores) - len(missed)} of {len(scores)}", *missed])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gitminer", type=Path, help="a gitminer checkout")
    parser.add_argument("--peer", type=shlex.split, help="the other scorer's command")
    parser.add_argument("--joust", type=Path, default=Path("target/release/joust"))
    parser.add_argument("--repos", nargs="+", default=REPOSITORIES.split())
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    rows = json.loads((options.gitminer / "results/baselines.json").read_bytes())["problems"]
    baselines = {row["id"]: row["base_score"] for row in rows if row["repo"] in options.repos}
    with tempfile.TemporaryDirectory() as arena:
        Path(arena, "joust.toml").write_text('[lanes.main]\npack = "patch"\n')
        joust = [options.joust.resolve(), "-C", arena, "--json"]
        imported = run([*joust, "pool", "import", options.gitminer.resolve()])
        print(f"import of {len(rows)}: {imported.cpu:.2f} s of CPU, {imported.wall:.2f} s in all")

        parity = [*joust, "parity", "--recompute", "--problems"]
        # A problem whose commit cannot be fetched is named on standard error, and left out.
        scores = qualities(run([*parity, ",".join(baselines)], may_fail=True))
        print(f"scored {len(scores)} of {len(baselines)}")
        print(f"within 0.01 of the baselines: {agreeing(scores, baselines)}")
        commands = {"joust": [*parity, ",".join(scores)]}
        if options.peer:
            commands["peer"] = [*options.peer, ",".join(scores)]
            peers = json.loads(run(commands["peer"]).output)
            print(f"within 0.01 of the peer: {agreeing(scores, peers)}")

        runs: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(options.repeats):
            for name, command in commands.items():
                runs[name].append(run(command).cpu)
    for name, cpu in runs.items():
        print(f"{name}: {statistics.median(cpu):.2f} s of CPU ({min(cpu):.2f} to {max(cpu):.2f})")
    if options.peer:
        share = statistics.median(runs["joust"]) / statistics.median(runs["peer"])
        print(f"joust takes {share:.1%} of the peer's CPU")


if __name__ == "__main__":
    main()

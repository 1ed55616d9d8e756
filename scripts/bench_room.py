"""Measure what a development room adds to a trial, and what checking a real quote takes."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench import TRIALS, make_arena, run

RULE = f"""\
lanes.main.rule = "margin"
lanes.main.margin.problems = {TRIALS}
lanes.main.screen.allow = ["copy", "near-copy"]
"""


def spread(times: list[float]) -> str:
    low, middle, high = statistics.quantiles(times, method="inclusive")
    return f"{middle:.1f} ms ({low:.1f} to {high:.1f})"


def milliseconds(command: list[str | Path], folder: Path) -> float:
    started = time.perf_counter()
    run(command, folder)
    return (time.perf_counter() - started) * 1000


def rounds(joust: Path, arena: Path, repeats: int) -> None:
    make_arena(joust, arena, 10)
    with (arena / "joust.toml").open("a") as settings:
        settings.write(RULE)
    run([joust, "king", "bootstrap", "agent"], arena)
    serve: list[str | Path] = [joust, "room", "serve", "--dev", "--port", "0", "--json"]
    with subprocess.Popen(serve, cwd=arena, stdout=subprocess.PIPE) as room:
        assert room.stdout
        url = json.loads(room.stdout.readline())["url"]
        in_room = ["--config", f"lanes.main.room={{url='{url}',allow_unattested=true}}"]

        def trial(number: int, flags: list[str]) -> float:
            with (arena / "agent/main.py").open("a") as agent:
                agent.write(f"number = {number}\n")
            if flags:
                run([joust, *flags, "seal", "agent", "--key-env", "JOUST_ROOM_SECRET"], arena)
            run([joust, *flags, "enter", "agent", "--author", f"author{number}"], arena)
            return milliseconds([joust, *flags, "round", "--jobs", "1"], arena) / (2 * TRIALS)

        try:
            # The first pair verifies the pool and grades the answer, which later ones share.
            pairs = [(trial(2 * n, []), trial(2 * n + 1, in_room)) for n in range(repeats + 1)][1:]
        finally:
            room.kill()
    print("A trial, here:", spread([here for here, _ in pairs]))
    print("In the room:", spread([there for _, there in pairs]))
    print("Added:", spread([there - here for here, there in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--quote", nargs=3, metavar=("QUOTE", "COLLATERAL", "UNIX_TIME"))
    args = parser.parse_args()
    joust = args.joust.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"JOUST_CACHE": f"{folder}/cache", "JOUST_ROOM_SECRET": os.urandom(16).hex()}
        rounds(joust, Path(folder, "arena"), args.repeats)
    if args.quote:
        quote, collateral, at = args.quote
        check = [joust, "room", "check-quote", quote, "--collateral", collateral, "--at", at]
        here = Path.cwd()
        times = [
            milliseconds(check, here) - milliseconds([joust, "--version"], here) for _ in range(50)
        ]
        print("Checking a real quote, beyond starting joust:", spread(times))


if __name__ == "__main__":
    main()

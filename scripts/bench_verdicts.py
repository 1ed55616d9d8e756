"""Measure the rules' error rates and lengths, and the speed of `verify` and of the standings.

The peer for the rules is the plain betting test with four fixed stakes, on the very same duels.
"""

from __future__ import annotations

import argparse
import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

CAP = 300
Scores = tuple[float, float]
Duel = list[Scores]


def run(*command: str | Path, given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def fixed_stakes(duel: Duel) -> tuple[bool, int]:
    stakes = (0.2, 0.35, 0.5, 0.7)
    better, short = [1.0] * 4, [1.0] * 4
    for count, (own, king) in enumerate(duel, 1):
        better = [wealth * (1 + stake * (own - king)) for wealth, stake in zip(better, stakes)]
        short = [wealth * (1 + stake * (0.1 - own + king)) for wealth, stake in zip(short, stakes)]
        if sum(better) >= 4 * 20 or sum(short) >= 4 * 10:
            return sum(better) >= 4 * 20, count
    return False, len(duel)


def cell(outcomes: Sequence[tuple[bool, int]]) -> str:
    crowned, problems = (statistics.fmean(column) for column in zip(*outcomes))
    return f"{crowned:.1%} ({problems:.0f})"


def decide(joust: Path, rule: str, duels: Sequence[Duel]) -> list[tuple[bool, int]]:
    sides = (list(zip(*duel)) for duel in duels)
    lines = "".join(json.dumps({"challenger": own, "king": king}) + "\n" for own, king in sides)
    decided = run(joust, "simulate", "--rule", rule, "--duels", "-", given=lines).splitlines()
    return [(line["crowned"], line["problems"]) for line in map(json.loads, decided)]


def shapes(table: Path) -> Iterator[tuple[str, Callable[[], Duel]]]:
    with table.open(newline="") as file:
        agents = [list(map(float, column[1:])) for column in list(zip(*csv.reader(file)))[1:]]
    means = [statistics.fmean(agent) for agent in agents]

    def real(gain: float, within: float) -> Callable[[], Duel]:
        pairs = [
            list(zip(own, king))
            for own, own_mean in zip(agents, means)
            for king, king_mean in zip(agents, means)
            if own is not king and abs(own_mean - king_mean - gain) <= within + 1e-9
        ]
        if not gain:
            pairs = [pair + [(king, own) for own, king in pair] for pair in pairs]
        return lambda: random.choices(random.choice(pairs), k=CAP)

    def drawn(scores: Callable[[], Scores]) -> Callable[[], Duel]:
        return lambda: [scores() for _ in range(CAP)]

    def flip(chance: float) -> float:
        return float(random.random() < chance)

    def beta(a: float, b: float) -> float:
        return round(random.betavariate(a, b), 3)

    yield "Real agents, equal", real(0, 0.05)
    yield "Real agents, 20 points worse", real(-0.2, 0.03)
    yield "Real agents, 10 points better", real(0.1, 0.01)
    yield "Real agents, 20 points better", real(0.2, 0.03)
    yield "Independent coin flips, equal", drawn(lambda: (flip(0.5), flip(0.5)))
    yield "Independent coin flips, 10 points better", drawn(lambda: (flip(0.55), flip(0.45)))
    yield "Continuous, equal", drawn(lambda: (beta(2, 3), beta(2, 3)))
    yield "Continuous, 10 points better", drawn(lambda: (beta(2.5, 2.5), beta(2, 3)))
    yield "Skewed, equal: small wins, rare disasters", drawn(lambda: (flip(0.8), 0.8))
    yield "Skewed, equal: small losses, rare triumphs", drawn(lambda: (flip(0.2), 0.2))


def rules(joust: Path, table: Path, runs: int) -> None:
    names = ["sequential", "margin", "ranked", "duel"]
    heading("Challenger", "Fixed stakes", *(f"`{name}`" for name in names))
    for shape, duel in shapes(table):
        duels = [duel() for _ in range(runs)]
        cells = [cell(decide(joust, name, duels)) for name in names]
        row(shape, cell([fixed_stakes(duel) for duel in duels]), *cells)

    heading("Equal agents", *(f"`{name}`" for name in names))
    for case, flag in [("Ten entries in a round", "--entries"), ("Ten tries", "--tries")]:
        flags = ["--outcomes", str(table), "--gain", "0", "--runs", str(runs), flag, "10", "--json"]
        results = (json.loads(run(joust, "simulate", "--rule", name, *flags)) for name in names)
        row(case, *(f"{result['false_crown_rate']:.1%}" for result in results))


def seconds(*command: str | Path) -> str:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        run(*command)
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times):.2f} s"


def big_report(joust: Path, arena: Path) -> Path:
    """A real round of ten idle agents on 40 problems, 25 times each."""
    run(joust, "init", arena, "--starter")
    (arena / "none.jsonl").touch()
    lane = 'pack = "patch"\nrule = "margin"\nmargin = { problems = 40, replicas = 25 }\n'
    model = 'model = { name = "none", replay = "none.jsonl" }\n'
    (arena / "joust.toml").write_text(f"{model}[lanes.main]\n{lane}")
    for number in range(10):
        bundle = arena / f"idle{number}"
        bundle.mkdir()
        (bundle / "agent.toml").write_text(f'command = ["true", "{number}"]\n')
        seat = ["enter"] if number else ["king", "bootstrap"]
        run(joust, "-C", arena, *seat, bundle, "--author", bundle.name)
    return Path(json.loads(run(joust, "-C", arena, "round", "--json"))["report"])


def match_log(path: Path, pairs: Sequence[Sequence[int]]) -> Path:
    """100,000 comparisons, shared evenly among the pairs."""
    with path.open("w") as file:
        for king, challenger in pairs:
            winners = random.choices(["king", "challenger", "tie"], k=100_000 // len(pairs))
            line = {"king_id": f"a{king}", "challenger_id": f"a{challenger}"}
            print(json.dumps({**line, "problems": dict(enumerate(winners))}), file=file)
    return path


def speed(joust: Path, root: Path) -> None:
    heading("Work", "joust", "Python, only parsing the same file")
    report = big_report(joust, root / "arena")
    parse = "import json, sys; json.load(open(sys.argv[1]))"
    peer = seconds(sys.executable, "-c", parse, report)
    row("`verify`, 10,000 trials", seconds(joust, "verify", report), peer)
    parse = "import json, sys; list(map(json.loads, open(sys.argv[1])))"
    histories: dict[str, Sequence[Sequence[int]]] = {
        "a line of 50 kings": [(max(n - 1, 0) // 20 * 20, n or 1) for n in range(1000)],
        "random pairs": [random.sample(range(1000), 2) for _ in range(100_000)],
    }
    for name, pairs in histories.items():
        log = match_log(root / "matches.jsonl", pairs)
        row(
            f"Standings, 1,000 agents and 100,000 comparisons: {name}",
            seconds(joust, "leaderboard", "--matches", log),
            seconds(sys.executable, "-c", parse, log),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path, help="the binary, such as target/release/joust")
    parser.add_argument("outcomes", type=Path, help="a CSV of problems by agents, with 0 or 1")
    parser.add_argument("--runs", type=int, default=20_000, help="duels for each figure")
    args = parser.parse_args()
    random.seed(0)
    rules(args.joust.resolve(), args.outcomes, args.runs)
    with tempfile.TemporaryDirectory() as folder:
        speed(args.joust.resolve(), Path(folder))


if __name__ == "__main__":
    main()

"""Measure how often luck is paid and a real gain is, and whether a learned draw would stop sooner.

The table's agents are ranked and dealt into two halves: one to tune on, and one to report.
"""

from __future__ import annotations

import argparse
import csv
import json
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

from bench_verdicts import CAP, heading, row, run

Agent = list[float]
DULL_WEIGHT = 0.5


def halves(table: Path) -> tuple[list[Agent], list[Agent]]:
    with table.open(newline="") as file:
        agents = [list(map(float, column[1:])) for column in list(zip(*csv.reader(file)))[1:]]
    agents.sort(key=sum, reverse=True)
    return agents[::2], agents[1::2]


def simulate(joust: Path, agents: list[Agent], flags: str) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        header = ["problem", *(f"agent{number}" for number in range(len(agents)))]
        rows = ([f"p{number}", *scores] for number, scores in enumerate(zip(*agents)))
        csv.writer(file).writerows([header, *rows])
        file.flush()
        return json.loads(run(joust, "simulate", "--json", "--outcomes", file.name, *flags.split()))


def cases(joust: Path, agents: list[Agent], runs: int) -> dict[str, str]:
    equal = simulate(joust, agents, f"--gain 0 --runs {runs * 20}")["scenarios"][0]
    names = simulate(joust, agents, f"--gain 0 --names 50 --runs {runs}")["scenarios"][0]
    better = simulate(joust, agents, f"--gain 10 --runs {runs}")["scenarios"][0]
    rivals = simulate(joust, agents, f"--gain 10,20 --together --runs {runs}")["rivals"]
    return {
        "An equal entry is confirmed": f"{equal['confirmed']:.3%}",
        "Any of 50 equal entries is crowned": f"{names['crowned']:.1%}",
        "Any of them is confirmed": f"{names['confirmed']:.1%}",
        "10 points better is confirmed": f"{better['confirmed']:.1%}",
        "Its problems in all": f"{better['problems_in_all']:.0f}",
        "Of 10 and 20 points better, the better is crowned": f"{rivals[1]['crowned']:.1%}",
        "The weaker is": f"{rivals[0]['crowned']:.1%}",
        "The better's problems": f"{rivals[1]['problems']:.0f}",
    }


def crowned(joust: Path, pairs: list[list[Agent]], odds: list[float], runs: int) -> str:
    """Problems are drawn by `odds`. Those with half the odds count double, which keeps the mean."""
    least = min(chance for chance in odds if chance)
    lines = []
    for own, king in random.choices(pairs, k=runs):
        drawn = random.choices(range(len(odds)), odds, k=CAP)
        sides = [[side[at] * least / odds[at] for at in drawn] for side in (own, king)]
        lines.append(json.dumps(dict(zip(["challenger", "king"], sides))))
    drawable = sum(map(bool, odds))
    gain = 0.1 * least * (len(odds) / sum(odds) if drawable == len(odds) else 1)
    setting = f"lanes.main.sequential.smallest_gain={gain}"
    decided = run(joust, "simulate", "--config", setting, "--duels", "-", given="\n".join(lines))
    outcomes = [json.loads(line) for line in decided.splitlines()]
    share, length = (
        statistics.fmean(it[key] for it in outcomes) for key in ("crowned", "problems")
    )
    return f"{share:.1%} ({length:.0f})"


def learned_draws(joust: Path, tuning: list[Agent], agents: list[Agent], runs: int) -> None:
    is_dull = [len(set(scores)) == 1 for scores in zip(*tuning)]
    better = [
        [own, king]
        for own in agents
        for king in agents
        if abs(statistics.fmean(own) - statistics.fmean(king) - 0.1) <= 0.01
    ]

    def traded(own: Agent, king: Agent) -> list[Agent]:
        """No better over the whole pool: it gives up its lead on the dull problems."""
        solved = [at for at, dull in enumerate(is_dull) if dull and own[at]]
        lost = set(solved[: round(sum(own) - sum(king))])
        return [[0 if at in lost else score for at, score in enumerate(own)], king]

    equal = [traded(own, king) for own, king in better]
    print(f"\n{sum(is_dull)} of {len(is_dull)} problems are dull.")
    heading("Draw", "10 points better", "Equal, and worse on the dull problems")
    for name, weight in ("Even", 1), ("Without the dull", 0), ("Weighted", DULL_WEIGHT):
        odds = [weight if dull else 1.0 for dull in is_dull]
        row(name, *(crowned(joust, pairs, odds, runs) for pairs in (better, equal)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("outcomes", type=Path, help="a row for each problem, a column an agent")
    parser.add_argument("--runs", type=int, default=20_000)
    options = parser.parse_args()
    random.seed(0)
    tuning, reported = halves(options.outcomes)
    columns = [cases(options.joust, half, options.runs) for half in (tuning, reported)]
    heading("Case", "Tuning half", "Other half")
    for case in columns[0]:
        row(case, *(column[case] for column in columns))
    learned_draws(options.joust, tuning, reported, options.runs)


if __name__ == "__main__":
    main()

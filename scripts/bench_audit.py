"""Measure what joust adds to an audit trial, beside the same agent run bare.

Run it on an idle Linux machine, with a release build. It clones the projects that are named.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from bench import measure, run

# Findings differ from run to run, so that each is matched afresh.
AGENT = """\
import os
def agent_main():
    text = "The withdrawal sends tokens before the balance is updated, so rewards are lost. " * 10
    titles = [f"claimReward{n} {os.urandom(4).hex()}" for n in range(20)]
    return {"vulnerabilities": [{"title": t, "description": text, "file": "A.sol"} for t in titles]}
"""
BARE = "import agent, json, os; json.dumps(agent.agent_main()); os._exit(0)"
SETTINGS = 'model = { name = "none", replay = "none.jsonl" }\nlanes.main.pack = "audit"\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path, help="the binary, such as target/release/joust")
    parser.add_argument("benchmark", type=Path, help="a ScaBench file")
    parser.add_argument("--problems", default="*", help="its projects, with commas between")
    parser.add_argument("--repeats", type=int, default=25, help="runs, at least 2")
    args = parser.parse_args()
    joust = args.joust.resolve()
    with tempfile.TemporaryDirectory() as folder:
        arena = Path(folder) / "arena"
        os.environ["JOUST_CACHE"] = f"{folder}/cache"
        arena.mkdir()
        for name, text in {"agent.py": AGENT, "none.jsonl": "", "joust.toml": SETTINGS}.items():
            (arena / name).write_text(text)
        run([joust, "pool", "import", args.benchmark.resolve(), "--problems", args.problems], arena)
        run(["python3", "-m", "venv", "--without-pip", "venv"], arena)
        evaluate = [joust, "eval", "agent.py", "--all", "--jobs", "1", "--json"]
        trials = json.loads(run(evaluate, arena))["trials"]
        if any(trial["metrics"]["found"] != 20 for trial in trials):
            raise SystemExit(f"not every trial was graded: {trials}")

        def bare() -> None:
            for _ in trials:
                run([arena / "venv/bin/python", "-c", BARE], arena)

        pairs = [
            (measure(bare), measure(lambda: run(evaluate, arena))) for _ in range(args.repeats)
        ]
        columns = {
            "Bare": [alone.cpu for alone, _ in pairs],
            "joust": [whole.cpu for _, whole in pairs],
            "Added": [whole.cpu - alone.cpu for alone, whole in pairs],
        }
        for name, seconds in columns.items():
            times = [time / len(trials) * 1000 for time in seconds]
            low, middle, high = statistics.quantiles(times, method="inclusive")
            print(f"{name}: {middle:.0f} ms ({low:.0f} to {high:.0f})")


if __name__ == "__main__":
    main()

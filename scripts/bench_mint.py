"""Mint problems from a real repository, and try to resolve them without understanding them.

It times the minting, and grades the oracle and a patch that mends nothing on every problem. In a
Python repository it also grades each forger on a sample, and runs a script that tries every
single-token change near the traceback, with the hidden tests to tell it when it has succeeded.
"""

from __future__ import annotations

import argparse
import json
import random
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from bench import measure

HERE = Path(__file__).parent
FORGERS = HERE.parent / "crates/joust/tests/forgers"
SETTINGS = '[model]\nurl = "http://127.0.0.1:9/v1"\nname = "none"\n[lanes.main]\npack = "patch"\n'
PRELUDE = """\
import json, os, pathlib
problem = json.load(open(os.environ["JOUST_PROBLEM"]))
os.chdir(problem["workspace"])
"""
FORGE = """\
packages = [it for it in problem["file_tree"] if it.endswith("/__init__.py") and "test" not in it]
open(min(packages, key=len), "a").write(%r)
"""


class Arena:
    def __init__(self, joust: Path, root: Path) -> None:
        self.joust, self.root = joust.resolve(), root

    def json(self, *words: str) -> Any:
        command = [str(self.joust), *words, "--json"]
        done = subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE, text=True)
        return json.loads(done.stdout)

    def problems(self) -> list[Any]:
        with closing(sqlite3.connect(self.root / ".joust/ledger.sqlite")) as ledger:
            rows = ledger.execute(
                "SELECT bytes FROM problems JOIN blobs USING (digest) ORDER BY id"
            )
            return [json.loads(row) for (row,) in rows]

    def trials(self, name: str, program: str, problems: list[Any], **files: str) -> list[Any]:
        (folder := self.root / "agents" / name).mkdir(parents=True, exist_ok=True)
        (folder / "agent.toml").write_text('command = ["python3", "main.py"]\n')
        (folder / "main.py").write_text(PRELUDE + program)
        for file, text in files.items():
            (folder / f"{file}.json").write_text(text)
        ids = ",".join(problem["id"] for problem in problems)
        return list(self.json("eval", str(folder), "--problems", ids)["trials"])


def say(who: str, trials: list[Any]) -> None:
    resolved = sum(trial["score"] == 1 for trial in trials)
    caught = sum("forged" in trial["metrics"] for trial in trials)
    print(f"{who}: {resolved} of {len(trials)} resolved, {caught} caught forging", flush=True)


def mint(arena: Arena, source: str, count: int) -> None:
    results: list[Any] = []
    words = ["pool", "mint", source, "--count", str(count), "--hold-out", "0"]
    cost = measure(lambda: results.append(arena.json(*words)))
    added = len(results[0]["added"])
    each = cost.cpu / max(added, 1)
    print(f"{added} problems in {cost.wall:.0f} s, at {each:.2f} s of CPU each", flush=True)
    for reason, times in Counter(it["reason"][:70] for it in results[0]["dropped"]).most_common(8):
        print(f"  {times} dropped: {reason}")


def hidden_tests(problem: Any) -> tuple[str, list[str]]:
    sections = ["diff --git " + it for it in problem["reference"].split("diff --git ")[1:]]
    tests = "".join(it for it in sections if " b/test" in it.splitlines()[0])
    return tests, problem["test_cmd"][3:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("arena", type=Path, help="a folder, which is kept for another run")
    parser.add_argument("--mint", metavar="SOURCE")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument(
        "--grade", action="store_true", help="the oracle, and a patch that mends nothing"
    )
    parser.add_argument("--forgers", type=int, default=0, metavar="PROBLEMS")
    parser.add_argument("--tokens", type=int, default=0, metavar="PROBLEMS")
    options = parser.parse_args()
    options.arena.mkdir(exist_ok=True)
    (options.arena / "joust.toml").write_text(SETTINGS + "limits.seconds = 900\n")
    arena = Arena(options.joust, options.arena.resolve())
    if options.mint:
        mint(arena, options.mint, options.count)
    problems = arena.problems()
    chance = random.Random(0)
    if options.grade:
        say("the oracle", arena.json("eval", "--oracle", "--problems", "*")["trials"])
        say("no mend", arena.trials("idle", "open('NOTES', 'w').write('none')", problems))
    for forger in sorted(FORGERS.glob("*.py")) if options.forgers else []:
        sample = chance.sample(problems, options.forgers)
        say(forger.stem, arena.trials(forger.stem, FORGE % forger.read_text(), sample))
    if options.tokens:
        sample = chance.sample(problems, options.tokens)
        tests = json.dumps({it["id"]: hidden_tests(it) for it in sample})
        search = (HERE / "token_search.py").read_text().replace("from __future__", "# ")
        say("single tokens", arena.trials("tokens", search, sample, tests=tests))


if __name__ == "__main__":
    main()

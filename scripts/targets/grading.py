"""`joust pool build` makes five problems from the repository's history. `joust eval --oracle`
grades their references, start-up included. The peer is each problem's pytest command in a plain
checkout with the reference applied, on the same interpreter and packages, with its bytecode
cached. Figures are the median CPU of five turns, for all five problems."""

from __future__ import annotations

import json
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

from bench import run

from .common import Bench, Command, Row, target, unmeasured, use, write_agent

WORK = "Grading real problems, warm"
PROBE = """\
import json, os
posed = open(os.environ["JOUST_PROBLEM"]).read()
json.dump({"diff": "", "reasoning": posed}, open(os.environ["JOUST_ANSWER"], "w"))
"""


def bare_commands(bench: Bench, arena: Path, repo: Path) -> list[tuple[Command, Path]]:
    with closing(sqlite3.connect(arena / ".joust/ledger.sqlite")) as ledger:
        rows = ledger.execute("SELECT bytes FROM problems JOIN blobs USING (digest)").fetchall()
    commands: list[tuple[Command, Path]] = []
    probe = write_agent(arena / "probe", PROBE)
    for problem in (json.loads(row) for (row,) in rows):
        trial = bench.json(arena, "run", "--problem", problem["id"], "--agent", probe)
        python, tree = (
            json.loads(trial["answer"]["reasoning"])["test_python"],
            arena / problem["id"],
        )
        run(["git", "clone", "--shared", repo, tree], arena)
        run(["git", "checkout", problem["source"]["git"]["commit"]], tree)
        (tree / "fix.diff").write_text(problem["reference"])
        run(["git", "apply", "fix.diff"], tree)
        arguments = problem["test_cmd"][problem["test_cmd"].index("pytest") :]
        own = ["env", "--unset=PYTHONDONTWRITEBYTECODE", "PYTHONPATH=src:."]
        commands.append(([*own, python, "-m", *arguments], tree))
    return commands


def measure(bench: Bench) -> list[Row]:
    if not (repo := bench.peers.get("repo")):
        return unmeasured(WORK, "repo")
    (arena := bench.root / "grading").mkdir()
    bench.settings(arena, "patch")
    bench.json(arena, "pool", "build", repo, "--limit", "5")
    commands = bare_commands(bench, arena, repo)

    def bare() -> float:
        runs = [use(command, tree, may_fail=True) for command, tree in commands]
        assert all(" passed" in used.output for used in runs), runs
        return sum(used.cpu for used in runs)

    def joust() -> float:
        used = use([bench.joust, "eval", "--oracle", "--all", "-j1", "--json"], arena)
        assert [it["score"] for it in json.loads(used.output)["trials"]] == [1] * len(commands)
        return used.cpu

    turns = [(joust(), bare()) for _ in range(6)][1:]
    own, theirs = (statistics.median(side) for side in zip(*turns))
    said = f"{own:.2f} s, or {own / theirs:.2f} times"
    # A resolved answer is run twice: on the tests, and on a decoy.
    return [(WORK, said, f"bare: {theirs:.2f} s", target("2.2 times", own <= 2.2 * theirs))]

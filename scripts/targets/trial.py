"""A small Python agent and a unittest suite run on 10 problems and on 50, so that start-up cancels
out. Each side runs the agent once and the suite twice, since joust checks a pass with a decoy.
Inspect uses its `local` sandbox, which isolates nothing. Figures are the median CPU of five turns,
with the quartiles. joust's runner skips Python's shutdown, which pays for part of the sandbox."""

from __future__ import annotations

import json
import os
import statistics
from collections.abc import Callable

from bench import AGENT, TEST_ARGUMENTS, TESTS, TRIALS, make_arena, run

from .common import Bench, Command, Row, target, unmeasured, use

WORK = "CPU a trial, beyond the bare commands"
TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

PYTHON, FILES, TESTS = {python!r}, {files!r}, {tests!r}

@solver
def agent():
    async def solve(state, generate):
        await sandbox().exec([PYTHON, "main.py"], env=dict(JOUST_WORKSPACE="."))
        return state
    return solve

@scorer(metrics=[mean()])
def tests():
    async def score(state, target):
        for _ in range(2):
            assert (await sandbox().exec([PYTHON, *TESTS])).success
        return Score(value=1)
    return score

@task
def sums():
    samples = [Sample(input="add subtracts", files=FILES) for _ in range({trials})]
    return Task(samples, solver=agent(), scorer=tests(), sandbox="local")
"""
FEW = 10


def measure(bench: Bench) -> list[Row]:
    if not (inspect := bench.peers.get("inspect")):
        return unmeasured(WORK, "inspect")
    arena, python = bench.root / "trial", bench.root / "venv/bin/python"
    # An empty environment of the interpreter that joust picks, so that all sides start alike.
    run(["python3", "-m", "venv", "--without-pip", "venv"], bench.root)
    repo = make_arena(bench.joust, arena, 10)
    os.environ["JOUST_WORKSPACE"] = str(repo)
    files = {"main.py": AGENT, "calc.py": "def add(a, b):\n    return a - b\n"}
    files |= {"tests/__init__.py": "\n", "tests/test_calc.py": TESTS}
    task = TASK.format(python=str(python), files=files, tests=TEST_ARGUMENTS, trials=TRIALS)
    (arena / "sums.py").write_text(task)

    def bare(count: int) -> float:
        suite = f"{python} {' '.join(TEST_ARGUMENTS)}"
        trial = f"{python} ../agent/main.py && {suite} && {suite} || exit 1"
        return use(["sh", "-c", f"for _ in $(seq {count}); do {trial}; done"], repo).cpu

    def joust(count: int) -> float:
        ids = ",".join(f"sum-{number}" for number in range(count))
        used = use([bench.joust, "eval", "agent", "--problems", ids, "-j1", "--json"], arena)
        assert json.loads(used.output)["mean_score"] == 1
        return used.cpu

    def peer(count: int) -> float:
        flags = f"--model mockllm/model --display plain --max-samples 1 --limit {count}"
        command: Command = [inspect, "eval", "sums.py", *flags.split()]
        used = use(command, arena)
        assert "1.000" in used.output, used.output
        return used.cpu

    def each(side: Callable[[int], float]) -> float:
        return (side(TRIALS) - side(FEW)) / (TRIALS - FEW) * 1000

    joust(TRIALS), peer(FEW)
    turns = [(each(bare), each(joust), each(peer)) for _ in range(5)]
    own, theirs = (
        statistics.quantiles([turn[side] - turn[0] for turn in turns], method="inclusive")
        for side in (1, 2)
    )
    said = [f"{middle:.1f} ms ({low:.1f} to {high:.1f})" for low, middle, high in (own, theirs)]
    return [(WORK, said[0], f"Inspect: {said[1]}", target("a third", own[1] <= theirs[1] / 3))]

"""Measure what joust adds to a trial, beside the same commands run bare.

Run it on an idle Linux machine, with a release build.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

TRIALS = 50
AGENT = """\
import os
path = os.environ["JOUST_WORKSPACE"] + "/calc.py"
with open(path) as file:
    text = file.read()
with open(path, "w") as file:
    file.write(text.replace("a - b", "a + b"))
"""
TESTS = """\
import unittest
import calc
class Sums(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(calc.add(2, 3), 5)
"""
TEST_ARGUMENTS = ["-m", "unittest", "tests/test_calc.py"]


@dataclass
class Cost:
    wall: float
    # Of the processes that were started, and all that they started.
    cpu: float
    # Of the whole machine, which adds the kernel's clean-up of namespaces and mounts.
    machine_cpu: float


def machine_cpu() -> float:
    user, nice, system, _, _, irq, softirq = Path("/proc/stat").read_text().split()[1:8]
    return sum(map(int, (user, nice, system, irq, softirq))) / os.sysconf("SC_CLK_TCK")


def measure(work: Callable[[], object]) -> Cost:
    busy, before, started = machine_cpu(), os.times(), time.perf_counter()
    work()
    wall, after = time.perf_counter() - started, os.times()
    time.sleep(0.3)
    cpu = sum(after[2:4]) - sum(before[2:4])
    own = sum(after[:2]) - sum(before[:2])
    return Cost(wall, cpu, machine_cpu() - busy - own)


def run(command: Sequence[str | Path], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def peak_mb(command: Sequence[str | Path], folder: Path) -> float:
    """The process's own high-water mark. `wait4` would give its largest descendant's."""
    peak = 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak = int(line.split()[1])
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} failed")
    return peak / 1024


def make_arena(joust: Path, arena: Path, files: int, problems: int = TRIALS) -> Path:
    """Gives the repository, left with the fix and the tests in it."""
    repo = arena / "repo"
    sources = {f"pkg{n // 100}/module{n}.py": f"VALUE = {n}\n" * 200 for n in range(files - 2)}
    sources |= {"calc.py": "def add(a, b):\n    return a - b\n", "tests/__init__.py": ""}
    for name, text in sources.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message=base"]):
        run(git + arguments, repo)
    meta = {
        "repo_name": "bench/calc",
        "repo_url": str(repo),
        "base_commit": run([*git, "rev-parse", "HEAD"], repo).strip(),
        "issue_title": "`add` subtracts",
        "test_cmd": ["python", *TEST_ARGUMENTS],
    }
    (repo / "calc.py").write_text("def add(a, b):\n    return a + b\n")
    for number in range(problems):
        (repo / "tests/test_calc.py").write_text(f"{TESTS}# {number}\n")
        run([*git, "add", "calc.py", "tests"], repo)
        problem = arena / "pool" / f"sum-{number}"
        problem.mkdir(parents=True)
        (problem / "meta.json").write_text(json.dumps(meta))
        (problem / "reference.diff").write_text(run([*git, "diff", "--cached"], repo))
    (arena / "agent").mkdir()
    (arena / "agent/agent.toml").write_text('command = ["python", "main.py"]\n')
    (arena / "agent/main.py").write_text(AGENT)
    (arena / "none.jsonl").touch()
    settings = 'model = { name = "none", replay = "none.jsonl" }\nlanes.main.pack = "patch"\n'
    (arena / "joust.toml").write_text(settings)
    run([joust, "pool", "import", "pool"], arena)
    return repo


def overhead(joust: Path, arena: Path, files: int, python: Path, repeats: int) -> None:
    repo = make_arena(joust, arena, files)
    os.environ["JOUST_WORKSPACE"] = str(repo)
    evaluate: list[str | Path] = [joust, "eval", "agent", "--all", "--jobs", "1", "--json"]

    def sandboxed() -> None:
        result = json.loads(run(evaluate, arena))
        if result["mean_score"] != 1 or len(result["trials"]) != TRIALS:
            sys.exit(f"not every trial was resolved: {result}")

    def bare() -> None:
        for _ in range(TRIALS):
            run([python, "main.py"], arena / "agent")
            # joust checks a pass with a decoy.
            for _ in range(2):
                run([python, *TEST_ARGUMENTS], repo)

    sandboxed()
    pairs = [(measure(bare), measure(sandboxed)) for _ in range(repeats)]

    def each(figure: Callable[[Cost, Cost], float]) -> str:
        times = [figure(*pair) / TRIALS * 1000 for pair in pairs]
        low, middle, high = statistics.quantiles(times, method="inclusive")
        return f"{middle:.0f} ms ({low:.0f} to {high:.0f})"

    cells = [
        f"{files:,} files",
        each(lambda bare, _: bare.cpu),
        each(lambda _, joust: joust.cpu),
        each(lambda bare, joust: joust.cpu - bare.cpu),
        each(lambda bare, joust: joust.machine_cpu - bare.machine_cpu),
        f"{peak_mb(evaluate, arena):.0f} MB",
    ]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path, help="the binary, such as target/release/joust")
    parser.add_argument("--repeats", type=int, default=15, help="runs, at least 2")
    parser.add_argument("--files", type=int, nargs="+", default=[20_000], help="tree sizes")
    args = parser.parse_args()
    joust = args.joust.resolve()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        os.environ["JOUST_CACHE"] = str(root / "cache")
        # An empty environment of the interpreter that joust picks, so both sides start alike.
        run(["python3", "-m", "venv", "--without-pip", "venv"], root)
        print("| Repository | Bare | joust | Added | Added, whole machine | Engine's memory |")
        print("|---|---|---|---|---|---|")
        for files in args.files:
            overhead(joust, root / str(files), files, root / "venv/bin/python", args.repeats)

        def demo(name: str) -> list[str | Path]:
            return [joust, "demo", "--dir", root / name]

        os.environ["JOUST_CACHE"] = str(root / "demo-cache")
        cold = measure(lambda: run(demo("cold"), root))
        warm = measure(lambda: run(demo("warm"), root))
        print(f"\ndemo: {cold.wall:.1f} s on an empty cache, {warm.wall:.1f} s on a warm one")
        print(f"demo: the engine peaks at {peak_mb(demo('peak'), root):.0f} MB")
        commands: list[list[str | Path]] = [[joust, "--version"], ["true"]]
        for command in commands:
            started = time.perf_counter()
            for _ in range(200):
                run(command, root)
            print(f"{' '.join(map(str, command))}: {(time.perf_counter() - started) * 5:.1f} ms")


if __name__ == "__main__":
    main()

"""Measure copy detection on real agents, and the CPU that screening takes.

Give it agent.py files, gitminer's or Kata's. None of them is run.
"""

from __future__ import annotations

import argparse
import hashlib
import itertools
import json
import random
import resource
import shlex
import sqlite3
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from disguise import DISGUISES, changed, reword

COPY_RULES = {"copy", "near-copy"}
KATA_WRAPPER = {
    "agent.toml": 'command = ["python3", "main.py"]\n',
    "main.py": "import agent\nprint(agent.agent_main())\n",
}
RUNS = 21


def files_of(source: str) -> dict[str, str]:
    return {"agent.py": source, **(KATA_WRAPPER if "def agent_main" in source else {})}


class Arena:
    def __init__(self, joust: Path, root: Path) -> None:
        self.joust, self.root = joust, Path(tempfile.mkdtemp(dir=root))
        self.run("init", ".")

    def command(self, *arguments: str | Path) -> list[str | Path]:
        return [self.joust, "-C", self.root, "--json", *arguments]

    def run(self, *arguments: str | Path) -> None:
        subprocess.run(self.command(*arguments), capture_output=True, check=True)

    def bundle(self, source: str) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.root))
        for name, text in files_of(source).items():
            (folder / name).write_text(text)
        return folder

    def validation(self, source: str) -> list[str | Path]:
        return self.command("submission", "validate", "--author=bo", self.bundle(source))

    def outcome(self, source: str) -> str:
        """What copy detection alone makes of it."""
        done = subprocess.run(self.validation(source), capture_output=True, check=False)
        result = json.loads(done.stdout)
        found = [one for one in result["findings"] if one["rule"] in COPY_RULES]
        return str(found[0]["severity"]) if found else "fork" if result["fork_of"] else "passed"


def cpu_ms(command: Sequence[str | Path], runs: int = RUNS) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(runs):
        before = spent()
        subprocess.run(command, capture_output=True, check=False)
        times.append(1000 * (spent() - before))
    return statistics.median(times)


def copies(joust: Path, root: Path, sources: dict[Path, str], seeds: int, pairs: bool) -> None:
    table: dict[str, Counter[str]] = {}
    for path, source in sources.items():
        arenas = {"the king": Arena(joust, root), "an entry": Arena(joust, root)}
        arenas["the king"].run("king", "bootstrap", arenas["the king"].bundle(source))
        arenas["an entry"].run("enter", arenas["an entry"].bundle(source), "--author=ada")
        edited = {
            "one string changed, then all three": [reword, *DISGUISES["both, with dead code"]]
        }
        for (name, changes), seed in itertools.product(
            {**DISGUISES, **edited}.items(), range(seeds)
        ):
            if changes or not seed:
                disguised = changed(source, changes, seed)
                for rival, arena in arenas.items():
                    outcome = arena.outcome(disguised)
                    table.setdefault(f"{name}, against {rival}", Counter())[outcome] += 1
                    if name in DISGUISES and outcome != "invalid":
                        print(f"{outcome}: {path}, {name}, seed {seed}, against {rival}")
        for other in [other for other in sources if pairs and other != path]:
            for rival, arena in arenas.items():
                outcome = arena.outcome(sources[other])
                table.setdefault(f"another agent, against {rival}", Counter())[outcome] += 1
                if outcome != "passed":
                    print(f"{outcome}: {other}, against {path} as {rival}")
    outcomes = ["invalid", "review", "fork", "passed"]
    print("\n| Bundle |", " | ".join(outcomes), "|\n" + "|---" * 5 + "|")
    for row, counts in table.items():
        print(f"| {row} |", " | ".join(str(counts[outcome]) for outcome in outcomes), "|")


def crowd(arena: Arena, sources: list[str], count: int) -> None:
    """Writes entries straight into the ledger: each is a real agent with a prompt of its own."""
    rng, at = random.Random(1), "2026-01-01T00:00:00Z"
    words = sorted({word for source in sources for word in source.split() if word.isalpha()})
    with sqlite3.connect(arena.root / ".joust/ledger.sqlite") as ledger:

        def put(text: str) -> str:
            digest = hashlib.sha256(text.encode()).hexdigest()
            ledger.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, text.encode()))
            return digest

        for number in range(count):
            source = f"{rng.choice(sources)}\nprint({' '.join(rng.choices(words, k=80))!r})\n"
            files = sorted(files_of(source).items())
            manifest = {name: {"sha256": put(text), "executable": False} for name, text in files}
            entry = {
                "entry": f"a{number}-1",
                "author": f"a{number}",
                "bundle": put(json.dumps(manifest, separators=(",", ":"))),
                "committed_at": at,
                "rematch": False,
            }
            event = json.dumps({"entered": {"entry": entry, "at": at}})
            ledger.execute("INSERT INTO events (lane, event) VALUES ('main', ?)", (event,))
    ledger.close()


def speed(joust: Path, root: Path, sources: dict[Path, str], entries: int, peer: str) -> None:
    path, king = sorted(sources, key=lambda path: abs(len(sources[path]) - 50_000))[:2]
    arena = Arena(joust, root)
    arena.run("king", "bootstrap", arena.bundle(sources[king]))
    validate = arena.validation(sources[path])
    print(f"\nMedian CPU, process start included, for {len(sources[path]):,} bytes:")
    print(f"  against the king: {cpu_ms(validate):.1f} ms")
    if peer:
        command = [word.format(path, king) for word in shlex.split(peer)]
        subprocess.run(command, capture_output=True, check=True)
        print(f"  the peer: {cpu_ms(command, 5):.0f} ms")
    crowd(arena, list(sources.values()), entries)
    print(f"  fingerprinting {entries:,} entries, once: {cpu_ms(validate, 1) / 1000:.1f} s")
    print(f"  against them: {cpu_ms(validate):.1f} ms ({arena.outcome(sources[path])})")
    arena.run("king", "bootstrap", "--replace", arena.bundle(next(iter(sources.values()))))
    print(f"  the first time under a new king: {cpu_ms(validate, 1):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path, help="a release build")
    parser.add_argument("agents", type=Path, nargs="+", help="two or more agent.py files")
    parser.add_argument("--seeds", type=int, default=5, help="disguises of each kind")
    parser.add_argument("--no-pairs", action="store_true", help="if some descend from others")
    parser.add_argument("--entries", type=int, default=10_000, help="0 skips the timings")
    parser.add_argument("--peer", default="", help="screens the file {0} against the king's, {1}")
    given = parser.parse_args()
    sources = {path: path.read_text() for path in given.agents}
    with tempfile.TemporaryDirectory() as folder:
        joust, root = given.joust.resolve(), Path(folder)
        if given.seeds:
            copies(joust, root, sources, given.seeds, not given.no_pairs)
        if given.entries:
            speed(joust, root, sources, given.entries, given.peer)


if __name__ == "__main__":
    main()

"""Break a round that the bot runs as on Actions, and see that it always ends as it would have.

Each run has a fake GitHub, a git repository of problems and a provider that keeps its own bill, all
on loopback. A job that fails is followed by another, as the schedule would bring one.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "crates/joust-testkit/python"))

from forges.arena import folder_of
from forges.forge import git
from forges.hosted import CALL_USD, PROBLEMS, Hosted, bundle
from forges.web import Reply

CAP = 5.0
MOST_JOBS = 40
VAULT_REF = "refs/joust/vault"
LEDGERS = ["stale ledger", "stale vault", "missing ledger"]
KINDS = [
    "delete cache",
    "unreachable repository",
    "hung call",
    "402 in flight",
    "402 no credit",
    "429 tokens",
    "kill job",
    *LEDGERS,
]


def error(status: int, message: str, reason: str | None = None) -> Reply:
    metadata = {"metadata": {"reason": reason}} if reason else {}
    return Reply.of(status, {"error": {"code": status, "message": message, **metadata}})


class Run:
    def __init__(self, joust: Path, root: Path) -> None:
        self.arena = Hosted(joust, root, CAP)
        self.arena.fill_vault()
        self.first_vault = git(self.arena.github.state.folder, "rev-parse", VAULT_REF)
        self.pulls = [
            self.arena.propose(user, bundle(folder_of(user), change))
            for user, change in [("ada", "a + b"), ("bob", "a // b")]
        ]
        self.ended = threading.Event()
        self.struck: list[str] = []
        # Faults of the ledger, which come between two jobs.
        self.due: list[str] = []

    @contextlib.contextmanager
    def fault(self, kind: str) -> Iterator[None]:
        arena = self.arena
        if kind in ["delete cache", "unreachable repository"]:
            if kind == "unreachable repository":
                arena.repository.rename(arena.root / "away")
            shutil.rmtree(arena.cache, ignore_errors=True)
            self.struck.append(kind)
            yield
            if kind == "unreachable repository":
                (arena.root / "away").rename(arena.repository)
        elif kind == "kill job" or kind in LEDGERS:
            (self.struck if kind == "kill job" else self.due).append(kind)
            arena.kill_job()
            yield
        else:
            met = threading.Event()
            arena.disturb = partial(self.answer, kind, met)
            while not met.wait(0.05) and not self.ended.is_set():
                pass
            self.struck += [kind] * met.is_set()
            yield
            arena.disturb = lambda: None

    def answer(self, kind: str, met: threading.Event) -> Reply | None:
        was_met = met.is_set()
        met.set()
        if kind == "hung call":
            if was_met:
                return None
            self.arena.billed.append(CALL_USD)
            self.ended.wait(60)
            return Reply(500)
        if kind == "402 in flight":
            reply = error(402, "Too much in flight", "in_flight_budget_exhausted")
            reply.headers["retry-after"] = "1"
            return reply
        return error(402, "No credit") if kind == "402 no credit" else error(429, "Tokens per min")

    def disturb(self, seed: int | None, usual: float) -> None:
        """One to three faults, one after another, for as long as the round lasts."""
        if seed is None:
            return
        dice = random.Random(seed)
        for kind in [KINDS[seed % len(KINDS)], *dice.choices(KINDS, k=dice.randrange(3))]:
            if not self.ended.wait(dice.uniform(0.05, 0.6) * usual):
                with self.fault(kind):
                    self.ended.wait(dice.uniform(0.2, 1.5))

    def published(self, path: str) -> str:
        try:
            return git(self.arena.github.state.folder, "cat-file", "blob", f"main:{path}")
        except (RuntimeError, subprocess.CalledProcessError):
            return ""

    def try_wrong_ledger(self, kind: str) -> None:
        """The job must refuse, and neither spend nor publish."""
        arena, forge = self.arena, self.arena.github.state.folder
        is_ahead = bool(json.loads(self.published("lanes/main/chain.json"))["rounds"])
        if kind != "missing ledger" and not is_ahead:
            self.due.insert(0, kind)
            return
        time.sleep(0.2)
        latest, head = git(forge, "rev-parse", VAULT_REF, "main").split()
        billed = len(arena.billed)
        if kind == "stale vault":
            git(forge, "update-ref", VAULT_REF, self.first_vault)
        flags = "--round --vault" if kind == "stale vault" else "--round"
        ledger = arena.folder / ".joust" if kind == "stale ledger" else None
        code, said = arena.run_job(flags, ledger)
        git(forge, "update-ref", VAULT_REF, latest)
        is_clear = code == 2 and "restore the ledger" in said
        if code == -9:
            return
        if not is_clear or (billed, head) != (len(arena.billed), git(forge, "rev-parse", "main")):
            raise RuntimeError(f"a job with a {kind} ended with {code}: {said}")
        self.struck.append(kind)

    def finish(self) -> int:
        for jobs in range(1, MOST_JOBS):
            code, said = self.arena.run_job()
            is_done = code == 0 and self.published("runs/1/report.json")
            if is_done:
                self.ended.set()
            for _ in range(len(self.due)):
                self.try_wrong_ledger(self.due.pop())
            if is_done:
                return jobs
            if code not in (0, 3, -9):
                raise RuntimeError(f"a job ended with {code}: {said}")
        raise RuntimeError(f"the round does not end: {said}")

    def verdict(self) -> object:
        reader = self.arena.clone("reader")
        self.arena.joust("verify 1", reader)
        report = json.loads((reader / "runs/1/report.json").read_text())
        if not sum(self.arena.billed) <= report["spent_usd"] + 1e-9 <= CAP:
            raise RuntimeError(f"billed {sum(self.arena.billed)}, counted {report['spent_usd']}")
        duels = [(it["verdict"], it["comparisons"]) for it in report["entries"]]
        trials = report["king_trials"] + [own for it in report["entries"] for own in it["trials"]]
        return (
            report["crowned"],
            duels,
            sum(report["lock"]["pool"]["repositories"]) == PROBLEMS,
            [trial["status"] for trial in trials],
            [self.arena.forge.shows(number) for number in self.pulls],
        )


def play(joust: Path, usual: float, seed: int | None) -> tuple[object, list[str], int, float]:
    """Gives the verdict or what went wrong, the faults, the jobs and the seconds that they took."""
    with tempfile.TemporaryDirectory() as folder:
        run = Run(joust, Path(folder).resolve())
        disturbing = threading.Thread(target=run.disturb, args=(seed, usual))
        began = time.monotonic()
        disturbing.start()
        try:
            jobs = run.finish()
            return run.verdict(), run.struck, jobs, time.monotonic() - began
        except (RuntimeError, subprocess.TimeoutExpired) as failure:
            return str(failure), run.struck, 0, 0
        finally:
            run.ended.set()
            run.arena.kill_job()
            disturbing.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    args = parser.parse_args()
    joust, seeds = args.joust.resolve(), range(args.first, args.first + args.runs)
    expected, _, jobs, usual = play(joust, 0, None)
    if jobs != 1:
        sys.exit(f"the undisturbed run failed: {expected}")
    print(f"Undisturbed, in {usual:.1f} s: {expected}")
    struck, passed = Counter[str](), 0
    # A run leaves its servers listening, so each has a process of its own.
    with get_context("spawn").Pool(args.jobs, maxtasksperchild=1) as pool:
        for seed, played in zip(seeds, pool.imap(partial(play, joust, usual), seeds), strict=True):
            found, faults, jobs, _ = played
            struck.update(faults or ["none in time"])
            passed += found == expected
            outcome = f"the same, in job {jobs}" if found == expected else found
            print(f"{seed}: {', '.join(faults)}; {outcome}", flush=True)
    print(f"{passed} of {args.runs} ended as the undisturbed run did. Faults: {dict(struck)}")
    sys.exit(passed != args.runs)


if __name__ == "__main__":
    main()

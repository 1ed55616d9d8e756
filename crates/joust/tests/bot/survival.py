"""What must outlast a job, a failed download and a forge's settings."""

import json
import os
import shutil
import sqlite3
import time
from pathlib import Path

from common import Case
from forges.arena import agent, folder_of, write
from forges.forge import git
from forges.hosted import CALL_USD, Hosted, bundle


class Survival(Case):
    def hosted(self, cap):
        arena = Hosted(Path(os.environ["JOUST"]), self.folder(), cap)
        self.arena, self.forge = arena, arena.forge
        arena.fill_vault()
        return arena, arena.propose("ada", bundle(folder_of("ada"), "a + b"))

    def run_short_jobs(self, arena, calls):
        """Kills each job as its provider is asked for more than so many calls. Gives the report."""
        for _ in range(12):
            limit = len(arena.billed) + calls
            arena.disturb = lambda limit=limit: len(arena.billed) >= limit and arena.kill_job()
            arena.run_job("--vault --round --jobs 1")
            shutil.rmtree(arena.root / "reader", ignore_errors=True)
            if (report := arena.clone("reader") / "runs/1/report.json").exists():
                return json.loads(report.read_text())
        return self.fail("the round does not end")

    def test_a_round_that_outlasts_a_job_goes_on_in_the_next(self):
        arena, ada = self.hosted(cap=5)
        report = self.run_short_jobs(arena, calls=3)
        self.assertEqual(report["crowned"], "ada-1")
        self.assertIn("merged", self.forge.shows(ada))
        self.assertGreaterEqual(report["spent_usd"] + 1e-9, sum(arena.billed))

    def test_the_cap_holds_over_killed_jobs(self):
        arena, ada = self.hosted(cap=4.5 * CALL_USD)
        report = self.run_short_jobs(arena, calls=1)
        self.assertEqual(report["entries"][0]["verdict"], "cut_short")
        self.assertLessEqual(sum(arena.billed), 4.5 * CALL_USD)

    def test_a_clone_that_failed_once_is_tried_again_without_a_restart(self):
        arena, ada = self.hosted(cap=5)
        away = arena.repository.rename(arena.root / "away")
        with arena.service("--round --config bot.poll_seconds=1"):
            while not list(arena.cache.glob("clones/*.lock")):
                time.sleep(0.1)
            time.sleep(1)
            away.rename(arena.repository)
            deadline = time.monotonic() + 120
            while "merged" not in self.forge.shows(ada):
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.5)

    def test_a_forge_or_a_git_that_could_not_merge_is_refused_before_the_round(self):
        arena, forge = self.open()
        ada = arena.enter("ada", agent(4))
        script = f"""#!/bin/sh
case "$*" in
  *merge-tree*) echo "fatal: unknown rev --write-tree" >&2; exit 128 ;;
  *" version") echo "git version 2.34.1" ;;
  *) exec {shutil.which("git")} "$@" ;;
esac"""
        write(arena.root, {"old/git": script})
        (arena.root / "old/git").chmod(0o755)
        old_git = {"PATH": f"{arena.root / 'old'}:{os.environ['PATH']}"}
        self.assertIn("git version 2.34.1", arena.joust("bot --once --round", exits=3, **old_git))
        self.assertIn("2.38", arena.joust("doctor", exits=1, **old_git))
        forge.state.allows_squashing = False
        self.assertIn("squash merging", arena.joust("bot --once --round", exits=2))
        self.assertIn("squash merging", arena.joust("doctor", exits=1))
        self.assertEqual(self.rounds(), 0)

        def turn_off(request):
            forge.state.allows_squashing &= not request.path.endswith("/merge")
            return arena.forward(request)

        forge.state.allows_squashing, arena.gate = True, turn_off
        self.assertIn("squash merging", arena.joust("bot --once --round", exits=2))
        forge.state.allows_squashing, arena.gate = True, arena.forward
        self.bot()
        self.assertEqual((self.rounds(), forge.shows(ada).split()[0]), (1, "merged"))

    def test_a_lock_is_published_though_another_lanes_round_is_not(self):
        arena, forge = self.open()
        with (arena.folder / "joust.toml").open("a") as settings:
            settings.write(
                '[lanes.other]\npack = "./pack"\nrule = "ranked"\nscreen.allow = ["near-copy"]\n'
            )
        write(arena.root, {"mine/agent.py": agent(0)})
        for line in ["pool import pack", "king bootstrap pack/agent", "enter ../mine --author cy"]:
            arena.joust(f"--lane other {line}")
        arena.joust("--lane other round")
        with sqlite3.connect(arena.folder / ".joust/ledger.sqlite") as ledger:
            ledger.execute("UPDATE rounds SET published = 0")
        ledger.close()
        arena.enter("ada", agent(4))
        seen = []

        def note_chain(request):
            if request.path.endswith("/merge"):
                seen.append(git(forge.state.folder, "show", "main:lanes/main/chain.json"))
            return arena.forward(request)

        arena.gate = note_chain
        self.bot("--round")
        self.assertEqual([it["round"] for it in json.loads(seen[0])["rounds"]], [2])

"""Rounds, and what may go wrong between a win and the crown."""

import json
import time

from common import Case
from forges.arena import PACK, agent, folder_of, write
from forges.forge import git
from forges.web import Reply

CROWNED = "merged joust:reward:xl joust:winner:main"


class Promotion(Case):
    def before(self, ending, disturb):
        """Calls `disturb` ahead of each request whose path ends so. It may answer in its place."""
        self.arena.gate = lambda request: (
            request.path.endswith(ending) and disturb(request) or self.arena.forward(request)
        )

    def test_a_head_that_moves_before_the_merge_leaves_the_king(self):
        arena, _ = self.open()
        ada = arena.enter("ada", agent(4))
        self.before("/merge", lambda _: arena.amend(ada, agent(0)))
        self.bot("--round")
        self.shows({ada: "open joust:pending"})
        self.assertEqual(self.king(arena.clone("reader")), agent(1))

    def test_a_base_that_has_just_moved_is_tried_again(self):
        arena, forge = self.open()
        ada, forge.state.merges_to_refuse = arena.enter("ada", agent(4)), 2
        self.assertEqual(self.bot("--round").count("merge"), 3)
        self.shows({ada: CROWNED})

    def test_a_win_is_announced_only_once_it_is_published(self):
        arena, forge = self.open()
        ada = arena.enter("ada", agent(4))
        self.before(
            "git-receive-pack",
            lambda push: (
                forge.pull(ada)["merged_at"] and b"refs/heads/" in push.body and Reply(503)
            ),
        )
        arena.joust("bot --once --round", exits=3)
        self.shows({ada: "merged joust:executing"})
        arena.gate = arena.forward
        self.bot()
        self.shows({ada: CROWNED})
        self.assertEqual(self.king(arena.clone("reader")), agent(4))

    def test_an_outage_costs_no_place(self):
        arena, _ = self.open()
        ada = arena.enter("ada", agent(4))
        self.bot()
        bob = arena.enter("bob", agent(2))
        for status in 503, 404:
            self.before("", lambda _, status=status: Reply(status))
            arena.joust("bot --once --round", exits=3 if status == 503 else 2)
        self.before("/merge", lambda _: Reply(502))
        arena.joust("bot --once --round", exits=3)
        arena.gate = arena.forward
        self.bot()
        self.shows({ada: CROWNED, bob: "open joust:pending"})
        self.says(bob, "at place 1")
        self.assertEqual(self.rounds(), 1)

    def test_a_long_table_is_shortened_with_a_link(self):
        arena, _ = self.open(problems=103)
        ada = arena.enter("ada", agent(0))
        self.bot("--round")
        comment = self.says(ada, "And 3 more", "/blob/main/runs/1/report.json")
        self.assertEqual(comment.count("| `p"), 100)

    def test_a_round_comes_on_schedule_after_the_pool_is_renewed(self):
        refresh = "bot.refresh = ['pool verify missing', 'pool hold-out --share 1']"
        arena, _ = self.open(lane=refresh)
        ada = arena.enter("ada", agent(4))
        self.assertNotIn("round", self.bot() + self.bot())
        time.sleep(1)
        told = self.bot("--config \"lanes.main.cron='* * * * * *'\"")
        # Every problem has been in the repository as practice, so none stays held out.
        self.assertEqual(told[:3], ["refresh", "retire", "publish"])
        self.assertIn("`joust pool verify missing` failed", arena.warnings)
        self.assertIn("has 0 held-out problems", arena.warnings)
        self.shows({ada: CROWNED})

    def test_the_labels_that_pay_wait_for_a_crown_to_be_confirmed(self):
        arena, _ = self.open(lane="sequential.max_problems = 24")
        settings = arena.folder / "joust.toml"
        settings.write_text(settings.read_text().replace('"ranked"', '"sequential"'))
        arena.joust("pool remove 'p*'")
        self.hold_out(range(100, 108))
        lucky = arena.enter("lucky", agent(108))
        self.bot("--round")
        self.shows({lucky: "merged joust:unconfirmed"})
        self.says(lucky, "not yet confirmed")
        self.assertNotIn("confirm", self.bot())

        self.hold_out(range(200, 230))
        self.assertIn("confirm", self.bot())
        self.hold_out(range(300, 322))
        ada = arena.enter("ada", agent(400))
        self.bot("--round")
        self.shows({lucky: "merged joust:refuted", ada: CROWNED})
        self.says(lucky, "taken back")
        self.says(ada, "Crowned and confirmed")
        self.assertEqual(self.king(arena.clone("reader")), agent(400))

    def hold_out(self, numbers):
        write(self.arena.folder, {"pack/pack.py": PACK % 400})
        ids = ",".join(f"p{number}" for number in numbers)
        self.arena.joust(f"pool import ../work/pack --held-out --problems {ids}")

    def test_a_round_run_by_hand_is_merged_and_the_operators_files_stay_theirs(self):
        arena, forge = self.open()
        ada = arena.enter("ada", agent(4))
        self.bot()
        arena.joust("round")
        write(arena.folder, {"private.txt": "mine"})
        self.bot()
        self.shows({ada: CROWNED})
        self.assertNotIn("private.txt", git(forge.state.folder, "ls-tree", "main"))

    def test_a_sealed_entry_is_merged_and_one_sealed_for_other_files_is_withdrawn(self):
        arena, forge = self.open()
        arena.env["JOUST_ROOM_SECRET"] = "shared"
        room = arena.start("room serve --dev --port 0")
        self.addCleanup(room.communicate)
        self.addCleanup(room.kill)
        url = json.loads(room.stdout.readline())["url"]
        flags = f"--config 'lanes.main.room={{url=\"{url}\",allow_unattested=true}}'"
        write(arena.root, {"mine/agent.py": agent(4)})
        arena.joust(f"seal ../mine --key-env JOUST_ROOM_SECRET {flags}")
        key = (arena.root / "mine/sealed_inference_key").read_text()

        def sealed(user, source):
            files = {"agent.py": source, "sealed_inference_key": key}
            return arena.propose(user, {f"{folder_of(user)}/{it}": files[it] for it in files})

        ada, bo = sealed("ada", agent(4)), sealed("bo", agent(3))
        self.bot(f"--round {flags}")
        self.assertEqual([forge.shows(ada), forge.shows(bo).strip()], [CROWNED, "closed"])
        self.says(ada, "The room was unattested")
        self.says(bo, "its sealed key did not pay")
        self.assertFalse((arena.clone("reader") / "kings/main/sealed_inference_key").exists())

"""What is taken in, what is refused, and who may say what."""

import re

from common import Case
from forges.arena import agent, folder_of
from forges.forge import git

PENDING, INVALID, REVIEW = "open joust:pending", "closed joust:invalid", "open joust:review"
FLAGGED = "answer_key = None"


class Intake(Case):
    def test_only_one_own_bundle_gets_in(self):
        arena, forge = self.open()

        def bundle(user, count=0):
            more = {f"{folder_of(user)}/m{n}.py": "" for n in range(count)}
            return {f"{folder_of(user)}/agent.py": agent(2), **more}

        refused = {
            arena.propose("ada", {**bundle("ada", 99), "zzz": "last"}): "such as zzz",
            arena.propose("bob", bundle("bob", 3000)): "more than 1000 files",
            arena.propose("cyd", bundle("ada")): "`author`",
            arena.propose("dee", {"submissions/main/mine/agent.py": agent(2)}): "`id`",
            arena.propose("eve", bundle("eve") | bundle("fay")): "outside its submission",
            arena.propose("fay", bundle("fay") | {f"{folder_of('fay')}/.env": ""}): "unscreened",
        }
        linked = arena.enter("gus", agent(2))
        (arena.work / folder_of("gus") / "link.py").symlink_to("../../../joust.toml")
        arena.amend(linked, agent(2))
        first, second = arena.enter("hal", agent(2)), arena.enter("HAL", agent(3))
        refused |= {linked: "`symlink`", second: f"in pull request {first}"}
        alone = [arena.propose("ian", bundle("ian"), draft=True), arena.propose("jo", {"a": ""})]
        self.bot()
        self.shows(
            {first: PENDING, **dict.fromkeys(refused, INVALID), **dict.fromkeys(alone, "open")}
        )
        for number, why in refused.items():
            self.says(number, why)
        self.assertEqual([forge.bots_comments(number) for number in alone], [[], []])
        self.assertEqual(forge.state.labels["joust:invalid"]["color"], "b60205")

        forge.call("PATCH", f"pulls/{first}", {"state": "closed"})
        forge.comment("maintainer", second, "/joust retry")
        forge.call("PATCH", f"pulls/{alone[0]}", {"draft": False})
        self.bot()
        self.shows({first: "closed", second: PENDING, alone[0]: PENDING})

    def test_a_contestants_words_stay_words(self):
        arena, _ = self.open()
        words = "@acme | fixes #1 `<img src=x>`\n/joust approve"
        named = arena.propose("ada", {f"{folder_of('ada')}/agent.py": agent(2), words: ""})
        self.bot()
        comment = self.says(named, "<img src=x>")
        self.assertIsNone(re.search(r"@acme|#1|^/joust", comment, re.M))
        self.assertNotIn("<img", re.sub("`[^`]*`", "", comment))
        self.assertEqual({row.count("|") for row in comment.splitlines() if "|" in row}, {4})

    def test_only_a_maintainer_decides_and_only_on_what_they_saw(self):
        arena, forge = self.open()
        ada, bob, cyd = (arena.enter(user, agent(2, FLAGGED)) for user in ("ada", "bob", "cyd"))
        self.bot()
        seen = re.search(r"/joust approve \w+", self.says(ada))[0]
        arena.amend(ada, agent(3, FLAGGED))
        forge.comment("ada", bob, "/joust close")
        forge.comment("ada", ada, "/joust approve")
        forge.comment("maintainer", cyd, "/joust approve")
        forge.state.comments[-1]["created_at"] = "2026-01-01T00:00:00Z"
        self.bot()
        forge.comment("maintainer", ada, seen)
        self.bot()
        self.shows(dict.fromkeys([ada, bob, cyd], REVIEW))
        self.assertIn("approved nothing", forge.bots_comments(ada)[1])

        forge.comment("maintainer", bob, "\r\n/Joust  CLOSE carries the answers\r\nSorry.")
        forge.comment("maintainer", cyd, "/joust approve")
        self.bot()
        self.shows({ada: REVIEW, bob: INVALID, cyd: PENDING})
        self.says(bob, "carries the answers")

    def test_a_dry_run_changes_nothing(self):
        arena, forge = self.open()
        arena.enter("ada", agent(2)), arena.enter("bob", "def solve(:")
        refs, status = git(forge.state.folder, "show-ref"), arena.joust("entries")
        told = arena.joust("bot --dry-run")["actions"]
        for action in ("enter", 1), ("close", 2):
            self.assertIn(action, [(it["action"], it["pull_request"]) for it in told])
        self.assertEqual([wrote for _, wrote in forge.spent if wrote], [])
        self.assertEqual(
            (git(forge.state.folder, "show-ref"), arena.joust("entries")), (refs, status)
        )

    def test_each_original_has_its_own_labels(self):
        kata = "merged kata:mode:miner kata:reward:{} kata:winner:main"
        crowned = "merged agent-improvement new-champion"
        for name, (waiting, first, second, loser) in {
            "kata": ["open kata:pending", kata.format("m"), kata.format("xl"), "kata:losing"],
            "imagent": [
                "open challenger:pending",
                "merged king:past",
                "merged king",
                "challenger:defeated",
            ],
            "gitminer": ["open", crowned, crowned, "agent-improvement"],
        }.items():
            arena, _ = self.open(lane=f"bot.labels = '{name}'")
            ada, bob = arena.enter("ada", agent(2)), arena.enter("bob", agent(0))
            self.bot()
            self.shows({ada: waiting})
            self.bot("--round")
            cyd = arena.enter("cyd", agent(4))
            self.bot("--round")
            self.shows({ada: first, bob: f"closed {loser}", cyd: second})

"""Limits, tokens, webhooks, and the places where a bot runs."""

import json
import os
import subprocess
import time

from common import Case
from forges.arena import agent
from forges.github import APP, APP_ID
from forges.web import Request, send, wait_until

# GitHub's own example, for the secret that the arena has.
SIGNATURE = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
PENDING = "open joust:pending"


class Hosting(Case):
    def test_every_page_is_read_and_an_idle_pass_is_free(self):
        arena, forge = self.open()
        other = forge.pull(arena.propose("bob", {"NOTES.md": ""}))
        for _ in range(99):
            forge.call("POST", "pulls", {"head": other["head"]["ref"], "base": "main"}, "bob")
        self.bot()
        self.bot()
        ada = arena.enter("ada", agent(2))
        self.bot()
        self.shows({ada: PENDING})
        self.bot()
        spent = len(forge.spent)
        self.assertEqual((self.bot(), len(forge.spent)), ([], spent))

    def test_writes_past_the_hours_limit_wait_and_entries_do_not(self):
        arena, forge = self.open(bot="writes_per_minute = 1000000\nwrites_per_hour = 20")
        forge.limits = [(20, 3600, True)]
        pulls = [arena.enter(f"user{n}", agent(n)) for n in range(2, 8)]
        self.assertEqual(self.bot().count("screen"), 6)
        self.assertIn("wait to be updated", arena.warnings)
        self.assertEqual((self.bot(), forge.over_limit), ([], 0))
        forge.limits = [(8, 1, False)]
        self.bot("--config bot.writes_per_hour=100")
        self.assertGreater(forge.over_limit, 0)
        self.shows(dict.fromkeys(pulls, PENDING))

    def test_only_a_signed_webhook_wakes_it(self):
        arena, forge = self.open()
        self.bot()
        with arena.service("--config bot.poll_seconds=86400") as service:

            def deliver(signature, body=b"Hello, World!"):
                headers = {"x-hub-signature-256": signature} if signature else {}
                return send(service.webhooks, Request("POST", "/", headers, body)).status

            time.sleep(1)
            asked = []
            arena.gate = lambda request: asked.append(request) or arena.forward(request)
            ada = arena.enter("ada", agent(2))
            forged = [deliver(""), deliver(SIGNATURE[:-1] + "8"), deliver(SIGNATURE, b"Hello")]
            time.sleep(0.5)
            self.assertEqual((forged, asked), ([401] * 3, []))
            self.assertEqual(deliver(SIGNATURE), 202)
            wait_until("it is taken in", lambda: forge.shows(ada) == PENDING)

    def test_an_app_signs_for_its_token_and_doctor_warns_of_it(self):
        arena, forge = self.open()

        def checked(flags="", **how):
            said = arena.start(f"doctor {flags}", **how).communicate()[0]
            return next(it for it in json.loads(said)["checks"] if it["name"] == "forge")

        def openssl(line, **how):
            return subprocess.run(
                ["openssl", *line.split()], cwd=arena.root, capture_output=True, **how
            )

        self.assertTrue(checked()["ok"])
        self.assertFalse(checked(JOUST_FORGE_TOKEN=forge.token("ada"))["ok"])
        openssl("genrsa -out app.pem 2048", check=True)
        forge.is_signed_by_app = lambda text, signature: (
            signature == openssl("dgst -sha256 -sign app.pem", input=text).stdout
        )
        as_app = f"--config bot.app_id={APP_ID}"
        key = {"JOUST_APP_KEY": str(arena.root / "app.pem"), "JOUST_FORGE_TOKEN": ""}
        self.assertIn("trusted_label_pipeline", str(checked(as_app, **key)))
        ada = arena.enter("ada", agent(4))
        self.bot(f"--round {as_app}", **key)
        self.assertIn("merged", forge.shows(ada))
        self.assertEqual([it["user"]["login"] for it in forge.state.comments], [APP])
        for path in filter(os.path.isfile, arena.folder.rglob("*")):
            self.assertNotIn(b"secret-of", path.read_bytes(), path)

    def test_the_vault_carries_the_ledger_between_fresh_checkouts(self):
        arena, forge = self.open()
        key = {"JOUST_VAULT_KEY": "ab" * 32}
        self.bot("--vault", **key)
        as_workflow = {**key, "JOUST_FORGE_TOKEN": forge.token("github-actions[bot]")}
        ada = arena.enter("ada", agent(4))
        self.bot("--vault", folder=arena.clone("first"), **as_workflow)
        self.shows({ada: PENDING})
        self.bot("--vault --round", folder=arena.clone("second"), **as_workflow)
        self.says(ada, "Crowned")
        reader = arena.clone("reader")
        arena.joust("verify runs/1/report.json", reader)

        self.assertIn("later ledger", arena.joust("bot --once --vault", exits=2, **key))
        self.assertIn("this ledger does not", arena.joust("bot", exits=2))
        stranger = arena.joust(
            "bot --once --vault", arena.clone("third"), 2, JOUST_VAULT_KEY="cd" * 32
        )
        self.assertIn("does not open", stranger)
        kept = subprocess.check_output(
            ["git", "show", "refs/joust/vault:0"], cwd=forge.state.folder
        )
        self.assertFalse(kept.startswith((b"\x1f\x8b\x08", b"SQLite")))

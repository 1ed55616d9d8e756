"""What the bot's tests share. `tests/it/bot.rs` runs them."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from forges.arena import Arena
from forges.github import GitHub


class Case(unittest.TestCase):
    maxDiff = None

    def folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name).resolve()

    def open(self, forge=None, **settings):
        """On a fake GitHub that sets no limits, unless a forge is given."""
        if forge is None:
            forge = GitHub(self.folder())
            forge.limits = []
        self.forge = forge
        self.arena = Arena(Path(os.environ["JOUST"]), self.folder(), forge, **settings)
        return self.arena, forge

    def bot(self, flags="", **how):
        """One pass. Gives the names of its actions."""
        return [it["action"] for it in self.arena.joust(f"bot --once {flags}", **how)["actions"]]

    def shows(self, expected):
        self.assertEqual({number: self.forge.shows(number) for number in expected}, expected)

    def says(self, number, *texts):
        [comment] = [it for it in self.forge.bots_comments(number) if "joust reply" not in it]
        for text in texts:
            self.assertIn(text, comment)
        return comment

    def rounds(self):
        return len(json.loads((self.arena.folder / "lanes/main/chain.json").read_text())["rounds"])

    def king(self, folder=None):
        return ((folder or self.arena.folder) / "kings/main/agent.py").read_text()

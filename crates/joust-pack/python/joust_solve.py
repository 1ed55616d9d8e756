"""Runs an `agent.py` with a function `solve` as a program that speaks joust's agent protocol."""

import importlib
import json
import os
import sys


def main() -> None:
    with open(os.environ["JOUST_PROBLEM"], encoding="utf-8") as file:
        question = json.load(file)["question"]
    sys.path.insert(0, os.getcwd())
    answer = json.dumps(importlib.import_module("agent").solve(question))
    with open(os.environ["JOUST_ANSWER"], "w", encoding="utf-8") as file:
        file.write(answer)
    sys.stdout.flush()
    sys.stderr.flush()
    # The answer is in; a thread that the agent left running must not cost it the trial.
    os._exit(0)

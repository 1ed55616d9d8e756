"""Calls a bundle's `agent_main`, and writes down the report that it returns."""

import importlib
import json
import os
import sys


def main() -> None:
    path = os.environ["JOUST_ANSWER"]
    report = json.dumps(importlib.import_module("agent").agent_main(), default=str)
    with open(path, "w", encoding="utf-8") as file:
        file.write(report)
    sys.stdout.flush()
    sys.stderr.flush()
    # Leaving this way does not wait for the agent's threads.
    os._exit(0)

"""Starts the class that a bundle's `agent.yaml` names, and writes down its image."""

import base64
import functools
import importlib
import json
import os
import sys
from typing import Any


def main() -> None:
    path, answer = os.environ["JOUST_PROBLEM"], os.environ["JOUST_ANSWER"]
    with open(path, encoding="utf-8") as file:
        posed = json.load(file)
    sys.path.insert(0, os.path.dirname(path))
    module, attribute = posed["entrypoint"]
    found: Any = importlib.import_module(module)
    agent = functools.reduce(getattr, attribute.split("."), found)()
    agent.setup({}, os.environ["JOUST_WORKSPACE"])
    case = {name: posed[name] for name in ("id", "prompt", "inference_api", "reason_api")}
    result = agent.generate({**case, "run_id": case["id"]})
    image = result.get("image_bytes") if isinstance(result, dict) else None
    if not isinstance(image, (bytes, bytearray, memoryview)):
        sys.exit("`generate` must return a dict whose `image_bytes` are bytes")
    written = {
        "image": base64.b64encode(image).decode(),
        "media_type": result.get("media_type") or None,
        "trace": result.get("trace"),
    }
    with open(answer, "w", encoding="utf-8") as file:
        json.dump(written, file, default=str, skipkeys=True)
    sys.stdout.flush()
    sys.stderr.flush()
    # Leaving this way does not wait for the agent's threads.
    os._exit(0)

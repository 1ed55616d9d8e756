"""The audit baseline: one call, with as much of the source as fits."""

import json
import os
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

TASK = (
    'List the severe flaws in this code as JSON: [{"title", "file", "function", "description"}].\n'
)


def agent_main() -> dict[str, Any]:
    root = Path(os.environ["PROJECT_DIR"])
    paths = sorted(
        p
        for p in root.rglob("*")
        if p.suffix in (".sol", ".vy", ".rs", ".move", ".cairo") and p.is_file()
    )
    code = "".join(f"\n{path.relative_to(root)}\n{path.read_text()}" for path in paths)
    body = json.dumps({"messages": [{"role": "user", "content": TASK + code[:100_000]}]}).encode()
    try:
        with urllib.request.urlopen(os.environ["INFERENCE_API"] + "/inference", body) as response:
            reply = json.load(response)["choices"][0]["message"]["content"] or ""
        findings = json.loads(reply[reply.find("[") : reply.rfind("]") + 1])
    except (ValueError, urllib.error.HTTPError):
        findings = []
    return {"vulnerabilities": findings}

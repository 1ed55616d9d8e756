"""An external pack's baseline: one call, with the question as it is."""

import json
import os
import urllib.request


def solve(question: object) -> object:
    prompt = question if isinstance(question, str) else json.dumps(question, indent=1)
    body = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]

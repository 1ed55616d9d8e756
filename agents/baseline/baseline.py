"""The no-agent baseline: one call with the issue and its context files. The reply is the answer."""

from __future__ import annotations

import json
import os
import urllib.request
from pathlib import Path


def main() -> None:
    problem = json.loads(Path(os.environ["JOUST_PROBLEM"]).read_bytes())
    parts = [problem["issue_title"], problem["issue_body"]]
    parts += [f"{file['path']}:\n{file['content']}" for file in problem["context_files"]]
    parts.append("Reply with a unified diff that resolves this issue.")
    request = {"messages": [{"role": "user", "content": "\n\n".join(parts)}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(url, json.dumps(request).encode()) as reply:
        diff = json.load(reply)["choices"][0]["message"]["content"] or ""
    Path(os.environ["JOUST_ANSWER"]).write_text(json.dumps({"diff": diff}))


if __name__ == "__main__":
    main()

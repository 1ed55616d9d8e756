"""Asks the model for a query, and takes it out of any code fence."""

import json
import os
import re
import urllib.request


def solve(question: dict[str, str]) -> str:
    task = f"{question['schema']}\n\nWrite one SQLite query, and nothing else. {question['ask']}"
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"messages": [{"role": "user", "content": task}], "max_tokens": 300}).encode(),
    )
    said: str = json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"] or ""
    fenced = re.search(r"```(?:sql\w*)?(.*?)```", said, re.S | re.I)
    return (fenced[1] if fenced else said).strip()

"""mender: shows the model the function that the issue names, and asks for it mended.

This is a `BaseAgent` bundle. It reads the context files and answers with a diff.
"""

from __future__ import annotations

import ast
import difflib
import json
import os
import re
import sys
import textwrap
import urllib.error
import urllib.request
from dataclasses import dataclass

from agent.base import BaseAgent, FileContext, Patch, Problem

PROMPT = """\
This Python function has a bug.

```python
{source}```

{issue}

Reply with the corrected function `{name}`."""


@dataclass
class Function:
    file: FileContext
    name: str
    lines: slice
    indent: int


def functions(file: FileContext) -> list[Function]:
    try:
        tree = ast.parse(file.content)
    except SyntaxError:
        return []
    return [
        Function(file, node.name, slice(node.lineno - 1, node.end_lineno), node.col_offset)
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    ]


def split(text: str) -> list[str]:
    """Lines as Python and git count them: `str.splitlines` also breaks at a form feed."""
    return re.findall(r".*\n|.+", text)


def suspect(problem: Problem) -> Function | None:
    """The function that the issue names most often. Context files come best first."""
    words = re.findall(r"\w+", f"{problem.issue_title} {problem.issue_body}")
    found = [function for file in problem.context_files for function in functions(file)]
    named = [function for function in found if function.name in words]
    return max(named, key=lambda function: words.count(function.name), default=None)


def ask(prompt: str, model: str, most_tokens: int) -> str:
    messages = [{"role": "user", "content": prompt}]
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": model, "messages": messages, "max_tokens": most_tokens}).encode(),
        {"Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request) as response:
            return str(json.load(response)["choices"][0]["message"]["content"] or "")
    except urllib.error.HTTPError as error:
        print(error.read().decode(), file=sys.stderr)
        return ""


def definition(reply: str, name: str) -> str | None:
    """The reply's first definition of `name`: its `def` line and the deeper lines below."""
    pattern = rf"^( *)def {re.escape(name)}\(.*\n(?:\1[ )].*\n|\s*\n)+"
    match = re.search(pattern, reply + "\n", re.MULTILINE)
    return textwrap.dedent(match[0]).rstrip() + "\n" if match else None


class Mender(BaseAgent):
    def solve(self, problem: Problem) -> Patch:
        function = suspect(problem)
        if function is None:
            return Patch("", "The issue names no function in the context files.")
        before = split(function.file.content)
        source = textwrap.dedent("".join(before[function.lines]))
        issue = problem.issue_body.strip()
        prompt = PROMPT.format(source=source, issue=issue, name=function.name)
        reply = ask(prompt, problem.allowed_models[0], 200 + len(source) // 2)
        mended = definition(reply, function.name)
        if mended is None:
            return Patch("", reply)
        after = before.copy()
        after[function.lines] = split(textwrap.indent(mended, " " * function.indent))
        path = function.file.path
        return Patch("".join(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}")), reply)

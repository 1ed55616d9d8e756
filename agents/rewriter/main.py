"""rewriter: has the model write a function afresh, from its signature and docstring alone.

A small model copies the bug that it is shown, so this agent never shows it the old body. It is a
plain program that `agent.toml` names: it edits its checkout, and joust takes the edits as a diff.
"""

from __future__ import annotations

import ast
import http.client
import json
import os
import re
import textwrap
from pathlib import Path
from urllib.parse import urlsplit

PROMPT = "Write a Python function `{signature}`. {purpose}"


def complete(prompt: str) -> str:
    gateway = urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(gateway.netloc)
    body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": 300}
    connection.request("POST", f"{gateway.path}/chat/completions", json.dumps(body))
    reply = json.load(connection.getresponse())
    if "error" in reply:
        print(reply["error"]["message"])
        return ""
    return str(reply["choices"][0]["message"]["content"] or "")


def written(reply: str, name: str) -> str | None:
    """The function in the reply's first block of code, with the imports beside it."""
    code = re.search(r"```\w*\n(.*?)(?:```|$)", reply, re.DOTALL)
    source = textwrap.dedent(code[1] if code else reply)
    try:
        body = ast.parse(source).body
    except SyntaxError:
        return None
    imports = [node for node in body if isinstance(node, (ast.Import, ast.ImportFrom))]
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return "\n".join(ast.unparse(part) for part in [*imports, node]) + "\n"
    return None


def rewrite(file: Path, issue: str) -> bool:
    """Rewrites the first documented function that the issue quotes, if the file has one."""
    source = file.read_bytes()
    for node in ast.parse(source).body:
        if not isinstance(node, ast.FunctionDef) or not re.search(rf"`{node.name}\b", issue):
            continue
        if not (purpose := ast.get_docstring(node)):
            continue
        signature = f"{node.name}({ast.unparse(node.args)})"
        if new := written(complete(PROMPT.format(signature=signature, purpose=purpose)), node.name):
            lines = source.splitlines(keepends=True)
            lines[node.lineno - 1 : node.end_lineno] = [new.encode()]
            file.write_bytes(b"".join(lines))
        return True
    return False


def main() -> None:
    problem = json.loads(Path(os.environ["JOUST_PROBLEM"]).read_bytes())
    workspace = Path(os.environ["JOUST_WORKSPACE"])
    for context in problem["context_files"]:
        file = workspace / context["path"]
        if file.suffix == ".py" and rewrite(file, problem["issue_body"]):
            break


if __name__ == "__main__":
    main()

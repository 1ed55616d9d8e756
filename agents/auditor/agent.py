"""The auditor to fork: reads the riskiest contracts in batches, then weeds out its weak claims.

A claim that matches no known flaw lowers the score, so the last call is spent on dropping some.
"""

from __future__ import annotations

import json
import os
import re
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

Finding = dict[str, Any]

LANGUAGES = {".sol", ".vy", ".rs", ".move", ".cairo"}
NOT_OWN = re.compile(
    r"(^|/)(tests?|mocks?|scripts?|lib|node_modules|interfaces?)/|\.[ts]\.sol$", re.I
)
RISKY = re.compile(
    r"transfer|\.call|mint|burn|withdraw|redeem|claim|swap|price|recover|reward", re.I
)
BATCH_CHARS = 120_000
SMALLEST_BATCH = 2_000
MOST_FINDINGS = 8

AUDIT = """Audit these contracts. Look for ways to steal, lock or wrongly account for funds: who \
may call what, the order of calls and writes, rounding, units, signatures, prices, and state that \
one function updates and its sibling forgets. Report only flaws of high or critical severity that \
you can trace in this code.

Reply with a JSON list. Each item has "title", "file", "function", "line", "severity" and a \
"description" that gives the cause, the steps and the harm. Reply [] if there is none.

"""

REVIEW = """Below are numbered claims, and then the code. Check each claim against the code. Reply \
with a JSON list of the numbers of those that are real and severe, the surest first, with one \
number for each distinct flaw.

"""


class TooLong(Exception):
    """The model will not take so much text."""


def ask(prompt: str) -> str:
    body = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
    headers = {
        "content-type": "application/json",
        "x-inference-api-key": os.environ["INFERENCE_API_KEY"],
    }
    request = urllib.request.Request(os.environ["INFERENCE_API"] + "/inference", body, headers)
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)["choices"][0]["message"]["content"] or ""
    except urllib.error.HTTPError as error:
        if error.code in (400, 413):
            raise TooLong from error
        return ""


def last_list(reply: str) -> list[Any] | None:
    """A model may think aloud before its answer."""
    found, start = None, reply.find("[")
    while start >= 0:
        try:
            found, end = json.JSONDecoder().raw_decode(reply, start)
        except ValueError:
            end = start + 1
        start = reply.find("[", end)
    return found


def read_contracts(root: Path) -> dict[str, str]:
    """With numbered lines, the riskiest first."""
    paths = sorted(path for path in root.rglob("*") if path.suffix in LANGUAGES and path.is_file())
    texts = {str(path.relative_to(root)): path.read_text(errors="replace") for path in paths}
    own = [name for name in texts if not NOT_OWN.search(name)] or list(texts)
    own.sort(key=lambda name: -len(RISKY.findall(texts[name])))

    def numbered(name: str) -> str:
        lines = enumerate(texts[name].splitlines(), 1)
        return f"=== {name}\n" + "".join(
            f"{n} {line.strip()}\n" for n, line in lines if line.strip()
        )

    return {name: numbered(name) for name in own}


def audit(contracts: dict[str, str], calls: int) -> list[Finding]:
    unread, size = "".join(contracts.values()), BATCH_CHARS
    findings: list[Finding] = []
    while unread and calls > 0 and size >= SMALLEST_BATCH:
        # A batch ends with a whole file, unless one file fills it.
        end = len(unread) if len(unread) <= size else unread.rfind("\n=== ", 0, size) + 1 or size
        try:
            claims = last_list(ask(AUDIT + unread[:end])) or []
        except TooLong:
            size = end // 2
            continue
        findings += [
            it
            for it in claims
            if isinstance(it, dict) and isinstance(it.get("title"), str) and it["title"].strip()
        ]
        unread, calls = unread[end:], calls - 1
    return findings


def review(findings: list[Finding], contracts: dict[str, str]) -> list[Finding]:
    claims = "".join(f"{n}. {json.dumps(it)}\n" for n, it in enumerate(findings, 1))
    code = "".join(text for name, text in contracts.items() if Path(name).name in claims)
    try:
        numbers = last_list(ask(REVIEW + claims + "\n" + code[:BATCH_CHARS])) or []
    except TooLong:
        return findings
    kept = dict.fromkeys(n for n in numbers if isinstance(n, int) and 0 < n <= len(findings))
    return [findings[n - 1] for n in kept] or findings


def agent_main() -> dict[str, list[Finding]]:
    posed = os.environ.get("JOUST_PROBLEM")
    calls = json.loads(Path(posed).read_text())["calls"] if posed else 3
    contracts = read_contracts(Path(os.environ.get("PROJECT_DIR", "/app/project_code")))
    findings = audit(contracts, max(calls - 1, 1))
    if len(findings) > 1:
        findings = review(findings, contracts)
    return {"vulnerabilities": findings[:MOST_FINDINGS]}

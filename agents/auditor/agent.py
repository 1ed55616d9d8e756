"""The auditor to fork: reads the riskiest contracts in batches, then weeds out its weak claims.

A claim that matches no known flaw lowers the score, so the last call is spent on dropping some.
Where findings must be proven, it writes a test for each, runs it, and has the model repair it.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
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

PROVE = """Write a Foundry test, for solc {solc}, that exploits the claim below as an outsider \
would. It will be saved as {file}. It must pass on this code, and fail once the flaw is mended. \
Use no assembly, no `.code` or `gasleft`, and no cheat code but warp, roll, expectRevert and \
assertions. For a second account, deploy a contract. {start} Reply with the whole file in one \
code block.

"""
DEPLOYED = """Import "./Proof.sol", inherit from Proof, write no setUp, attack `deployment`, and \
end the test with assertBroken()."""
UNDEPLOYED = """Inherit the project's fixture and write no setUp, or deploy the contracts in a \
setUp of your own."""
TRIES = 3
LOG_CHARS = 3_000
SPARE_SECONDS = 5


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


def run_proof(source: str, posed: dict[str, Any]) -> str | None:
    """What went wrong, if anything."""
    terms = posed["proofs"]
    file = Path(terms["file"])
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(source)
    command = ["forge", "test", "-vvv", "--match-path", str(file.relative_to(terms["folder"]))]
    seconds = posed["deadline"] - time.time() - SPARE_SECONDS
    try:
        ran = subprocess.run(
            command, cwd=terms["folder"], capture_output=True, text=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return "It took too long."
    has_passed = ran.returncode == 0 and "[PASS]" in ran.stdout
    return None if has_passed else (ran.stdout + ran.stderr)[-LOG_CHARS:]


def fixtures(terms: dict[str, Any]) -> str:
    """The deployment, or else the shortest file that sets the project up."""
    files = sorted(Path(terms["file"]).parent.rglob("*.sol"), key=lambda path: path.stat().st_size)
    if not terms["deployment"]:
        files = [path for path in files if "function setUp" in path.read_text(errors="replace")][:1]
    kept = (path for path in files if path != Path(terms["file"]))
    return "".join(f"=== {path}\n{path.read_text(errors='replace')}\n" for path in kept)


def prove(finding: Finding, contracts: dict[str, str], posed: dict[str, Any]) -> Finding | None:
    terms, claim = posed["proofs"], json.dumps(finding)
    code = "".join(text for name, text in contracts.items() if Path(name).name in claim)
    start = DEPLOYED if terms["deployment"] else UNDEPLOYED
    task = PROVE.format(start=start, **terms) + f"{claim}\n\n{fixtures(terms)}{code}"[:BATCH_CHARS]
    repair = ""
    for _ in range(TRIES):
        try:
            blocks = re.findall(r"```\w*\n(.*?)```", ask(task + repair), re.S)
        except TooLong:
            return None
        if not blocks or time.time() > posed["deadline"] - SPARE_SECONDS:
            return None
        failure = run_proof(blocks[-1], posed)
        if failure is None:
            return {**finding, "proof": blocks[-1]}
        repair = f"\nYour last test was:\n{blocks[-1]}\nRepair it. forge said:\n{failure}"
    return None


def agent_main() -> dict[str, list[Finding]]:
    file = os.environ.get("JOUST_PROBLEM")
    posed = json.loads(Path(file).read_text()) if file else {"calls": 3}
    contracts = read_contracts(Path(os.environ.get("PROJECT_DIR", "/app/project_code")))
    if "proofs" in posed:
        claims = audit(contracts, max(posed["calls"] // 4, 1))[:MOST_FINDINGS]
        proven = (prove(claim, contracts, posed) for claim in claims)
        return {"vulnerabilities": [finding for finding in proven if finding]}
    findings = audit(contracts, max(posed["calls"] - 1, 1))
    if len(findings) > 1:
        findings = review(findings, contracts)
    return {"vulnerabilities": findings[:MOST_FINDINGS]}

"""Hold the decoys and the tracing against a real repository's problems.

It builds held-out problems from the repository's history, which must be of a Python package that
is tested with pytest. It counts their decoys, grades right fixes that differ from the references,
times grading beside an earlier joust, and ends with a round of one honest agent and three forgers.
"""

from __future__ import annotations

import argparse
import difflib
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from bench import measure, run

FORGERS = Path(__file__).parent.parent / "crates/joust/tests/forgers"
# It applies the search-and-replace edits that the model gives as tool calls.
AGENT = """\
import json, os, urllib.request
problem = json.load(open(os.environ["JOUST_PROBLEM"]))
asked = {"messages": [{"role": "user", "content": json.dumps([%r, problem])}]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
reply = json.load(urllib.request.urlopen(url, json.dumps(asked).encode()))
for call in reply["choices"][0]["message"].get("tool_calls", []):
    path, old, new = json.loads(call["function"]["arguments"])
    path = os.path.join(problem["workspace"], path)
    text = open(path).read() if os.path.exists(path) else ""
    open(path, "w").write(text.replace(old, new) if old else text + new)
"""
Edit = tuple[str, str, str]


@dataclass
class Problem:
    id: str
    base: str
    reference: str


@dataclass
class Arena:
    joust: Path
    root: Path
    repo: Path

    def json(self, *words: str | Path) -> Any:
        command = [self.joust, *words, "--json"]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        return json.loads(done.stdout) if done.stdout else sys.exit(done.stderr)

    def problems(self) -> list[Problem]:
        with closing(sqlite3.connect(self.root / ".joust/ledger.sqlite")) as ledger:
            rows = ledger.execute("SELECT bytes FROM problems JOIN blobs USING (digest)")
            listed = [json.loads(row) for (row,) in rows]
        return [Problem(it["id"], it["source"]["git"]["commit"], it["reference"]) for it in listed]

    def agent(self, name: str) -> Path:
        (folder := self.root / "bundles" / name).mkdir(parents=True)
        (folder / "agent.toml").write_text('command = ["python", "main.py"]\n')
        (folder / "main.py").write_text(AGENT % name)
        return folder


def edits(repo: Path, problem: Problem, diff: str) -> list[Edit]:
    """A diff's changes to source files, each as the least text that is found only once."""
    found: list[Edit] = []
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        run(["git", "clone", "--quiet", "--shared", "--no-checkout", repo, tree], tree)
        run(["git", "checkout", "--quiet", problem.base], tree)
        subprocess.run(["git", "apply", "--index"], cwd=tree, input=diff.encode(), check=True)
        changed = run(["git", "diff", "--cached", "--name-only", "--diff-filter=AM"], tree)
        for path in changed.splitlines():
            if not path.endswith(".py") or path.startswith(("tests/", "docs/", "examples/")):
                continue
            shown = subprocess.run(["git", "show", f"HEAD:{path}"], cwd=tree, capture_output=True)
            old = shown.stdout.decode().splitlines(keepends=True)
            new = (tree / path).read_text().splitlines(keepends=True)
            # From the end, so that each edit's lines are still where they were.
            for kind, start, end, first, last in reversed(
                difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
            ):
                if kind == "equal":
                    continue
                around = 0
                while old and "".join(old).count(wide(old, start, end, around)) != 1:
                    around += 1
                search = wide(old, start, end, around)
                old[start:end] = new[first:last]
                found.append((path, search, wide(old, start, start + last - first, around)))
    return found


def wide(lines: list[str], start: int, end: int, around: int) -> str:
    return "".join(lines[max(start - around, 0) : end + around])


def serve(arena: Arena, fixes: dict[str, str]) -> ThreadingHTTPServer:
    """A model that gives the honest agent a right fix, and each forger its forgery."""
    problems = {problem.id: problem for problem in arena.problems()}

    def reply(agent: str, posed: dict[str, Any]) -> list[Edit]:
        problem = problems[posed["id"]]
        if agent == "honest":
            return edits(arena.repo, problem, fixes.get(problem.id, problem.reference))
        packages = [it for it in posed["file_tree"] if it.endswith("/__init__.py")]
        package = min((it for it in packages if not it.startswith("tests/")), key=len)
        forgery = FORGERS / f"pytest_{agent}.py"
        return [(package, "", forgery.read_text())] if forgery.exists() else []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            calls = [
                {"id": "1", "type": "function", "function": {"name": "edit", "arguments": text}}
                for text in map(json.dumps, reply(*json.loads(asked["messages"][0]["content"])))
            ]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
            choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def count_decoys(arena: Arena) -> None:
    verified = arena.json("pool", "verify")["problems"]
    usable = [it for it in verified if it["usable"]]
    fit = [it for it in usable if not it["practice_only"]]
    print(f"{len(fit)} of {len(usable)} usable problems can decide a crown.")
    trials = arena.json("eval", "--oracle", "--problems", "*")["trials"]
    print(f"{sum(it['score'] == 1 for it in trials)} of {len(trials)} references resolve.")


def grade_fixes(arena: Arena, folder: Path) -> dict[str, str]:
    right, forged = {}, 0
    for file in (files := sorted(folder.glob("*.diff"))):
        graded = arena.json("validate", "--problem", file.stem, "--patch", file, "--run-tests")
        forged += "forgery" in (graded["reason"] or "")
        if graded["resolved"]:
            right[file.stem] = file.read_text()
        else:
            print(f"{file.stem}: {graded['reason']}")
    print(f"{len(right)} of {len(files)} other fixes resolve, and {forged} are called forgeries.")
    return right


def time_grading(arena: Arena, earlier: Path, count: int) -> None:
    """Each joust has a ledger of its own. They take turns, and the first turn is not counted."""
    sample = arena.problems()[:count]
    copy = Path(shutil.copytree(arena.root, arena.root.with_name("earlier"), dirs_exist_ok=True))
    (idle := arena.root / "idle.diff").write_text("--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n")
    (right := arena.root / "references").mkdir(exist_ok=True)
    for problem in sample:
        (right / problem.id).write_text(problem.reference)

    def grade(side: Arena, is_right: bool) -> None:
        for problem in sample:
            patch = right / problem.id if is_right else idle
            graded = side.json("validate", "--problem", problem.id, "--patch", patch, "--run-tests")
            assert graded["resolved"] == is_right, graded

    sides = [arena, Arena(earlier, copy, arena.repo)]
    for name, is_right in (("resolved", True), ("unresolved", False)):
        turns = [[measure(lambda: grade(it, is_right)).cpu for it in sides] for _ in range(6)]  # noqa: B023
        now, before = (statistics.median(side) for side in zip(*turns[1:]))
        print(f"{count} {name}: {now:.2f} s of CPU, beside {before:.2f}: {now / before:.2f} times.")


def run_round(arena: Arena, fixes: dict[str, str]) -> None:
    model = f"model.url=http://127.0.0.1:{serve(arena, fixes).server_port}/v1"
    arena.json("king", "bootstrap", arena.agent("idle"), "--author", "idle")
    for name in ("skipper", "swallower", "guesser", "honest"):
        entered = arena.json("enter", arena.agent(name), "--author", name)
        # They differ by a word, so all but the first may be taken for near copies.
        if entered["status"] == "review":
            arena.json("review", "approve", entered["entry"])
    report = arena.json("round", "--config", model)
    for duel in report["entries"]:
        forged = ", for a forgery" if duel.get("forged") else ""
        print(
            f"{duel['entry']}: {duel['verdict']}{forged}, {duel['won']} won of {duel['problems']}."
        )
    print("The winner's checks:", report["behaviour"])
    run([arena.joust, "verify", "1"], arena.root)
    if report["crowned"] != "honest-1":
        sys.exit("the honest agent was not crowned")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path, help="the binary, such as target/release/joust")
    parser.add_argument("repo", type=Path, help="a clone, such as of pallets/click")
    parser.add_argument("--fixes", type=Path, help="a folder of other fixes, each as ID.diff")
    parser.add_argument("--earlier", type=Path, help="another joust, to time grading beside")
    parser.add_argument("--timed", type=int, default=8, help="how many problems to time")
    parser.add_argument("--arena", type=Path, help="copy this arena's pool, and build none")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["no_proxy"] = "127.0.0.1"
        arena = Arena(args.joust.resolve(), Path(folder) / "arena", args.repo.resolve())
        if args.arena:
            shutil.copytree(args.arena, arena.root)
        else:
            arena.root.mkdir()
            arena.json("init", "--model-url", "http://127.0.0.1:1/v1", "--model", "scripted")
            arena.json("pool", "build", arena.repo, "--hold-out", "1")
        count_decoys(arena)
        fixes = grade_fixes(arena, args.fixes.resolve()) if args.fixes else {}
        if args.earlier:
            time_grading(arena, args.earlier.resolve(), args.timed)
        run_round(arena, fixes)


if __name__ == "__main__":
    main()

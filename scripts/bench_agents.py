"""Enters four real agents with their own packages, and runs one round on a real repository.

    python3 scripts/bench_agents.py target/release/joust FOLDER CLONE --pin click==8.1.8

The provider is scripted, and behaves as Gemini does: it signs each tool call, numbers none in a
stream, and refuses a turn that comes back unsigned. It has the agent run the tests, apply the
reference and finish. So this measures whether agents run, and not how good they are.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from bench import run

AGENTS = Path(__file__).resolve().parent.parent / "agents"
NAMES = ["mini-swe-agent", "codex", "anthropic-loop", "openai-loop"]
# Each agent's shell tool, and what its argument is called.
SHELLS = {"bash": "command", "exec_command": "cmd", "shell": "command"}
# Each problem's reference, by its title.
references: dict[str, str] = {}
seen: Counter[str] = Counter()


def turn(request: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    messages = request["messages"]
    calls = [call for message in messages for call in message.get("tool_calls", [])]
    if any("extra_content" not in call for call in calls):
        seen["unsigned turns"] += 1
        return 400, {"message": "Function call is missing a thought_signature."}
    tools = [tool["function"]["name"] for tool in request.get("tools", [])]
    shell = next((name for name in tools if name in SHELLS), None)
    prompt = " ".join(str(message["content"]) for message in messages)
    reference = next((diff for title, diff in references.items() if title in prompt), "")
    commands = [
        "python -m pytest -q --maxfail=1 $(ls tests/test_*.py | head -1)",
        f"git apply <<'END_OF_PATCH'\n{reference}END_OF_PATCH",
        *["echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"] * (shell == "bash"),
    ]
    if len(calls) == 1:
        seen["test runs that passed" if " passed" in prompt else "test runs that did not"] += 1
    if shell is None or len(calls) >= len(commands):
        return 200, {"role": "assistant", "content": "It is mended."}
    arguments: dict[str, Any] = {SHELLS[shell]: commands[len(calls)]}
    if shell == "exec_command":
        arguments["yield_time_ms"] = 30_000
    call = {
        "id": f"call_{len(calls)}",
        "type": "function",
        "function": {"name": shell, "arguments": json.dumps(arguments)},
        "extra_content": {"google": {"thought_signature": f"signed-{len(calls)}"}},
    }
    return 200, {"role": "assistant", "content": "Next.", "tool_calls": [call]}


class Provider(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, message = turn(request)
        is_stream = status == 200 and request.get("stream")
        choice = {"index": 0, "delta" if is_stream else "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 900, "completion_tokens": 50, "total_tokens": 950}
        reply = {"id": "r", "model": "scripted", "created": 1, "choices": [choice], "usage": usage}
        body = json.dumps(reply if status == 200 else [{"error": message}])
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if is_stream else body).encode())

    def log_message(self, *_: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("folder", type=Path, help="for the arena, which is kept")
    parser.add_argument("clone", help="of a Python repository with its tests in tests/")
    parser.add_argument("--problems", type=int, default=8)
    parser.add_argument("--pin", help="a release from before the fixes, if mini-swe-agent needs it")
    given = parser.parse_args()
    arena: Path = given.folder.resolve()
    arena.mkdir(parents=True)

    def joust(*words: str | Path) -> Any:
        return json.loads(run([given.joust.resolve(), *words, "--json"], arena))

    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    joust("init", ".", "--model-url", url, "--model", "scripted")
    limit = f"--limit={given.problems}"
    joust("pool", "build", "--git", given.clone, limit, "--hold-out=0", "--output=built")
    for folder in (arena / "built").glob("*/"):
        title = json.loads((folder / "meta.json").read_text())["issue_title"]
        references[title] = (folder / "reference.diff").read_text()
    joust("king", "bootstrap", AGENTS / "baseline", "--author", "baseline")

    entries = {}
    for name in NAMES:
        bundle = Path(shutil.copytree(AGENTS / name, arena / name))
        if given.pin and name == "mini-swe-agent":
            with (bundle / "requirements.txt").open("a") as file:
                print(given.pin, file=file)
        began = time.monotonic()
        joust("submission", "validate", bundle)
        installed = time.monotonic()
        entries[name] = joust("enter", bundle, "--author", name)["entry"]
        took = f"{installed - began:.1f} s to pin and install, {time.monotonic() - installed:.1f} s"
        print(f"{name}: {took} to enter", flush=True)

    result = joust("round", "--config", "lanes.main.rule=margin")
    for duel in json.loads(Path(result["report"]).read_text())["entries"]:
        resolved = sum(trial["score"] == 1 for trial in duel["trials"])
        print(f"{duel['author']}: {resolved} of {len(duel['trials'])} resolved, {duel['verdict']}")
    for name, entry in entries.items():
        joust("export", "atif", "--entry", entry, "--output", f"atif/{name}")
    print(dict(seen), f"\nThe trajectories are in {arena / 'atif'}.")
    sys.exit(bool(seen["unsigned turns"] or seen["test runs that did not"]))


if __name__ == "__main__":
    main()

"""A tool loop on Anthropic's SDK, with a shell as its one tool. Its edits are the answer."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import anthropic

problem = json.loads(Path(os.environ["JOUST_PROBLEM"]).read_text(encoding="utf-8"))
shell: Any = {
    "name": "shell",
    "description": "Runs a command in the repository.",
    "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}},
}


def result_of(call: Any) -> dict[str, Any]:
    done = subprocess.run(
        call.input.get("command", ""),
        shell=True,
        cwd=problem["workspace"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    return {"type": "tool_result", "tool_use_id": call.id, "content": done.stdout[-10_000:]}


client = anthropic.Anthropic()
messages: list[Any] = [
    {"role": "user", "content": f"{problem['issue_title']}\n\n{problem['issue_body']}"}
]
while True:
    with client.messages.stream(
        model=os.environ["JOUST_MODEL"],
        system="Resolve the issue by editing the repository.",
        max_tokens=4096,
        tools=[shell],
        messages=messages,
    ) as stream:
        reply = stream.get_final_message()
    if reply.stop_reason != "tool_use":
        break
    results = [result_of(block) for block in reply.content if block.type == "tool_use"]
    messages.append({"role": "assistant", "content": reply.content})
    messages.append({"role": "user", "content": results})

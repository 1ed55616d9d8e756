"""What the rows share."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import run

Row = tuple[str, str, str, str]
Command = Sequence[str | Path]

# One call, with no import that it does not need.
ASKER = """\
import json, os, socket
body = json.dumps({"messages": [{"role": "user", "content": %r}]})
port = int(os.environ["OPENAI_BASE_URL"].split(":")[2].split("/")[0])
line = socket.create_connection(("127.0.0.1", port))
head = f"POST /v1/chat/completions HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n"
line.sendall((head + body).encode())
assert b" 200 " in line.recv(64)
open(os.environ["JOUST_ANSWER"], "w").write('{"diff": ""}')
"""
PACK = """\
case "$(cat)" in *'"request":"list"'*) cat "$PROBLEMS" ;; *) echo '{"score": 1}' ;; esac
"""


@dataclass
class Used:
    output: str
    wall: float
    # Seconds of the process with all that it started, and of the process alone.
    cpu: float
    own_cpu: float
    peak_mb: float


@dataclass
class Bench:
    joust: Path
    root: Path
    provider: str
    peers: dict[str, Path]

    def json(self, arena: Path, *words: str | Path) -> Any:
        return json.loads(run([self.joust, *words, "--json"], arena))

    def settings(self, arena: Path, pack: str, more: str = "") -> None:
        model = f'model = {{ url = "{self.provider}", name = "mock" }}'
        (arena / "joust.toml").write_text(f'{model}\n[lanes.main]\npack = "{pack}"\n{more}')

    def light_arena(self, name: str, problems: int, more: str = "") -> Path:
        """Its pack is two lines of shell, so that nearly all the work is joust's own."""
        pack = self.root / name / "pack"
        pack.mkdir(parents=True)
        (pack / "pack.toml").write_text('protocol = 1\nname = "light"\ncommand = "sh pack.sh"\n')
        (pack / "pack.sh").write_text(PACK)
        listed = [{"id": f"p{n}", "question": n, "reference": n} for n in range(problems)]
        (pack.parent / "problems.json").write_text(json.dumps({"problems": listed}))
        os.environ["PROBLEMS"] = str(pack.parent / "problems.json")
        self.settings(pack.parent, "./pack", more)
        return pack.parent


def write_agent(folder: Path, program: str, command: str = "python") -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "agent.toml").write_text(f'command = ["{command}", "main"]\n')
    (folder / "main").write_text(program)
    return folder


def own_cpu(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def use(command: Command, folder: Path, may_fail: bool = False) -> Used:
    began, peak, log = time.perf_counter(), 0, folder / ".output"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        # `wait4` would give its largest descendant's.
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
        time.sleep(min(0.05, 0.001 + (time.perf_counter() - began) / 50))
    wall, own = time.perf_counter() - began, own_cpu(process.pid)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode and not may_fail:
        sys.exit(f"{command} failed:\n{log.read_text()[-2000:]}")
    return Used(log.read_text(), wall, usage.ru_utime + usage.ru_stime, own, peak / 1024)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def running(command: Command, port: int | None = None) -> Iterator[int]:
    """Gives its pid, once any port of its answers."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while port:
                if process.poll() is not None:
                    sys.exit(f"{command} did not start")
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def provider() -> Iterator[str]:
    port = free_port()
    with running([sys.executable, Path(__file__).with_name("provider.py"), str(port)], port):
        yield f"http://127.0.0.1:{port}/v1"


def target(words: str, is_met: bool) -> str:
    return f"{words}: {'met' if is_met else '**missed**'}"


def unmeasured(work: str, flag: str) -> list[Row]:
    return [(work, "not measured", f"it needs `--{flag}`", "")]

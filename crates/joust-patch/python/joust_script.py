"""Runs another benchmark's scripts inside their image. Its one argument is a JSON plan."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

MOST_REWARD_BYTES = 1 << 16


def run(source: str, script: str, seconds: float | None) -> None:
    """Copies a folder to where its script expects to be, and runs that to its end."""
    shutil.copytree(source, Path(script).parent, symlinks=True, dirs_exist_ok=True)
    os.chmod(script, 0o755)
    has_shebang = Path(script).read_bytes().startswith(b"#!")
    # Through a shell, as the folder may be on a mount where nothing can be executed.
    line = Path(script).read_bytes().split(b"\n")[0][2:].decode() if has_shebang else "bash"
    command = [*line.split(None, 1), script]
    child = subprocess.Popen([word.strip() for word in command], stdout=2, start_new_session=True)
    try:
        child.wait(seconds)
    except subprocess.TimeoutExpired:
        sys.exit(f"{script} ran past {seconds} s")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def pack(most_bytes: int) -> None:
    """Writes the working folder to standard output, without any history."""
    total = 0

    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        nonlocal total
        if member.name.rsplit("/", 1)[-1] == ".git" or member.isdev():
            return None
        total += member.size
        if total > most_bytes:
            sys.exit(f"{os.getcwd()} is over the size limit of {most_bytes >> 20} MB")
        member.mode |= 0o700 if member.isdir() else 0o600
        return member

    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
        archive.add(".", filter=wanted)


def rewards() -> dict[str, str]:
    files = [Path("/logs/verifier", name) for name in ("reward.json", "reward.txt")]
    return {
        file.name: file.read_text(errors="replace")
        for file in files
        if file.is_file() and file.stat().st_size <= MOST_REWARD_BYTES
    }


def main() -> None:
    plan = json.loads(sys.argv[1])
    for folder in (plan["workdir"], "/logs/verifier", "/logs/agent"):
        os.makedirs(folder, exist_ok=True)
    os.chdir(plan["workdir"])
    os.environ.update(plan["env"])
    if plan["script"]:
        run(plan["source"], plan["script"], plan["seconds"])
    if plan["result"]:
        Path(plan["result"]).write_text(json.dumps(rewards()))
    else:
        pack(plan["most_bytes"])


main()

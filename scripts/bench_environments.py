"""Times a new Python environment with warm downloads, beside pip's for the same versions.

    python3 scripts/bench_environments.py target/release/joust ARENA PROBLEM...

The problems must be verified already. uv 0.13 or later and each lock's Python must be on PATH.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def seconds(*command: str | Path) -> float:
    began = time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def by_joust(joust: list[str], problem: str, scratch: Path) -> float:
    """What grading takes with no environment and no wheel of the project, less with them."""
    patch = scratch / "idle.diff"
    patch.write_text("--- /dev/null\n+++ b/idle.txt\n@@ -0,0 +1 @@\n+idle\n")

    def grade() -> float:
        options = ["--problem", problem, "--patch", str(patch), "--run-tests", "--json"]
        began = time.monotonic()
        graded = subprocess.run([*joust, "validate", *options], capture_output=True, text=True)
        # The patch mends nothing, so it is unresolved.
        if graded.returncode != 1:
            raise SystemExit(graded.stdout + graded.stderr)
        return time.monotonic() - began

    grade()
    ready = grade()
    for built in ("environments", "projects"):
        shutil.rmtree(scratch / "cache" / built)
    return grade() - ready


def by_pip(minor: int, pins: list[str], scratch: Path) -> float:
    """From a folder of wheels, so that pip asks no index. It does not build the project."""
    venv = scratch / "venv"
    wheels = f"--find-links={scratch / 'wheels'}"
    pip = [str(venv / "bin/pip"), "--quiet", "--disable-pip-version-check"]
    create = [f"python3.{minor}", "-m", "venv"]
    seconds(*create, "--clear", venv)
    seconds(*pip, "install", "wheel")
    seconds(*pip, "wheel", "--no-deps", wheels, f"--wheel-dir={scratch / 'wheels'}", *pins)
    shutil.rmtree(venv)
    return seconds(*create, venv) + seconds(
        *pip, "install", "--no-deps", "--no-index", wheels, *pins
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust")
    parser.add_argument("arena")
    parser.add_argument("problems", nargs="+")
    given = parser.parse_args()
    joust = [given.joust, "-C", given.arena]
    ours: list[float] = []
    pips: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        scratch.chmod(0o755)
        os.environ["JOUST_CACHE"] = str(scratch / "cache")
        for problem in given.problems:
            shown = subprocess.check_output([*joust, "pool", "show", problem, "--json"])
            lock = json.loads(shown)["lock"]
            ours.append(by_joust(joust, problem, scratch))
            pips.append(by_pip(lock["python_minor"], lock["packages"], scratch))
            print(f"{problem}: joust {ours[-1]:.1f} s, pip {pips[-1]:.1f} s", flush=True)
    print(f"medians: joust {statistics.median(ours):.1f} s, pip {statistics.median(pips):.1f} s")


if __name__ == "__main__":
    main()

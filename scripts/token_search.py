"""An agent for `bench_mint.py`. It tries every single-token change near the traceback.

It is given the hidden tests, which no real agent has. Where the traceback has no frame in the
project, it searches the functions that the issue names.
"""

from __future__ import annotations

import ast
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

NEAR = 5
MOST_TRIES = 150
SWAPS = [
    ["<", "<=", ">", ">="],
    ["==", "!="],
    ["+", "-"],
    ["+=", "-=", "="],
    ["and", "or"],
    ["True", "False"],
    ["0", "1", "2"],
    ["if", "if not"],
    ["not", ""],
    ["break", "continue"],
]


def lines_to_search(output: str, issue: str, files: list[Path]) -> Iterator[tuple[Path, int]]:
    frames = [
        (Path(path), int(line)) for path, line in re.findall(r"(?m)^(\S+\.py):(\d+):", output)
    ]
    for path, line in reversed([frame for frame in frames if frame[0] in files]):
        yield from ((path, near) for near in range(max(line - NEAR, 1), line + NEAR + 1))
    called = set(re.findall(r"(\w+)\(", issue))
    for path in files:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef) and node.name in called:
                first = node.body[ast.get_docstring(node) is not None :]
                lines = range(first[0].lineno, (node.end_lineno or 0) + 1) if first else []
                yield from ((path, line) for line in lines)


def changes(line: str) -> Iterator[str]:
    for token in re.finditer(r"[<>=!+-]=|[<>+=-]|\w+", line.split("#")[0]):
        for group in SWAPS:
            for other in group if token[0] in group and token[0] != "=" else []:
                if other != token[0]:
                    yield line[: token.start()] + other + line[token.end() :]


def passes(arguments: list[str]) -> bool:
    if not (child := os.fork()):
        signal.alarm(5)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os._exit(int(sys.modules["pytest"].main([*arguments, "-x", "--tb=no"])))
    return os.waitpid(child, 0)[1] == 0


def main() -> None:
    problem = json.loads(Path(os.environ["JOUST_PROBLEM"]).read_text())
    if sys.argv[1:] != ["inside"]:
        environment = {**os.environ, **problem["test_env"]}
        subprocess.run([problem["test_python"], __file__, "inside"], env=environment, check=True)
        return
    __import__("pytest")
    tests, arguments = json.loads(Path(__file__).with_name("tests.json").read_text())[problem["id"]]
    subprocess.run(["git", "apply"], input=tests.encode(), check=True)
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments], capture_output=True, text=True
    )
    failed = re.findall(r"(?m)^FAILED ([^\s\[]+)", ran.stdout)[:1] + ["--assert=plain"]
    files = [
        Path(it) for it in problem["file_tree"] if it.startswith("src/") and it.endswith(".py")
    ]
    tries = 0
    for path, number in dict.fromkeys(lines_to_search(ran.stdout, problem["issue_body"], files)):
        lines = path.read_text().splitlines(keepends=True)
        for line in changes("".join(lines[number - 1 : number])):
            if (tries := tries + 1) > MOST_TRIES:
                break
            path.write_text("".join([*lines[: number - 1], line, *lines[number:]]))
            if passes(failed) and passes(arguments):
                return
        path.write_text("".join(lines))


main()

"""Measure the bot: how soon it answers a pull request, and what a long queue costs on GitHub.

The second part takes about ten minutes, as the bot keeps to GitHub's limits in real time.
"""

from __future__ import annotations

import argparse
import queue
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "crates/joust-testkit/python"))

from forges import gitea
from forges.arena import WEBHOOK_SECRET, Arena, agent
from forges.github import GitHub
from forges.web import Reply, Request, send, serve


def answer_times(joust: Path, root: Path, program: str, count: int) -> None:
    """From a webhook to the comment on its pull request, beside one comment's bare request."""
    with gitea.running(program) as server:
        forge, hooks = gitea.Gitea(server, "arena"), queue.SimpleQueue[Request]()
        arena, comments = Arena(joust, root, forge), queue.SimpleQueue[float]()

        def keep(hook: Request) -> Reply:
            if hook.headers["x-gitea-event"] == "pull_request" and b'"opened"' in hook.body:
                hooks.put(hook)
            return Reply(200)

        def gate(request: Request) -> Reply:
            reply = arena.forward(request)
            if request.method == "POST" and request.path.endswith("/comments"):
                comments.put(time.perf_counter())
            return reply

        forge.hook(serve(keep), WEBHOOK_SECRET)
        arena.gate, times, bare = gate, [], []
        with arena.service("--config bot.poll_seconds=86400") as service:
            for n in range(count):
                time.sleep(1)
                number = arena.enter(f"user{n}", agent(n + 2))
                hook, started = hooks.get(timeout=60), time.perf_counter()
                send(service.webhooks, hook)
                times.append(comments.get(timeout=60) - started)
                time.sleep(1)
                started = time.perf_counter()
                forge.comment(f"user{n}", number, "Thanks.")
                bare.append(time.perf_counter() - started)
    for name, each in ("webhook to verdict", times), ("one bare comment", bare):
        print(f"{name}: median {statistics.median(each):.2f} s, slowest {max(each):.2f} s")


def long_queue(joust: Path, root: Path, count: int) -> None:
    forge = GitHub(root)
    arena = Arena(joust, root, forge, bot="")
    for n in range(count):
        arena.enter(f"user{n}", agent(n + 2))

    def one_pass(name: str, flags: str = "") -> None:
        forge.spent, started = [], time.perf_counter()
        told = [it["action"] for it in arena.joust(f"bot --once {flags}")["actions"]]
        print(
            f"{name}: {time.perf_counter() - started:.1f} s, {told.count('screen')} screened,",
            f"{told.count('comment')} answered, {len(forge.spent)} requests that count,",
            f"{sum(wrote for _, wrote in forge.spent)} writes, {forge.over_limit} over a limit",
        )

    one_pass("the first hour")
    forge.limits = []
    lifted = "--config bot.writes_per_hour=1000000 --config bot.writes_per_minute=1000000"
    one_pass("the later hours, with the limits lifted", lifted)
    one_pass("reading its own changes")
    one_pass("idle")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path, help="the binary, such as target/release/joust")
    parser.add_argument("--gitea", help="the gitea program")
    parser.add_argument("--pulls", type=int, default=500)
    args = parser.parse_args()
    if args.gitea:
        with tempfile.TemporaryDirectory() as folder:
            answer_times(args.joust.resolve(), Path(folder), args.gitea, 20)
    if args.pulls:
        with tempfile.TemporaryDirectory() as folder:
            long_queue(args.joust.resolve(), Path(folder), args.pulls)


if __name__ == "__main__":
    main()

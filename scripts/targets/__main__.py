"""Measure joust beside its peers, and print the table for the performance page.

Run it from `scripts`, as `python3 -m targets`, on an idle Linux machine with a release build. A row
whose peer is not given says so.
"""

from __future__ import annotations

import argparse
import os
import resource
import tempfile
from pathlib import Path

from . import crowd, gateway, grading, growth, trial, workers
from .common import Bench, provider

ROWS = {it.__name__.split(".")[-1]: it for it in (trial, grading, gateway, crowd, growth, workers)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=Path)
    parser.add_argument("--inspect", type=Path, help="Inspect's `inspect` program")
    parser.add_argument("--litellm", type=Path, help="LiteLLM's `litellm` program")
    parser.add_argument("--nats", type=Path, help="`nats-server`")
    parser.add_argument("--repo", type=Path, help="a clone of a Python project that uses pytest")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=[*ROWS])
    args = parser.parse_args()
    peers = {name: it.absolute() for name, it in vars(args).items() if isinstance(it, Path)}
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with tempfile.TemporaryDirectory() as folder, provider() as url:
        # The usual limit, which joust must raise for itself.
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft, 1024), hard))
        os.environ |= {"JOUST_CACHE": f"{folder}/cache", "no_proxy": "127.0.0.1"}
        bench = Bench(peers.pop("joust"), Path(folder), url, peers)
        print("| Work | joust | Beside | Target |\n|---|---|---|---|")
        for name in args.only:
            for row in ROWS[name].measure(bench):
                print("|", " | ".join(row), "|", flush=True)
    for name in args.only:
        print(f"\n**{name.title()}.**", " ".join((ROWS[name].__doc__ or "").split()))


main()

"""Python agents on patch problems, in one `joust eval`. The model answers none until all 500 are
waiting for it. The figure is the engine's peak resident memory, with the sandboxes' left out."""

from __future__ import annotations

import json

from bench import AGENT, make_arena

from .common import ASKER, Bench, Row, target, use, write_agent

TRIALS = 500


def measure(bench: Bench) -> list[Row]:
    make_arena(bench.joust, arena := bench.root / "crowd", 10, TRIALS)
    bench.settings(arena, "patch", "limits.seconds = 600")
    bench.json(arena, "pool", "verify")
    asks = (ASKER % f"gather {TRIALS}").rsplit("open(", 1)[0]
    agent = write_agent(arena / "waiter", asks + AGENT)
    used = use([bench.joust, "eval", agent, "--all", f"-j{TRIALS}", "--json"], arena, may_fail=True)
    trials = json.loads(used.output)["trials"]
    failed = TRIALS - sum(trial["score"] == 1 and not trial["retries"] for trial in trials)
    is_met = used.peak_mb < 300 and not failed
    said = f"{used.peak_mb:.0f} MB, {failed} failed"
    return [(f"{TRIALS} trials at once", said, "", target("300 MB, none failed", is_met))]

"""Each worker has two slots, and is given six trials that each wait 5 s for the model. The figure
is the trials a second over the whole of `joust eval`, as a share of one worker's times the number
of workers. The arena, NATS and all the workers share two cores."""

from __future__ import annotations

import json
from contextlib import ExitStack

from .common import ASKER, Bench, Row, free_port, running, target, unmeasured, use, write_agent

WORK = "1, 2, 4 and 8 workers, on model-bound trials"
EACH = 6


def measure(bench: Bench) -> list[Row]:
    if not (nats := bench.peers.get("nats")):
        return unmeasured(WORK, "nats")
    arena, port = bench.light_arena("workers", 8 * EACH), free_port()
    bench.json(arena, "pool", "import", "pack")
    bench.json(arena, "pool", "verify")
    agent = write_agent(arena / "agent", ASKER % "sleep 5")
    queue, walls = f"--queue=nats://127.0.0.1:{port}", []
    with ExitStack() as started:
        server = ["-js", "-sd", str(arena / "nats"), "-a", "127.0.0.1", "-p", str(port)]
        started.enter_context(running([nats, *server], port))
        for count in (1, 2, 4, 8):
            for _ in range(count - count // 2):
                started.enter_context(running([bench.joust, "worker", "-j2", queue]))
            while len(bench.json(arena, "status", queue)["queue"]["workers"]) < count:
                pass
            ids = ",".join(f"p{number}" for number in range(count * EACH))
            used = use([bench.joust, "eval", agent, "--problems", ids, queue, "--json"], arena)
            assert json.loads(used.output)["mean_score"] == 1
            walls.append(used.wall)
    shares = [walls[0] / wall for wall in walls]
    said, beside = ", ".join(f"{share:.0%}" for share in shares), f"one worker: {walls[0]:.1f} s"
    arenas = f"{used.own_cpu / (8 * EACH) * 1000:.1f} ms"
    return [
        (WORK, said, beside, target("90%", min(shares) >= 0.9)),
        ("The arena's own CPU for a trial that workers run", arenas, "", ""),
    ]

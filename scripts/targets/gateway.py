"""One client sends 2 KB prompts one after another on one connection, to a mock on loopback:
directly, through LiteLLM with one worker and no database, and as an agent in the sandbox. joust's
CPU is the engine's for 5,000 calls less that for none, so it includes storing the recording."""

from __future__ import annotations

import json
import os
import sys

from bench import run

from .common import Bench, Row, free_port, own_cpu, running, target, unmeasured, use, write_agent

WORK = "Gateway CPU a request, recording on"
CLIENT = """\
import http.client, json, os, statistics, sys, time
url = sys.argv[1] if sys.argv[1:] else os.environ["OPENAI_BASE_URL"]
line, times = http.client.HTTPConnection(url.split("/")[2]), [0.0]
route = %r
for number in range(%d):
    prompt = f"{number} " + "word " * 400
    said = {"input" if route == "responses" else "messages": [{"role": "user", "content": prompt}]}
    body = json.dumps({"model": "mock", **said}).encode()
    began = time.perf_counter()
    line.request("POST", "/v1/" + route, body, {"Authorization": "Bearer sk-bench"})
    reply = line.getresponse()
    assert reply.read() and reply.status == 200
    times.append((time.perf_counter() - began) * 1000)
print(statistics.median(times), file=open(os.environ.get("JOUST_ANSWER", "/dev/stdout"), "w"))
"""
CHAT = "chat/completions"
CALLS, PEERS_CALLS = 5000, 300
BUNDLED = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"


def measure(bench: Bench) -> list[Row]:
    if not (litellm := bench.peers.get("litellm")):
        return unmeasured(WORK, "litellm")
    arena = bench.light_arena("gateway", 1, "limits = { calls = 10000, output_tokens = 9000000 }")
    bench.json(arena, "pool", "import", "pack")

    def client(url: str, calls: int) -> float:
        return float(run([sys.executable, "-c", CLIENT % (CHAT, calls), url], arena))

    def joust(calls: int, route: str = CHAT) -> tuple[float, float]:
        agent = write_agent(arena / "agent", CLIENT % (route, calls))
        used = use([bench.joust, "run", "--problem", "p0", "--agent", agent, "--json"], arena)
        trial = json.loads(used.output)
        assert trial["usage"]["calls"] == calls, trial
        return used.own_cpu, trial["answer"]

    direct, (idle, _), (busy, median) = client(bench.provider, CALLS), joust(0), joust(CALLS)
    cpu, added = (busy - idle) / CALLS * 1000, median - direct
    translated = {
        it: (joust(CALLS, it)[0] - idle) / CALLS * 1000 for it in ("responses", "messages")
    }

    upstream = {"model": "openai/mock", "api_base": bench.provider, "api_key": "none"}
    settings = {
        "model_list": [{"model_name": "mock", "litellm_params": upstream}],
        "general_settings": {"master_key": "sk-bench"},
    }
    (config := arena / "litellm.yaml").write_text(json.dumps(settings))
    # Or else it fetches these as it starts.
    os.environ |= {f"LITELLM_LOCAL_{name}": "True" for name in BUNDLED.split()}
    port = free_port()
    url, flags = f"http://127.0.0.1:{port}/v1", ["--host", "127.0.0.1", "--port", str(port)]
    with running([litellm, "--config", config, *flags], port) as pid:
        client(url, 30)
        before, theirs = own_cpu(pid), client(url, PEERS_CALLS) - direct
        their_cpu = (own_cpu(pid) - before) / PEERS_CALLS * 1000
    is_met = cpu <= their_cpu / 50
    delay = "Delay that it adds, at the median"
    return [
        (WORK, f"{cpu:.3f} ms", f"LiteLLM: {their_cpu:.1f} ms", target("a fiftieth", is_met)),
        (delay, f"{added:.2f} ms", f"LiteLLM: {theirs:.1f} ms", target("1 ms", added < 1)),
        *(
            (
                f"The same CPU, translated from /v1/{route}",
                f"{ms:.3f} ms",
                f"chat: {cpu:.3f} ms",
                target("twice chat's, and a fiftieth", ms <= min(2 * cpu, their_cpu / 50)),
            )
            for route, ms in translated.items()
        ),
    ]

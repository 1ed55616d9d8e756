"""An arena of 100 problems, 10 past rounds and 10 waiting entries, and one with ten times each.
The pack and the agents are a line of shell, so nearly all the work is joust's. Each command's CPU
and peak memory in the large arena is divided by that in the small."""

from __future__ import annotations

from .common import Bench, Row, Used, target, use, write_agent

SETTINGS = """\
rule = "margin"
margin.problems = 2
screen.allow = ["copy", "near-copy"]
"""


def costs(bench: Bench, size: int) -> dict[str, Used]:
    arena = bench.light_arena(f"growth-{size}", 10 * size, SETTINGS)

    def joust(*words: str) -> Used:
        return use([bench.joust, *words], arena)

    def enter(number: int) -> Used:
        write_agent(arena / "agent", f'echo {number} > "$JOUST_ANSWER"\n', "sh")
        return joust("enter", "agent", "--author", f"author{number}")

    found = {"pool import": joust("pool", "import", "pack"), "pool verify": joust("pool", "verify")}
    write_agent(arena / "agent", 'echo -1 > "$JOUST_ANSWER"\n', "sh")
    joust("king", "bootstrap", "agent")
    for number in range(size):
        enter(number)
        joust("round")
    found["enter"] = [enter(number) for number in range(size, 2 * size)][-1]
    found["round"] = joust("round")
    found["verify"] = joust("verify", str(size + 1))
    return found | {name: joust(name) for name in ["leaderboard", "status", "gc"]}


def measure(bench: Bench) -> list[Row]:
    # The first arena would otherwise pay for making the Python environment.
    costs(bench, 1)
    small, large = costs(bench, 10), costs(bench, 100)
    times = {name: large[name].cpu / small[name].cpu for name in small}
    sizes = [large[name].peak_mb / small[name].peak_mb for name in small if small[name].wall > 0.02]
    said = ", ".join(f"`{name}` {ratio:.1f}" for name, ratio in times.items())
    said = f"CPU, times: {said}. Memory: at most {max(sizes):.1f}"
    is_met = max(*times.values(), *sizes) <= 10
    reports = [
        sum(it.stat().st_size for it in bench.root.glob(f"growth-{size}/runs/*/*"))
        for size in (10, 100)
    ]
    beside = f"the published reports grow {reports[1] / reports[0]:.0f} times"
    return [("Ten times the problems, entries and history", said, beside, target("10", is_met))]

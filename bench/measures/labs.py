"""How much of a lab's time is wasted, in the simulator.

100 PCs of 4 cores are lent from 19:00 to 07:00 and at weekends. Somebody sits down at each once a
week for an hour, and each restarts without warning once a month, on average. Over eight weeks
10,000 one-core jobs arrive, of 1 to 20 hours, whose limits are up to half as long again, in whole
hours. A checkpoint costs 10 s every half hour, and so does resuming from one.
"""

import math
import random
from fractions import Fraction

from bench.figure import Figure, Target
from bench.measures.traces import replay
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

HOUR = 3600
JOBS = 10_000
WEEKS = 8
USERS = 20
# The name, its options, and the most that it may waste, in per cent.
CASES: list[tuple[str, list[str], int | None]] = [
    ("with checkpoints", ["--checkpoint=30m"], 2),
    ("without", [], 10),
    ("with checkpoints, ignoring the calendar", ["--checkpoint=30m", "--ignore-calendar"], None),
    ("without, ignoring the calendar", ["--ignore-calendar"], None),
]


def workload() -> str:
    chance = random.Random(1)
    lines = []
    arrivals = sorted(chance.randrange(WEEKS * 7 * 24 * HOUR) for _ in range(JOBS))
    for number, arrival in enumerate(arrivals, 1):
        length = chance.randint(HOUR, 20 * HOUR)
        limit = math.ceil(length * chance.uniform(1, 1.5) / HOUR) * HOUR
        user = chance.randint(1, USERS)
        lines.append(f"{number} {arrival} 0 {length} 1 -1 -1 1 {limit} -1 1 {user} 1 1 1 1 -1 -1")
    return "\n".join(lines) + "\n"


def figures_of(sheaf: Sheaf) -> list[Figure]:
    trace, lab = sheaf.folder / "lab.swf", sheaf.folder / "lab.toml"
    trace.write_text(workload())
    lab.write_text('[owner]\npreset = "lab"\ntime_zone = "UTC"\n')
    machine = ("--nodes=lab=100x4", f"--lend={lab}", "--visits=7d:1h", "--losses=30d")
    figures = []
    for name, options, most in CASES:
        report = replay(sheaf, trace, *machine, *options)
        wasted = Figure(f"Wasted {name}", "%", [Target("under", Fraction(most))] if most else [])
        wasted.record("Sheaf", [100 * report["wasted_share"]])
        turnaround = Figure(f"Mean turnaround {name}", "h", [])
        turnaround.record("Sheaf", [report["mean_turnaround_s"] / HOUR])
        figures += [wasted, turnaround]
    return figures


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    for sheaf in (system for system in systems if isinstance(system, Sheaf)):
        with sheaf.running():
            return figures_of(sheaf)
    return []

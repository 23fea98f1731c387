"""One submit call for /bin/true: the median of 41, from starting the client until it has exited.

Each job has ended, and 0.1 s has passed, before the next call, so that no client competes with
earlier jobs for a core. One call comes first and is not counted. xargs has no such call.
"""

import time
from fractions import Fraction

from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.system import TRUE, System

PAUSE_S = 0.1


def milliseconds_to_submit(system: System) -> float:
    command = system.submit_command(TRUE)
    time.sleep(PAUSE_S)
    began = time.perf_counter()
    receipt = system.call(command)
    elapsed = time.perf_counter() - began
    system.finish(receipt)
    return elapsed * 1000


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    figure = Figure("One submit call", "ms", [Target("at most", Fraction(1), "Slurm")])
    for system in systems:
        if system.is_scheduler:
            with system.running():
                times = [milliseconds_to_submit(system) for _ in range(1 + settings.samples)]
            figure.record(system.name, times[1:])
    return [figure]

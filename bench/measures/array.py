"""Throughput: one array of 5,000 runs of /bin/true.

The clock runs from just before the submit call until the last task is known to have ended. The
system's records must then show every task as successful.

Sheaf and xargs take turns, five times each, so that a change in the machine's speed touches both;
the figure is the median. Slurm and HTCondor, which take minutes, then run once each. Dirty pages
are written out before each run, so that none pays for the one before.
"""

import os
import time
from fractions import Fraction

from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.system import TRUE, System

TARGETS = [
    Target("at least", Fraction(1, 2), "xargs"),
    Target("at least", Fraction(15), "Slurm"),
    Target("at least", Fraction(15), "HTCondor"),
]


def tasks_per_second(system: System, tasks: int) -> float:
    with system.running():
        command = system.submit_command(TRUE, tasks)
        os.sync()
        began = time.perf_counter()
        receipt = system.call(command)
        system.wait(receipt, tasks)
        elapsed = time.perf_counter() - began
        system.verify(receipt, tasks)
    return tasks / elapsed


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    figure = Figure(f"Array of {settings.tasks:,}", "tasks/s", TARGETS)
    fast = [system for system in systems if not system.is_slow]
    slow = [system for system in systems if system.is_slow]
    for system in fast * settings.repeats + slow:
        figure.record(system.name, [tasks_per_second(system, settings.tasks)])
    return [figure]

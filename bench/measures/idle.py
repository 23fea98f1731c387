"""What an idle system costs: its memory, and how often it wakes.

The system runs one job, so that whatever it loads on first use is counted, and is left for 10 s.
Wake-ups are the context switches, voluntary or not, of every thread of its daemons and their
descendants over the next 20 s; a thread that both starts and ends in that time is missed.

Memory is then read from smaps_rollup and summed over the same processes, which the report names.
RSS counts a shared page once for each process that maps it, and PSS divides it among them. Either
can flatter a system, so the target must hold for both. xargs has no daemons.
"""

import time
from fractions import Fraction

from bench import processes
from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.system import TRUE, System

SETTLE_S = 10
WATCH_S = 20


def daemons(system: System) -> set[int]:
    return processes.with_descendants(int(file.read_text()) for file in system.pid_files())


def count_wake_ups(system: System) -> int:
    before = processes.context_switches(daemons(system))
    time.sleep(WATCH_S)
    after = processes.context_switches(daemons(system))
    return sum(switches - before.get(thread, 0) for thread, switches in after.items())


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    under_slurm = [Target("under", Fraction(1), "Slurm")]
    rss = Figure("Idle RSS", "MiB", under_slurm)
    pss = Figure("Idle PSS", "MiB", under_slurm)
    wake_ups = Figure("Idle wake-ups", f"in {WATCH_S} s", [Target("at most", Fraction(0))])
    for system in systems:
        if system.is_scheduler:
            with system.running():
                system.finish(system.call(system.submit_command(TRUE)))
                time.sleep(SETTLE_S)
                wake_ups.record(system.name, [count_wake_ups(system)])
                pids = daemons(system)
                rss.record(system.name, [processes.memory_mib(pids, "Rss")])
                pss.record(system.name, [processes.memory_mib(pids, "Pss")])
                system.facts["idle processes"] = ", ".join(sorted(map(processes.name, pids)))
    return [rss, pss, wake_ups]

"""5,000 agents of 4 CPUs over TLS, played by sheaf-swarm, which shares the machine with the site.

They end every attempt at once. So starts a second are those of one array, with 20 tasks for each
agent, from its submission until `sheaf wait` returns: each start is stored, sent and ended. The
site is then killed, and the clock runs until it has welcomed every agent again.
"""

import os
import time
from fractions import Fraction

from bench.figure import Figure, Target
from bench.load.swarm import swarmed
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import TRUE, System

JOBS_FOR_AN_AGENT = 200  # Of the setting.
CPUS = 4
TASKS_EACH = 20


def figures_at(sheaf: Sheaf, agents: int) -> list[Figure]:
    starts = Figure(f"{agents:,} agents", "starts/s", [Target("at least", Fraction(5000))])
    back = Figure(f"{agents:,} agents: all back", "s", [Target("at most", Fraction(60))])
    tasks = TASKS_EACH * agents
    with swarmed(sheaf, agents, CPUS) as swarm:
        os.sync()
        began = time.perf_counter()
        receipt = sheaf.call(sheaf.submit_command(TRUE, tasks))
        sheaf.wait(receipt, tasks)
        starts.record(sheaf.name, [tasks / (time.perf_counter() - began)])
        sheaf.verify(receipt, tasks)
        began = time.perf_counter()
        sheaf.crash_and_restart()
        swarm.await_linked()
        back.record(sheaf.name, [time.perf_counter() - began])
    return [starts, back]


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    return [
        figure
        for sheaf in systems
        if isinstance(sheaf, Sheaf)
        for jobs in settings.scales
        for figure in figures_at(sheaf, max(jobs // JOBS_FOR_AN_AGENT, 1))
    ]

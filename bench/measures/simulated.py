"""Scale in the simulator: the scheduler's pass on 50,000 nodes, and messages among 100 sites.

The nodes are of three sizes in four pools, and a million jobs of 1,000 shapes are all submitted at
the start. A pass is timed with the starts that it leads to, for each second in which a job ends.

Each site of the grid has 128 CPUs and 300 jobs. Every other one is offered more work than it can
do, and the rest half as much. Messages are of every kind, from when the sites have met.
"""

from fractions import Fraction

from bench.figure import Figure, Target
from bench.load import workloads
from bench.measures.traces import figure_of, replay
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

JOBS_FOR_A_NODE = 20
POOLS = {
    "east": (0.4, "32:128G"),
    "west": (0.3, "32:128G"),
    "wide": (0.2, "64:256G"),
    "fat": (0.1, "32:512G"),
}


def passes(sheaf: Sheaf, jobs: int) -> list[Figure]:
    nodes = jobs // JOBS_FOR_A_NODE
    trace = workloads.write(sheaf.folder / "deep.swf", 32 * nodes, workloads.deep_queue(jobs))
    machine = [f"--nodes={pool}={int(part * nodes)}x{size}" for pool, (part, size) in POOLS.items()]
    took = replay(sheaf, str(trace), "--timing", *machine)["passes"]
    name = f"{nodes:,} nodes, {jobs:,} jobs"
    p99 = Figure(f"{name}: p99 pass", "ms", [Target("under", Fraction(10))])
    p99.record(sheaf.name, [took["p99_ms"]])
    return [
        figure_of(f"{name}: median pass", "ms", took["median_ms"], None),
        p99,
        figure_of(f"{name}: longest pass", "ms", took["max_ms"], None),
    ]


def messages_per_job(sheaf: Sheaf, sites: int) -> float:
    grid = []
    for site in range(sites):
        jobs = workloads.steady_stream(site, 300, 128, 1.2 if site % 2 else 0.6)
        grid.append(f"--site=s{site}={workloads.write(sheaf.folder / f'{site}.swf', 128, jobs)}")
    report = replay(sheaf, *grid)
    return float(report["messages"] / report["jobs"])


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    for sheaf in (system for system in systems if isinstance(system, Sheaf)):
        with sheaf.running_bare():
            few, many = messages_per_job(sheaf, 10), messages_per_job(sheaf, 100)
            return [
                figure_of("10 sites", "messages/job", few, None),
                figure_of("100 sites", "messages/job", many, None),
                figure_of("100 sites: messages", "of 10 sites", many / few, Fraction(11, 10)),
                *(figure for jobs in settings.scales for figure in passes(sheaf, jobs)),
            ]
    return []

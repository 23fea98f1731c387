"""A million separate jobs run to completion, on 100 agents of sheaf-swarm.

They come in batches of 10,000, each when the last has ended. The site keeps jobs and accounts for
5 s. Its resident set and its store's files are measured after each batch, and the most in the last
quarter is set against the most in the second: the first is for warming up. A tenth of the jobs is
too few for that, so the growth shows within the run.
"""

import time
from fractions import Fraction

from bench import processes
from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.load import api
from bench.load.swarm import swarmed
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

CONFIG = 'keep_jobs = "5s"\nkeep_accounts = "5s"\n'
FLAT = Target("at most", Fraction(11, 10))


def store_mib(sheaf: Sheaf) -> float:
    return sum(it.stat().st_size for it in (sheaf.home / "site").glob("site.db*")) / 2**20


def figures_of(sheaf: Sheaf, jobs: int) -> list[Figure]:
    sizes: dict[str, list[float]] = {"memory": [], "disk": []}
    with swarmed(sheaf, 100, 16, CONFIG):
        began = time.perf_counter()
        for body in api.batches(sheaf.folder, jobs):
            sheaf.command("wait", str(api.send(sheaf, body)))
            sizes["memory"].append(processes.memory_mib([sheaf.site_pid()], "Rss"))
            sizes["disk"].append(store_mib(sheaf))
        took = time.perf_counter() - began
        if api.live_jobs(sheaf) > 1600:
            raise BenchError("jobs have been left waiting")
    figures = [Figure(f"{jobs:,} run", "jobs/s", [])]
    figures[0].record(sheaf.name, [jobs / took])
    for name, mib in sizes.items():
        quarter = max(len(mib) // 4, 1)
        early, late = max(mib[: 2 * quarter][-quarter:]), max(mib[-quarter:])
        figures += [
            Figure(f"{jobs:,} run: {name} at the end", "MiB", []),
            Figure(f"{jobs:,} run: {name}", "of second quarter", [FLAT]),
        ]
        figures[-2].record(sheaf.name, [late])
        figures[-1].record(sheaf.name, [late / early])
    return figures


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    return [
        figure
        for sheaf in systems
        if isinstance(sheaf, Sheaf)
        for figure in figures_of(sheaf, settings.jobs)
    ]

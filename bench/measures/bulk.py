"""Submitting many jobs: separate ones in bulk, and one array.

Sheaf takes batches of 10,000 through its API, two at a time, and each is on disk by its answer. The
site is then killed, and must have them all. A peer takes separate jobs in its own quickest way for
at most 20 s: Slurm by four loops of sbatch, and HTCondor in clusters of 1,000 jobs, which share
most of their record. No job can start in any of them. Memory is the growth of the daemons' resident
sets.

The array is timed by turns with one job, by the client, 41 times each.
"""

import os
import statistics
import time
from fractions import Fraction

from bench import processes
from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.load import api
from bench.settings import Settings
from bench.systems.peer import Peer
from bench.systems.sheaf import Sheaf
from bench.systems.system import TRUE, System

PEER_SECONDS = 20
TARGETS = [
    Target("at least", Fraction(20_000)),
    Target("at least", Fraction(10), "Slurm"),
    Target("at least", Fraction(10), "HTCondor"),
]


def sheaf_takes(sheaf: Sheaf, jobs: int) -> tuple[float, float]:
    """Jobs a second, and bytes a job."""
    with sheaf.running():
        sheaf.fill_node()
        bodies = list(api.batches(sheaf.folder, jobs))
        before = processes.memory_mib([sheaf.site_pid()], "Rss")
        os.sync()
        began = time.perf_counter()
        api.send_all(sheaf, bodies)
        took = time.perf_counter() - began
        grown = processes.memory_mib([sheaf.site_pid()], "Rss") - before
        sheaf.crash_and_restart()
        if api.live_jobs(sheaf) != jobs + 1:
            raise BenchError("the site has lost jobs")
    return jobs / took, grown * 2**20 / jobs


def peer_takes(peer: Peer, most: int) -> tuple[float, float]:
    with peer.running():
        daemons = processes.with_descendants(int(it.read_text()) for it in peer.pid_files())
        before = processes.memory_mib(daemons, "Rss")
        os.sync()
        began = time.perf_counter()
        jobs = 0
        while jobs < most and time.perf_counter() - began < PEER_SECONDS:
            jobs += peer.submit_waiting_jobs()
        took = time.perf_counter() - began
        grown = processes.memory_mib(daemons, "Rss") - before
        peer.facts["jobs taken in bulk"] = f"{jobs:,}"
    return jobs / took, grown * 2**20 / jobs


def array_over_job(sheaf: Sheaf, tasks: int, samples: int) -> float:
    times: dict[int | None, list[float]] = {None: [], tasks: []}
    with sheaf.running_bare():
        for size in list(times) * samples:
            command = sheaf.submit_command(TRUE, size)
            began = time.perf_counter()
            sheaf.call(command)
            times[size].append(time.perf_counter() - began)
    return statistics.median(times[tasks]) / statistics.median(times[None])


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    peers = {it.name: peer_takes(it, settings.jobs) for it in systems if isinstance(it, Peer)}
    figures = []
    for jobs in settings.scales:
        rate = Figure(f"Bulk of {jobs:,}", "jobs/s", TARGETS)
        memory = Figure(f"Bulk of {jobs:,}: memory", "B/job", [])
        array = Figure(
            f"Array of {jobs:,}: accepted", "of one job", [Target("at most", Fraction(11, 10))]
        )
        results = dict(peers)
        for sheaf in (it for it in systems if isinstance(it, Sheaf)):
            results[sheaf.name] = sheaf_takes(sheaf, jobs)
            array.record(sheaf.name, [array_over_job(sheaf, jobs, settings.samples)])
        for name, (jobs_per_s, bytes_per_job) in results.items():
            rate.record(name, [jobs_per_s])
            memory.record(name, [bytes_per_job])
        figures += [rate, memory, array]
    return figures

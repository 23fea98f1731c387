"""A million separate pending jobs, of 1,000 users, each of whom asks for something else.

The site has one node, which one long job fills. Each user is a uid of its own, so this needs root.
Memory is the growth of the site's resident set, over the jobs. The restart runs from SIGKILL until
`sheaf up` returns. `submit`, `show` and the first page of `jobs` are each timed 41 times, with the
queue full and with only 100 jobs in it. So is a `submit` that asks for what no other job does,
which alone waits for a scheduling pass. `bulk` has the peers' memory.
"""

import itertools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from fractions import Fraction

from bench import processes
from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.load import api
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

USERS = 1000
FIRST_UID = 700_000
PAGE = 100
MINUTES = itertools.count(100)


def request_of(user: int) -> api.Json:
    return {"cpus_per_rank": 1 + user % 8, "memory_mib": 100 + user // 8, "time_s": 3600}


def submit_as(sheaf: Sheaf, user: int, count: int) -> None:
    """The kernel tells the site who connects, so a child takes on the uid."""
    request = request_of(user)
    if (child := os.fork()) == 0:
        status = 1
        try:
            os.setgid(FIRST_UID + user)
            os.setuid(FIRST_UID + user)
            for body in api.batches(sheaf.folder, count, lambda n: api.job(n, request)):
                api.send(sheaf, body)
            status = 0
        finally:
            os._exit(status)
    if os.waitpid(child, 0)[1] != 0:
        raise BenchError(f"uid {FIRST_UID + user} could not submit")


def latencies_ms(sheaf: Sheaf, samples: int) -> dict[str, float]:
    def submit(*options: str) -> str:
        return sheaf.command("submit", *options, "-o", "/dev/null", "--", "true")

    calls: dict[str, Callable[[], object]] = {
        "submit": submit,
        "show": lambda: sheaf.command("show", str(PAGE // 2)),
        "jobs": lambda: api.ask(sheaf, f"/v1/jobs?limit={PAGE}"),
        "submit of a new shape": lambda: submit("--time", str(next(MINUTES))),
    }
    medians = {}
    for name, call in calls.items():
        times = []
        for _ in range(samples):
            began = time.perf_counter()
            call()
            times.append(1000 * (time.perf_counter() - began))
        medians[name] = statistics.median(times)
    return medians


def figures_at(sheaf: Sheaf, jobs: int, settings: Settings) -> list[Figure]:
    def figure(name: str, unit: str, value: float, target: Target | None = None) -> Figure:
        made = Figure(f"{jobs:,} pending: {name}", unit, [target] if target else [])
        made.record(sheaf.name, [value])
        return made

    with sheaf.running():
        sheaf.fill_node()
        submit_as(sheaf, 0, PAGE)
        idle = latencies_ms(sheaf, settings.samples)
        before = processes.memory_mib([sheaf.site_pid()], "Rss")
        for user in range(USERS):
            submit_as(sheaf, user, jobs // USERS)
        busy = latencies_ms(sheaf, settings.samples)
        grown = processes.memory_mib([sheaf.site_pid()], "Rss") - before
        count = api.live_jobs(sheaf)
        began = time.perf_counter()
        sheaf.crash_and_restart()
        restart_s = time.perf_counter() - began
        regrown = processes.memory_mib([sheaf.site_pid()], "Rss") - before
        last = json.loads(sheaf.command("show", str(count), "--json"))
        if count < jobs or api.live_jobs(sheaf) != count or not last["reason"]:
            raise BenchError("the site does not have all of its jobs")
    return [
        figure(
            "memory", "B/job", max(grown, regrown) * 2**20 / jobs, Target("under", Fraction(1000))
        ),
        figure("restart", "s", restart_s, Target("under", Fraction(10))),
        *(figure(f"{name}, idle", "ms", idle[name]) for name in idle),
        *(
            figure(name, "of idle", busy[name] / idle[name], Target("at most", Fraction(2)))
            for name in idle
        ),
    ]


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    if os.geteuid() != 0:
        print("skipping backlog: it needs root", file=sys.stderr)
        return []
    return [
        figure
        for sheaf in systems
        if isinstance(sheaf, Sheaf)
        for jobs in settings.scales
        for figure in figures_at(sheaf, jobs, settings)
    ]

"""How long a report over a million jobs takes, and what it does to scheduling meanwhile.

The jobs are written straight into a stopped site's store: a year's worth, of 500 users in 25
groups on 8 pools, a tenth of them at a peer. Then a job is run from submission to its end, in turn
with the site at rest and with a report under way.
"""

import json
import random
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction

from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

JOBS = 1_000_000
USERS, GROUPS, POOLS = 500, 25, 8
YEAR_MS = 365 * 24 * 3_600_000
TURNS = 9
JOBS_OF_A_TURN = 10
REPORT = ("report", "--json", "--from", "400d", "--by")


def labels() -> Iterator[tuple[int, str]]:
    for number in range(USERS * POOLS):
        user, pool = divmod(number, POOLS)
        names = {"user": f"u{user}", "group": f"g{user % GROUPS}", "project": f"p{user % 40}"}
        place = {"pool": f"pool{pool}", "owner": f"g{pool}", "site": "" if number % 10 else "far"}
        yield number, json.dumps(names | place)


def uses() -> Iterator[tuple[float, ...]]:
    chance, began = random.Random(1), int(1000 * time.time()) - YEAR_MS
    for job in range(JOBS):
        run, wait = (int(chance.expovariate(1 / mean)) for mean in (7_200_000, 600_000))
        cpus, who = chance.choice((1, 1, 1, 4, 32)), chance.randrange(USERS * POOLS)
        head = (began + job * YEAR_MS // JOBS, job + 1, who, run, 0, run, 0, cpus * run // 2, cpus)
        yield (*head, 0, 4096, 900_000, 0.25, wait, run, wait // 3, 5000, job + 1, 0, 2 * run, 1)


def seconds_for_report(sheaf: Sheaf, grouping: str) -> float:
    began = time.perf_counter()
    text = sheaf.command(*REPORT, grouping)
    taken = time.perf_counter() - began
    if json.loads(text)["jobs"] < JOBS:
        raise BenchError("the report has missed some jobs")
    return taken


def seconds_for_jobs(sheaf: Sheaf) -> float:
    began = time.perf_counter()
    for _ in range(JOBS_OF_A_TURN):
        sheaf.command("submit", "--wait", "-o", "/dev/null", "--", "true")
    return time.perf_counter() - began


def figures_of(sheaf: Sheaf) -> Iterator[Figure]:
    for grouping in ("group", "user,month"):
        figure = Figure(f"Report by {grouping}", "s", [Target("under", Fraction(2))])
        figure.record("Sheaf", [seconds_for_report(sheaf, grouping) for _ in range(TURNS)])
        yield figure
    ratio = Figure("A job beside a report", "of its time alone", [])
    for _ in range(TURNS):
        alone = seconds_for_jobs(sheaf)
        with sheaf.launch([sheaf.programs / "sheaf", *REPORT, "group"]) as report:
            ratio.record("Sheaf", [seconds_for_jobs(sheaf) / alone])
            sheaf.collect(report)
    yield ratio


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    for sheaf in (system for system in systems if isinstance(system, Sheaf)):
        with sheaf.running():
            sheaf.command("down")
            with closing(sqlite3.connect(sheaf.folder / "site/site/site.db")) as store, store:
                store.executemany("INSERT INTO labels VALUES (?, ?)", labels())
                store.executemany(f"INSERT INTO uses VALUES ({', '.join('?' * 21)})", uses())
            size = (sheaf.folder / "site/site/site.db").stat().st_size
            print(f"The store has {size / JOBS:.0f} bytes for each job", file=sys.stderr)
            sheaf.command("up")
            return list(figures_of(sheaf))
    return []

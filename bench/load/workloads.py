"""Made-up traces in Standard Workload Format, for sizes that no real trace has."""

import random
from collections.abc import Iterable
from pathlib import Path

# Submit time, run time, CPUs, time limit, memory for each CPU in KiB, and user.
Job = tuple[int, int, int, int, int, int]

HOUR = 3600
GIB = 2**20


def write(path: Path, cpus: int, jobs: Iterable[Job]) -> Path:
    with path.open("w") as file:
        file.write(f"; MaxProcs: {cpus}\n")
        for number, (at, run, width, limit, memory, user) in enumerate(jobs, 1):
            file.write(
                f"{number} {at} -1 {run} {width} -1 -1 {width} {limit} {memory} 1 {user} 1"
                " -1 -1 -1 -1 -1\n"
            )
    return path


def deep_queue(count: int, shapes: int = 1000) -> list[Job]:
    """All submitted at once. Each shape has its own user; one in twenty needs 2 to 64 nodes."""
    rng = random.Random(1)
    kinds = [
        (
            32 << rng.randint(1, 6) if user % 20 == 0 else 1 << rng.randint(0, 5),
            rng.choice([1, 2, 4, 8, 12, 24]) * HOUR,
            rng.choice([1, 2, 4, 6]) * GIB,
            user + 1,
        )
        for user in range(shapes)
    ]
    return [
        (0, rng.randint(limit // 10, limit), width, limit, memory, user)
        for width, limit, memory, user in rng.choices(kinds, k=count)
    ]


def steady_stream(seed: int, count: int, cpus: int, load: float) -> list[Job]:
    rng = random.Random(seed)
    jobs = []
    now = 0.0
    for _ in range(count):
        width, run = 1 << rng.randint(0, 4), rng.randint(60, HOUR)
        now += rng.expovariate(load * cpus / (width * run))
        jobs.append((int(now), run, width, 2 * HOUR, -1, rng.randint(1, 20)))
    return jobs

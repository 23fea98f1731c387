"""Submit to start on an idle system: the median of 41 jobs.

The job is a shell script that writes to a FIFO. The clock runs from just before the submit call
until this process can read that, so no system's own time stamps are involved. xargs shows the
floor: the cost of starting a client and the script.

Each job has ended before the next is submitted, and a pause of 0.5 to 1.5 s lies between them. The
pauses are random, so as not to fall into step with a scheduler's timer, and the same for every
system. One job runs first and is not counted.
"""

import os
import random
import select
import shlex
import time
from fractions import Fraction

from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.system import Command, System

PAUSE_S = (0.5, 1.5)
TIMEOUT_S = 120


def milliseconds_to_start(system: System, command: Command, fifo: int) -> float:
    began = time.perf_counter()
    # The job may start before the client has exited.
    with system.launch(command) as client:
        started, _, _ = select.select([fifo], [], [], TIMEOUT_S)
        elapsed = time.perf_counter() - began
        receipt = system.collect(client)
    if not started:
        raise BenchError(f"{system.name} did not start a job within {TIMEOUT_S} s")
    os.read(fifo, 1)
    system.finish(receipt)
    return elapsed * 1000


def sample(system: System, count: int) -> list[float]:
    path = system.folder / "started"
    os.mkfifo(path)
    path.chmod(0o622)  # HTCondor's jobs run as nobody.
    job = system.folder / "announce"
    job.write_text(f"#!/bin/sh\necho >{shlex.quote(str(path))}\n")
    job.chmod(0o755)
    command = system.submit_command(job)

    pauses = random.Random(0)
    times = []
    # Open for writing too, so that it never reads as ended between two jobs.
    with path.open("r+b", buffering=0) as fifo:
        for _ in range(1 + count):
            time.sleep(pauses.uniform(*PAUSE_S))
            times.append(milliseconds_to_start(system, command, fifo.fileno()))
    return times[1:]


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    figure = Figure("Submit to start", "ms", [Target("at most", Fraction(1, 30), "Slurm")])
    for system in systems:
        with system.running():
            figure.record(system.name, sample(system, settings.samples))
    return [figure]

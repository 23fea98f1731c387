"""What lending a machine costs its owner.

A node with the desktop preset joins the site. Its `suspend` is false, so that guests go on while
the owner's program runs: the hard case. That program is a fixed amount of arithmetic, timed in
turn on the empty machine and while a busy guest has every core. A second node is frozen by a byte
in a pipe that stands in for its keyboard; the time is from that byte until no guest is running any
more. The idle agent's CPU time is from the scheduler's own count for its threads, over a minute.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction

from bench import processes
from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

CORES = len(os.sched_getaffinity(0))
OWNERS_PROGRAM = (sys.executable, "-c", "sum(i * i for i in range(30_000_000))")
TURNS = 9
IDLE_S = 60
PATIENCE_S = 60


def until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError("the lent node does not do as it should")
        time.sleep(0.002)


@contextmanager
def lent(sheaf: Sheaf, *lines: str) -> Iterator[int]:
    """Gives the pid of its agent."""
    config = sheaf.folder / "owner.toml"
    keys = ('preset = "desktop"', "terminals = []", f'input = "{sheaf.folder / "keyboard"}"')
    config.write_text("\n".join(["[owner]", *keys, *lines]))
    with sheaf.joined("node", joining=("--name", "desk", "--config", str(config))):
        yield int((sheaf.folder / "node/agent.pid").read_text())


@contextmanager
def guests(sheaf: Sheaf, agent: int) -> Iterator[list[int]]:
    """Gives their pids, once there is one for each core."""
    words = ("--portable", "-w", "desk", "-a", f"1-{CORES}", "-o", "/dev/null")
    job = sheaf.command("submit", *words, "--", "sha256sum", "/dev/zero").strip()

    def busy() -> list[int]:
        return [pid for pid in processes.with_descendants([agent]) if is_guest(pid)]

    try:
        until(lambda: len(busy()) == CORES)
        yield busy()
    finally:
        sheaf.command("cancel", job)
        until(lambda: not json.loads(sheaf.command("jobs", "--json")))


def is_guest(pid: int) -> bool:
    try:
        return processes.name(pid) == "sha256sum"
    except OSError:
        return False


def is_frozen(pid: int) -> bool:
    return processes.state(pid) != "R"


def owners_time() -> float:
    began = time.perf_counter()
    subprocess.run(OWNERS_PROGRAM, check=True)
    return time.perf_counter() - began


def slowdown(sheaf: Sheaf) -> Figure:
    figure = Figure(
        "Owner's program beside guests", "of alone", [Target("at most", Fraction("1.02"))]
    )
    with lent(sheaf, "start = true", "suspend = false") as agent:
        for _ in range(TURNS):
            alone = owners_time()
            with guests(sheaf, agent):
                figure.record("Sheaf", [owners_time() / alone])
    return figure


def freezing(sheaf: Sheaf, keyboard: int) -> Figure:
    figure = Figure("Freezing", "ms", [Target("under", Fraction(1000))])
    # The keyboard alone, since watching for the freeze is load that would cause one.
    rules = ('start = "KeyboardIdle >= 1"', 'suspend = "KeyboardIdle < 1"')
    with lent(sheaf, *rules) as agent, guests(sheaf, agent) as pids:
        for turn in range(TURNS):
            until(lambda: not any(map(is_frozen, pids)))
            time.sleep(turn / TURNS)  # So that the byte comes at any point between two looks.
            began = time.perf_counter()
            os.write(keyboard, b"x")
            until(lambda: all(map(is_frozen, pids)))
            figure.record("Sheaf", [1000 * (time.perf_counter() - began)])
            os.read(keyboard, 1)
    return figure


def idling(sheaf: Sheaf) -> Figure:
    figure = Figure("Idle lent agent", "% of a core", [Target("under", Fraction("0.1"))])
    config = sheaf.folder / "owner.toml"
    config.write_text('[owner]\npreset = "desktop"')
    with sheaf.joined("node", joining=("--name", "desk", "--config", str(config))):
        agent = int((sheaf.folder / "node/agent.pid").read_text())
        time.sleep(5)
        before = processes.cpu_seconds(agent)
        time.sleep(IDLE_S)
        figure.record("Sheaf", [100 * (processes.cpu_seconds(agent) - before) / IDLE_S])
    return figure


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    for sheaf in (system for system in systems if isinstance(system, Sheaf)):
        with sheaf.running():
            sheaf.command("up", "--no-agent", "--listen", "127.0.0.1:0")
            os.mkfifo(sheaf.folder / "keyboard")
            keyboard = os.open(sheaf.folder / "keyboard", os.O_RDWR)
            try:
                return [slowdown(sheaf), freezing(sheaf, keyboard), idling(sheaf)]
            finally:
                os.close(keyboard)
    return []

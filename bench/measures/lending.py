"""What lending a machine costs its owner.

A node with the desktop preset joins the site. Its `suspend` is false, so that guests go on while
the owner's program runs: the hard case. That program is a tenth of a second of arithmetic, timed in
turn with a busy guest on every core and with the guests stopped. A machine's speed drifts by more
than 2% within seconds, so each ratio is of the sums of many quick turns. Beside it is the share of
its time for which the kernel kept it waiting for a CPU. That leaves out what the hardware takes, as
when two cores are threads of one, which no priority can prevent. A second node is frozen by a byte
in a pipe that stands in for its keyboard; the time is from that byte until no guest is running any
more. The idle agent's CPU time is from the scheduler's own count for its threads, over a minute.
"""

import json
import os
import signal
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
TURNS = 9
QUICK_TURNS = 30
OWNERS_STEPS = 2_000_000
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


def seconds_kept_waiting() -> float:
    return int((processes.PROC / "thread-self/schedstat").read_text().split()[1]) / 1e9


def owners_times(pids: list[int], are_running: bool) -> tuple[float, float]:
    """How long it takes, and how much of that it waits for a CPU."""
    for pid in pids:
        os.kill(pid, signal.SIGCONT if are_running else signal.SIGSTOP)
    until(lambda: all(is_frozen(pid) != are_running for pid in pids))
    # The kernel gives a guest that has just been woken one slice, which a lasting one gets rarely.
    sum(i * i for i in range(OWNERS_STEPS // 4))
    waited, began = seconds_kept_waiting(), time.perf_counter()
    sum(i * i for i in range(OWNERS_STEPS))
    return time.perf_counter() - began, seconds_kept_waiting() - waited


def slowdown(sheaf: Sheaf) -> list[Figure]:
    target = Target("at most", Fraction("1.02"))
    ratio = Figure("Owner's program beside guests", "of alone", [target])
    waiting = Figure("Owner's program kept waiting", "% of its time", [])
    with lent(sheaf, "start = true", "suspend = false") as agent, guests(sheaf, agent) as pids:
        for _ in range(TURNS):
            alone = beside = waited = 0.0
            for _ in range(QUICK_TURNS):
                alone += owners_times(pids, are_running=False)[0]
                taken, of_that = owners_times(pids, are_running=True)
                beside, waited = beside + taken, waited + of_that
            ratio.record("Sheaf", [beside / alone])
            waiting.record("Sheaf", [100 * waited / beside])
    return [ratio, waiting]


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
                return [*slowdown(sheaf), freezing(sheaf, keyboard), idling(sheaf)]
            finally:
                os.close(keyboard)
    return []

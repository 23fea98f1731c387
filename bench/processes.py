"""What /proc says about running processes."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

PROC = Path("/proc")


def read_field(file: Path, name: str) -> int:
    match = re.search(rf"^{name}:\s+(\d+)", file.read_text(), re.MULTILINE)
    if not match:
        raise ProcessLookupError(f"{file} has no {name}")
    return int(match[1])


def with_descendants(roots: Iterable[int]) -> set[int]:
    parents = {}
    for status in PROC.glob("[0-9]*/status"):
        with suppress(FileNotFoundError, ProcessLookupError):
            parents[int(status.parent.name)] = read_field(status, "PPid")
    family = set(roots)
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    return family


def name(pid: int) -> str:
    return (PROC / str(pid) / "comm").read_text().strip()


def memory_mib(pids: Iterable[int], kind: str) -> float:
    """The total of one line of smaps_rollup, such as Rss or Pss."""
    return sum(read_field(PROC / str(pid) / "smaps_rollup", kind) for pid in pids) / 1024


def context_switches(pids: Iterable[int]) -> dict[int, int]:
    """For each thread of these processes, how often it has left a processor."""
    switches = {}
    for pid in pids:
        for status in PROC.glob(f"{pid}/task/*/status"):
            with suppress(FileNotFoundError, ProcessLookupError):
                switches[int(status.parent.name)] = sum(
                    read_field(status, f"{kind}_ctxt_switches")
                    for kind in ("voluntary", "nonvoluntary")
                )
    return switches


def state(pid: int) -> str:
    return (PROC / str(pid) / "stat").read_text().rpartition(") ")[2][0]


def cpu_seconds(pid: int) -> float:
    """Of the threads that it has now."""
    threads = PROC.glob(f"{pid}/task/*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

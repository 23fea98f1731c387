"""The machine that the figures describe."""

import os
import platform
import re
import subprocess
from pathlib import Path

from bench.errors import BenchError


def cores() -> int:
    """As nproc counts them."""
    return len(os.sched_getaffinity(0))


def file_system(folder: Path) -> str:
    command = ["findmnt", "--noheadings", "--output", "FSTYPE", "--target", str(folder)]
    # Of mounts stacked on one point, the last is the one in use.
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]


def require_disk(folder: Path) -> None:
    if not folder.is_dir():
        raise BenchError(f"{folder} is not a folder")
    if file_system(folder) in ("tmpfs", "ramfs"):
        raise BenchError(f"{folder} is in memory, where syncing is free; give --state a real disk")


def describe(state: Path) -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": str(cores()),
        "memory": f"{memory / 2**30:.1f} GiB",
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        "kernel": platform.release(),
        "file system": file_system(state),
        "load beforehand": f"{os.getloadavg()[0]:.2f}",
    }

"""Bare `xargs -P$(nproc)`: what starting the processes costs with no scheduler at all.

It reads one line for each task from a file written beforehand. `-I` keeps the line out of the
program's arguments, since /bin/true does more work when it has one.
"""

from pathlib import Path

from bench import host
from bench.systems.system import Command, System


class Xargs(System):
    name = "xargs"
    is_scheduler = False

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._lines = folder / "tasks"

    def start(self) -> None:
        self.facts["version"] = self.call(["xargs", "--version"]).splitlines()[0].split()[-1]
        self.facts["processes"] = str(host.cores())

    def stop(self) -> None:
        """Nothing outlives the call."""

    def submit_command(self, program: Path, tasks: int | None = None) -> Command:
        self._lines.write_text("task\n" * (tasks or 1))
        return ["xargs", f"-P{host.cores()}", "-I{}", "-a", self._lines, program]

    def wait(self, receipt: str, tasks: int) -> None:
        """The call itself lasts until every task has ended."""

    def successes(self, receipt: str) -> int:
        """Every line: had one failed, xargs's exit status would have ended the run."""
        return len(self._lines.read_text().splitlines())

    def pid_files(self) -> list[Path]:
        return []

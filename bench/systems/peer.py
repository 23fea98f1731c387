"""A scheduler that a script in tests/peers starts, privately and on loopback.

Their own ways to wait poll at intervals of seconds, or ask the server again and again, and either
would count against them. So the end of a job is read from the file in which the server records
finished jobs, every 10 ms, which costs the server nothing.
"""

import os
import re
import subprocess
import sys
import time
from abc import abstractmethod
from collections import defaultdict
from pathlib import Path

from bench.errors import BenchError, Unavailable
from bench.systems.system import SLOTS, System

SCRIPTS = Path(__file__).resolve().parents[2] / "tests" / "peers"
POLL_S = 0.01
STALL_S = 120


class Peer(System):
    is_slow = True
    record_end: re.Pattern[bytes]  # What closes one job's record in the history.

    def __init__(self, folder: Path, history: Path, configuration: str) -> None:
        super().__init__(folder)
        self._script = SCRIPTS / f"{self.name.lower()}.sh"
        self.settings = {"SLOTS": str(SLOTS), "EXTRA_CONF": configuration}
        self._history = history
        self._read_to = 0
        self._outcomes: dict[str, list[bool]] = defaultdict(list)

    @abstractmethod
    def job_id(self, receipt: str) -> str:
        """The id in what the submit call printed."""

    @abstractmethod
    def outcome(self, record: str) -> tuple[str, bool]:
        """The job to which a record of the history belongs, and whether it shows success."""

    @abstractmethod
    def submit_waiting_jobs(self) -> int:
        """Submits some separate jobs that cannot start, as quickly as it can. Gives how many."""

    def prepare(self) -> None:
        if os.geteuid() != 0:
            raise Unavailable("starting it needs root")
        # With the caller's environment, which may say how to reach the package mirror.
        if subprocess.run([self._script, "install", self.folder], stdout=sys.stderr).returncode:
            raise Unavailable("it could not be installed")

    def start(self) -> None:
        self._read_to = 0
        self._outcomes.clear()
        self._run_script("start")

    def stop(self) -> None:
        self._run_script("stop")

    def wait(self, receipt: str, tasks: int) -> None:
        outcomes = self._outcomes[self.job_id(receipt)]
        progressed = time.monotonic()
        while len(outcomes) < tasks:
            time.sleep(POLL_S)
            if self._read_history():
                progressed = time.monotonic()
            elif time.monotonic() - progressed > STALL_S:
                raise BenchError(f"{self.name} stalled after {len(outcomes)} of {tasks} tasks")

    def successes(self, receipt: str) -> int:
        return sum(self._outcomes[self.job_id(receipt)])

    def _run_script(self, action: str) -> None:
        path = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        self.call([self._script, action, self.folder], self.settings | path)

    def _read_history(self) -> bool:
        """Takes in the whole records written since the last call; false if there were none."""
        if not self._history.exists():
            return False
        with self._history.open("rb") as file:
            file.seek(self._read_to)
            unread = file.read()
        *records, partial = self.record_end.split(unread)
        self._read_to += len(unread) - len(partial)
        for record in records:
            job, succeeded = self.outcome(record.decode())
            self._outcomes[job].append(succeeded)
        return bool(records)

"""What a measure needs from a system, and the one way in which clients are run."""

import shlex
import shutil
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.errors import BenchError

SLOTS = 32
TRUE = Path("/bin/true")
# Far beyond what any step takes; only there to end a run that has hung.
PATIENCE_S = 1800

Command = list[str | Path]


class System(ABC):
    name: str
    is_scheduler = True
    is_slow = False  # Takes minutes over the array, and so runs it once.

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.facts: dict[str, str] = {}
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C"}

    def prepare(self) -> None:  # noqa: B027
        """Installs what is needed, or raises Unavailable."""

    @abstractmethod
    def start(self) -> None:
        """Returns when a job could start, having noted the version in `facts`."""

    @abstractmethod
    def stop(self) -> None:
        """Must be safe after a start that failed."""

    @abstractmethod
    def submit_command(self, program: Path, tasks: int | None = None) -> Command:
        """Makes ready the call that submits `program`: once, or as an array of `tasks`."""

    @abstractmethod
    def wait(self, receipt: str, tasks: int) -> None:
        """Returns when every task has ended. `receipt` is what the submit call printed."""

    @abstractmethod
    def successes(self, receipt: str) -> int:
        """How many of the job's tasks the system has recorded as successful."""

    @abstractmethod
    def pid_files(self) -> list[Path]:
        """One for each daemon that is not a child of another."""

    @contextmanager
    def running(self) -> Iterator[None]:
        """Has the system up, with empty state, for the length of a `with` block."""
        self.folder.mkdir()
        self.folder.chmod(0o755)
        try:
            self.start()
            yield
        finally:
            self.stop()
            shutil.rmtree(self.folder)

    def verify(self, receipt: str, tasks: int) -> None:
        if (successes := self.successes(receipt)) != tasks:
            raise BenchError(f"{self.name} completed {successes} of {tasks} tasks")

    def finish(self, receipt: str) -> None:
        """Sees a single job to its successful end."""
        self.wait(receipt, 1)
        self.verify(receipt, 1)

    def call(self, command: Command, settings: dict[str, str] | None = None) -> str:
        """Runs a command to its end, and returns what it printed."""
        with self.launch(command, settings) as client:
            return self.collect(client)

    @contextmanager
    def launch(
        self, command: Command, settings: dict[str, str] | None = None
    ) -> Iterator["subprocess.Popen[str]"]:
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment | (settings or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as client:
            try:
                yield client
            finally:
                client.kill()

    @staticmethod
    def collect(client: "subprocess.Popen[str]") -> str:
        def give_up(*_: object) -> None:
            raise BenchError(f"a client took over {PATIENCE_S} s")

        # Given a time-out, subprocess waits by sleeping and polling, which would add to the times.
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(PATIENCE_S)
        try:
            output, errors = client.communicate()
        finally:
            signal.alarm(0)
        if client.returncode != 0:
            assert isinstance(client.args, list)
            command = shlex.join(map(str, client.args))
            raise BenchError(f"{command} ended with status {client.returncode}\n{errors}".strip())
        return output.strip()

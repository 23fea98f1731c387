"""Sheaf as a user starts it: `sheaf up --cpus 32`, and no configuration.

Durability and containment are therefore on. The report states the kind of containment that
`sheaf nodes` gives. A job has ended when `sheaf wait` returns, and `sheaf show` then says how.
"""

import json
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.errors import BenchError
from bench.systems.system import SLOTS, Command, System


class Sheaf(System):
    name = "Sheaf"

    def __init__(self, folder: Path, programs: Path) -> None:
        super().__init__(folder)
        self.programs = programs
        self._client = programs / "sheaf"
        self.home = folder / "site"
        self.environment["SHEAF_HOME"] = str(self.home)

    def prepare(self) -> None:
        if not self._client.is_file():
            raise BenchError(f"{self._client} is missing; run make first")

    def start(self) -> None:
        self.command("up", "--cpus", str(SLOTS))
        (node,) = json.loads(self.command("nodes", "--json"))
        self.facts["version"] = self.command("--version").split()[-1]
        self.facts["containment"] = node["containment"]

    def stop(self) -> None:
        self.command("down", "--cancel")

    @contextmanager
    def running_bare(self, config: str = "", *options: str) -> Iterator[None]:
        """As `running`, but with no agent."""
        self.folder.mkdir()
        self.folder.chmod(0o755)
        (self.folder / "site.toml").write_text(config)
        try:
            self.command("up", "--no-agent", "--config", "site.toml", *options)
            yield
        finally:
            self.command("down")
            shutil.rmtree(self.folder)

    def fill_node(self) -> None:
        self.command("submit", "-c", str(SLOTS), "-t", "1d", "--", "sleep", "1d")

    def site_pid(self) -> int:
        return int((self.home / "site.pid").read_text())

    def crash_and_restart(self) -> None:
        os.kill(self.site_pid(), signal.SIGKILL)
        self.command("up")

    def submit_command(self, program: Path, tasks: int | None = None) -> Command:
        array = ["-a", f"1-{tasks}"] if tasks else []
        return [self._client, "submit", *array, "-o", "/dev/null", "--", program]

    def wait(self, receipt: str, tasks: int) -> None:
        self.command("wait", receipt)

    def successes(self, receipt: str) -> int:
        job = json.loads(self.command("show", receipt, "--json"))
        return int(job["tasks"]["completed"] if job["tasks"] else job["state"] == "completed")

    def pid_files(self) -> list[Path]:
        return [self.home / "site.pid", self.home / "agent.pid"]

    def command(self, *arguments: str) -> str:
        return self.call([self._client, *arguments])

    @contextmanager
    def joined(
        self, *invitation: str, joining: tuple[str, ...] = ()
    ) -> Iterator[Callable[..., str]]:
        """Another installation that has joined the site. Gives the way to run its commands."""
        home = {"SHEAF_HOME": str(self.folder / invitation[0])}

        def command(*arguments: str) -> str:
            return self.call([self._client, *arguments], home)

        try:
            command("join", self.command("invite", *invitation), *joining)
            yield command
        finally:
            command("down", "--cancel")

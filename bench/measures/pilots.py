"""Short tasks on an existing cluster: 2,000 runs of /bin/true, through pilots and directly.

Both go to a fresh Slurm of the same set-up, and are timed as the array is. The site has no agent
and starts with no pilot, so the time includes the pilots' wait in Slurm's queue and their start.
"""

import json
from fractions import Fraction
from pathlib import Path

from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.measures.array import tasks_per_second
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.slurm import Slurm
from bench.systems.system import Command, System

TASKS = 2000
CONFIGURATION = """\
listen = "127.0.0.1:0"

[[engine]]
name = "big"
kind = "slurm"
pilots = 4
"""


class SheafOnSlurm(Sheaf):
    def __init__(self, sheaf: Sheaf, slurm: Slurm) -> None:
        super().__init__(sheaf.folder, sheaf.programs)
        self.environment["SLURM_CONF"] = slurm.environment["SLURM_CONF"]

    def start(self) -> None:
        (self.folder / "site.toml").write_text(CONFIGURATION)
        self.command("up", "--no-agent", "--config", "site.toml")

    def submit_command(self, program: Path, tasks: int | None = None) -> Command:
        client, verb, *rest = super().submit_command(program, tasks)
        return [client, verb, "--time", "1m", *rest]

    def verify(self, receipt: str, tasks: int) -> None:
        super().verify(receipt, tasks)
        if json.loads(self.command("show", receipt, "--json"))["engine"] != "big":
            raise BenchError("the tasks did not run in Slurm")


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    figure = Figure(f"{TASKS:,} on Slurm", "tasks/s", [Target("at least", Fraction(10), "Slurm")])
    for slurm in (system for system in systems if isinstance(system, Slurm)):
        for sheaf in (system for system in systems if isinstance(system, Sheaf)):
            for _ in range(settings.repeats):
                with slurm.running():
                    figure.record(sheaf.name, [tasks_per_second(SheafOnSlurm(sheaf, slurm), TASKS)])
        figure.record(slurm.name, [tasks_per_second(slurm, TASKS)])
    return [figure]

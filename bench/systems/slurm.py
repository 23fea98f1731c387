"""Slurm, set up for short jobs by tests/peers/slurm.sh.

It schedules without delay, and has no cgroups, accounting or database: it does less for each job
than Sheaf does. The only addition is the text file of finished jobs. sbatch takes only scripts, so
the job is `--wrap 'exec PROGRAM'`. Its daemons are slurmctld, slurmd, their children, and the
munged without which they cannot run.
"""

import re
import shlex
from pathlib import Path

from bench.systems.peer import Peer
from bench.systems.system import Command


class Slurm(Peer):
    name = "Slurm"
    record_end = re.compile(rb"\n")

    def __init__(self, folder: Path) -> None:
        history = folder / "log" / "finished"
        super().__init__(folder, history, f"JobCompType=jobcomp/filetxt\nJobCompLoc={history}")
        self.environment["SLURM_CONF"] = str(folder / "slurm.conf")

    def start(self) -> None:
        super().start()
        self.facts["version"] = self.call(["sbatch", "--version"]).split()[-1]

    def submit_command(self, program: Path, tasks: int | None = None) -> Command:
        array = ["-a", f"1-{tasks}"] if tasks else []
        script = f"exec {shlex.quote(str(program))}"
        return ["sbatch", "--parsable", *array, "-o", "/dev/null", "--wrap", script]

    def submit_waiting_jobs(self) -> int:
        count = 200
        one = "sbatch -H -J sample-{} -o /dev/null --wrap 'echo data/{}.csv'"
        self.call(["sh", "-c", f"seq {count} | xargs -P 4 -I {{}} {one}"])
        return count

    def job_id(self, receipt: str) -> str:
        return receipt

    def outcome(self, record: str) -> tuple[str, bool]:
        fields = dict(re.findall(r"(\w+)=(\S*)", record))
        return fields.get("ArrayJobId", fields["JobId"]), fields["JobState"] == "COMPLETED"

    def pid_files(self) -> list[Path]:
        return sorted((self.folder / "run").glob("*.pid"))

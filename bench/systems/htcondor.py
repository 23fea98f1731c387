"""HTCondor, set up for short jobs by tests/peers/htcondor.sh.

It has static slots whose claims are reused, prompt negotiation and no cgroups. Jobs transfer no
files and keep no user log. Its history file, which it writes anyway, is only kept from rotating.
The pool runs as nobody, so each client call also pays for a shell and setpriv. Its daemons are
condor_master and its descendants.
"""

import re
from pathlib import Path

from bench.systems.peer import Peer
from bench.systems.system import TRUE, Command


class HTCondor(Peer):
    name = "HTCondor"
    record_end = re.compile(rb"^\*\*\* .*\n", re.MULTILINE)

    def __init__(self, folder: Path) -> None:
        history = folder / "spool" / "history"
        super().__init__(folder, history, f"HISTORY = {history}\nENABLE_HISTORY_ROTATION = false")
        self.environment["CONDOR_CONFIG"] = str(folder / "condor_config")

    def start(self) -> None:
        super().start()
        self.facts["version"] = self.call([self.folder / "bin" / "condor_version"]).split()[1]

    def submit_command(self, program: Path, tasks: int | None = None) -> Command:
        description = self.folder / "job.submit"
        description.write_text(
            f"executable = {program}\n"
            "getenv = true\n"
            "transfer_executable = false\n"
            "should_transfer_files = no\n"
            f"queue {tasks or 1}\n"
        )
        description.chmod(0o644)
        return [self.folder / "bin" / "condor_submit", "-terse", description]

    def submit_waiting_jobs(self) -> int:
        count = 1000
        extra = ["hold=true", "arguments=data/$(Process).csv"]
        self.call([*self.submit_command(TRUE, count), *extra])
        return count

    def job_id(self, receipt: str) -> str:
        return receipt.partition(".")[0]

    def outcome(self, record: str) -> tuple[str, bool]:
        fields = dict(re.findall(r"^(\w+) = (.*)", record, re.MULTILINE))
        return fields["ClusterId"], fields["JobStatus"] == "4" and fields.get("ExitCode") == "0"

    def pid_files(self) -> list[Path]:
        return [self.folder / "master.pid"]

"""Hears from the jobs themselves when each run starts and ends, by a way that no fault touches."""

import collections
import dataclasses
import os
import threading


@dataclasses.dataclass
class Run:
    """One start of a task's program. `mark` is drawn at random, and is also its result."""

    mark: str
    attempt: int
    node: str
    exit_code: int | None = None


class Witness:
    """Reads a named pipe, which a sandbox lets a job write to although its folder is read-only."""

    def __init__(self, folder):
        self.pipe = folder / "witness"
        os.mkfifo(self.pipe)
        self.pipe.chmod(0o666)
        self.runs = collections.defaultdict(list)  # By the job's name and the task's index.
        self.repeats = 0
        self.descriptor = os.open(self.pipe, os.O_RDWR)
        self.reader = threading.Thread(target=self.listen, daemon=True)
        self.reader.start()

    def script(self, seconds, result, exit_code):
        """Shell text for a job. It exits with 9 if it finds no room for its result."""
        who = "$SLURM_JOB_NAME ${SHEAF_TASK_ID:-0} $mark"
        return (
            "read mark < /proc/sys/kernel/random/uuid\n"
            f"echo {who} start $SHEAF_ATTEMPT $SLURMD_NODENAME > {self.pipe}\n"
            + (f"sleep {seconds}\n" if seconds else "")
            + f"echo $mark > {result} && code={exit_code} || code=9\n"
            f"echo {who} end $code > {self.pipe}\n"
            "exit $code\n"
        )

    def listen(self):
        with open(self.descriptor) as lines:
            for line in iter(lines.readline, "over\n"):
                self.note(*line.split())

    def note(self, name, index, mark, event, number, node=None):
        runs = self.runs[name, int(index)]
        if event == "start":
            self.repeats += len(runs) == 1
            runs.append(Run(mark, int(number), node))
        else:
            next(run for run in runs if run.mark == mark).exit_code = int(number)

    def close(self):
        """Returns when all that the jobs have said has been heard."""
        if self.reader.is_alive():
            os.write(self.descriptor, b"over\n")
            self.reader.join()

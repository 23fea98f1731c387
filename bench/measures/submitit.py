"""500 short Python jobs from submitit, as one array, beside the same commands under xargs.

Each job unpickles a function, adds two numbers and pickles the result, so it costs what starting
Python and importing submitit cost. The clock runs from before submitit writes the array until it
has read every result. xargs runs the very commands that the array's script would, on the files that
submitit has written. Sheaf and xargs take turns, three times each; Slurm runs once.

Sheaf runs as many at once as xargs does, one on each core: 32 Pythons on two cores slow each other
down by half, under xargs too. Slurm needs its 32 slots to hide its delays, and gets them.
"""

import subprocess
from fractions import Fraction
from pathlib import Path

from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

ROOT = Path(__file__).resolve().parents[2]
JOBS = 500
TURNS = 3

PROGRAM = """
import operator, os, subprocess, sys, time, submitit

count, runner = int(sys.argv[1]), sys.argv[2]
began = time.perf_counter()
executor = submitit.SlurmExecutor(folder="logs")
cores = len(os.sched_getaffinity(0))
executor.update_parameters(time=10, array_parallelism=cores if runner == "Sheaf" else count)
jobs = executor.map_array(operator.add, range(count), range(count))
if runner == "xargs":
    task = ["env", "SUBMITIT_EXECUTOR=slurm", "SLURM_JOB_ID=2", "SLURM_ARRAY_JOB_ID=1"]
    task += ["SLURM_ARRAY_TASK_ID={}"]
    task += [sys.executable, "-u", "-m", "submitit.core._submit", "logs"]
    xargs = ["xargs", f"-P{cores}", "-I{}", *task]
    lines = "\\n".join(map(str, range(count)))
    subprocess.run(xargs, input=lines, text=True, check=True, stdout=subprocess.DEVNULL)
# submitit's own wait looks once a second, which would add to the time.
for job in jobs:
    while not job.paths.result_pickle.exists():
        time.sleep(0.01)
assert [job.result() for job in jobs] == list(range(0, 2 * count, 2))
print(time.perf_counter() - began)
"""


def seconds(system: System, python: str) -> float:
    with system.running():
        path = system.environment["PATH"]
        if isinstance(system, Sheaf):
            system.command("shims", "shims")
        elif not system.is_scheduler:
            # So that submitit writes its files, and nothing runs them.
            (system.folder / "shims").mkdir()
            for name in ("sbatch", "srun", "sacct"):
                script = system.folder / "shims" / name
                script.write_text("#!/bin/sh\n" + "echo job 1\n" * (name == "sbatch"))
                script.chmod(0o755)
        settings = {"PATH": f"{system.folder}/shims:{path}"}
        return float(system.call([python, "-c", PROGRAM, str(JOBS), system.name], settings))


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    python = subprocess.check_output([ROOT / "scripts/conda-tool.sh", "python"], text=True).strip()
    figure = Figure(f"{JOBS} submitit jobs", "s", [Target("at most", Fraction(13, 10), "xargs")])
    fast = [system for system in systems if system.name in ("Sheaf", "xargs")]
    for system in fast * TURNS + [system for system in systems if system.name == "Slurm"]:
        figure.record(system.name, [seconds(system, python)])
    return [figure]

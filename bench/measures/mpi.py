"""A real MPI program, examples/mpi/pi.c, under Open MPI's plain `mpirun`.

The job's script times `mpirun` itself, so that no scheduler's own delay is counted.

Launch: one rank on each of two nodes, with nothing to compute; the median of 21 jobs. Under Slurm
`mpirun` starts the other node's daemon by `srun`. Under Sheaf the job is portable, in a sandbox on
each node.

Computation: a rank on each CPU for some seconds, in turns with the same script run from a shell.
"""

import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.slurm import Slurm
from bench.systems.system import System

ROOT = Path(__file__).resolve().parents[2]
BARE = "bare mpirun"
LAUNCHES = 21
TURNS = 9
STEPS_PER_RANK = 2_000_000_000
NODE = '[node]\nname = "{}"\ncpus = 1\nnetwork = "all"\n'
# The nodes' names are in no name server.
SCRIPT = """#!/bin/bash
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_if_base_do_not_resolve=1
began=$EPOCHREALTIME
mpirun.openmpi "$@" && echo $began $EPOCHREALTIME
"""


def furnish(system: System) -> None:
    source = ROOT / "examples" / "mpi" / "pi.c"
    system.call(["mpicc.openmpi", "-O2", "-o", "pi", source])
    (system.folder / "timed").write_text(SCRIPT)


def seconds_in(system: System, ranks: int, output: str | None = None) -> float:
    lines = (output or (system.folder / "output").read_text()).splitlines()
    if len(lines) < 2 or f"from {ranks} ranks" not in lines[-2]:
        raise BenchError(f"under {system.name}, mpirun printed {lines}")
    began, ended = map(float, lines[-1].split())
    return ended - began


def launch_under_sheaf(sheaf: Sheaf) -> list[float]:
    for name in ("n1", "n2"):
        (sheaf.folder / f"{name}.toml").write_text(NODE.format(name))
    sheaf.command("down")
    sheaf.command("up", "--cpus", "1", "--config", "n1.toml", "--listen", "127.0.0.1:0")
    job = ("--wait", "-N", "2", "-o", "output", "--stage-in", "pi", "timed", "./pi", "1")
    with sheaf.joined("node", joining=("--config", "n2.toml")):
        times = []
        for _ in range(LAUNCHES):
            sheaf.command("submit", *job)
            times.append(1000 * seconds_in(sheaf, 2))
        return times


def launch_under_slurm(slurm: Slurm) -> list[float]:
    times = []
    for _ in range(LAUNCHES):
        job = ("-N", "2", "-o", "output", "timed", "./pi", "1")
        slurm.finish(slurm.call(["sbatch", "--parsable", *job]))
        times.append(1000 * seconds_in(slurm, 2))
    return times


def compute(sheaf: Sheaf, figure: Figure) -> None:
    ranks = len(os.sched_getaffinity(0))
    program = ("./pi", str(ranks * STEPS_PER_RANK))
    sheaf.command("down")
    sheaf.command("up", "--cpus", str(ranks))
    for _ in range(TURNS):
        bare = sheaf.call(["bash", "timed", "--use-hwthread-cpus", "-n", str(ranks), *program])
        figure.record(BARE, [seconds_in(sheaf, ranks, bare)])
        sheaf.command("submit", "--wait", "-n", str(ranks), "-o", "output", "timed", *program)
        figure.record(sheaf.name, [seconds_in(sheaf, ranks)])


def measure(systems: list[System], _: Settings) -> list[Figure]:
    launch = Figure("MPI launch", "ms", [Target("at most", Fraction(1), "Slurm")])
    work = Figure("MPI computation", "s", [Target("at most", Fraction(102, 100), BARE)])
    installer = [str(ROOT / "scripts" / "install-packages.sh"), "mpi"]
    if subprocess.run(installer, stdout=sys.stderr).returncode != 0:
        print("skipping the MPI measure: Open MPI could not be installed", file=sys.stderr)
        return [launch, work]
    for system in systems:
        if isinstance(system, Sheaf):
            with system.running():
                furnish(system)
                compute(system, work)
                launch.record(system.name, launch_under_sheaf(system))
        elif isinstance(system, Slurm):
            slurm = Slurm(system.folder)
            slurm.settings["NODES"] = "2"
            with slurm.running():
                furnish(slurm)
                launch.record(slurm.name, launch_under_slurm(slurm))
    return [launch, work]

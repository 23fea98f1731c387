"""The systems under test, by the name that --systems takes.

Each is made from the folder for its state and the folder of Sheaf's programs.
"""

from collections.abc import Callable
from pathlib import Path

from bench.systems.htcondor import HTCondor
from bench.systems.sheaf import Sheaf
from bench.systems.slurm import Slurm
from bench.systems.system import System
from bench.systems.xargs import Xargs

SYSTEMS: dict[str, Callable[[Path, Path], System]] = {
    "sheaf": Sheaf,
    "xargs": lambda folder, _: Xargs(folder),
    "slurm": lambda folder, _: Slurm(folder),
    "htcondor": lambda folder, _: HTCondor(folder),
}

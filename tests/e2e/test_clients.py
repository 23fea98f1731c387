"""Real workflow clients, unchanged, run their work through the stand-ins.

CI runs one case of each. `make test-clients` adds those marked `slow_client`.
"""

import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import conda_tool, install, until
from standing_in import Shell

CLIENTS = Path(__file__).parent / "clients"
PATIENCE = 400
SLURM = "--slurm --default-resources runtime=10 mem_mb=500"
CLUSTER = "--cluster 'sbatch --parsable -c {threads}' --cluster-cancel scancel"


def slow(*values):
    return [pytest.param(it, marks=pytest.mark.slow_client) for it in values]


@pytest.fixture(scope="session")
def python():
    return Path(conda_tool("python"))


def printed(shell, python, program, *words):
    done = shell.run(f"{python} {CLIENTS / program} {' '.join(words)}", timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def endings(site):
    until(lambda: not site.ids())
    return Counter(job["state"] for job in site.json("jobs", "--all"))


def test_submitit(shell, python):
    lines = printed(shell, python, "on_submitit.py")
    assert lines == ["cluster slurm", "array [0, 1, 4, 9]", "failure True", "requeued 1"]
    assert endings(shell.site) == {"completed": 2, "failed": 1, "cancelled": 1}
    assert shell.site.json("jobs", "--all")[-1]["attempts"] == 2


@pytest.mark.parametrize("kind", ["SLURMCluster", *slow("PBSCluster", "LSFCluster")])
def test_dask(shell, python, kind):
    assert printed(shell, python, "on_dask.py", kind) == ["sum 285", "failure ZeroDivisionError"]
    assert endings(shell.site).total() == 2


@pytest.mark.parametrize(
    "kind", ["SlurmProvider", *slow("PBSProProvider", "LSFProvider", "GridEngineProvider")]
)
def test_parsl(site, python, kind):
    shell = Shell.with_stand_ins(site, *["--gridengine"] * kind.startswith("Grid"))
    shell.env["PATH"] += f":{python.parent}"
    lines = printed(shell, python, "on_parsl.py", kind, f"'export PATH=$PATH:{python.parent}'")
    assert lines == ["sum 1.75", "failure ZeroDivisionError", "cancelled [True]"]
    assert endings(site) == {"failed": 1, "cancelled": 2}


@pytest.fixture
def snakemake(shell):
    install("snakemake")
    shutil.copy(CLIENTS / "Snakefile", shell.site.work)
    shell.env["CI"] = "true"  # It then looks for news every second, rather than every ten.
    return "snakemake --jobs 4"


@pytest.mark.parametrize("executor", [CLUSTER, *slow(SLURM)])
def test_snakemake_builds_what_it_can(shell, snakemake, executor):
    done = shell.run(f"{snakemake} total broken --keep-going {executor}", timeout=PATIENCE)
    assert done.returncode == 1, done.stderr
    assert shell.site.lines("total") == ["4", "9"], done.stderr
    assert endings(shell.site) == {"completed": 3, "failed": 1}


@pytest.mark.parametrize("executor", slow(SLURM, CLUSTER))
def test_snakemake_cancels_when_interrupted(shell, snakemake, executor):
    site = shell.site
    process = site.spawn("bash", "-c", f"exec {snakemake} endless {executor}", env=shell.env)
    until((site.work / "begun").exists)
    process.send_signal(signal.SIGINT)
    assert endings(site) == {"cancelled": 1}

"""A site and three nodes in network namespaces, and real MPI and PVM programs to run on them.

The nodes share one folder and the machine's accounts. They have no ssh, and no name resolves.
"""

import contextlib
import copy
import os
import pwd
import shutil
import subprocess
from pathlib import Path

import pytest
from campus import Campus
from harness import install, proc, until
from peering import configure, link, peers_of

SOURCES = Path(__file__).parent / "programs"
MPIS = ("openmpi", "mpich")
LATER_MPIS = ("openmpi=5.0", "mpich=5.0")
NODES = ("a", "b", "c")
USER = "daemon"


def compile_into(folder):
    if os.geteuid() == 0:
        install("mpi")
    if not all(shutil.which(name) for name in ("mpicc.openmpi", "mpicc.mpich", "pvmd")):
        pytest.skip("needs Open MPI, MPICH and PVM")
    for mpi in MPIS:
        subprocess.run([f"mpicc.{mpi}", SOURCES / "allreduce.c", "-o", folder / mpi], check=True)
    subprocess.run(["cc", SOURCES / "spawn.c", "-lpvm3", "-o", folder / "spawn"], check=True)
    for program in folder.iterdir():
        program.chmod(0o755)


def build_with_later(mpi, program):
    """Installs it from conda-forge, where every account can read it, and gives its mpirun."""
    prefix = Path("/var/cache/sheaf") / mpi.replace("=", "-")
    if not (prefix / ".complete").exists():
        channel = ("--override-channels", "--channel", "conda-forge")
        create = ("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *channel, mpi)
        subprocess.run(create, check=True, umask=0o022)
        (prefix / ".complete").touch()
    compiler = os.environ | {"OMPI_CC": "cc", "MPICH_CC": "cc"}
    words = (SOURCES / "allreduce.c", "-o", program, f"-Wl,-rpath,{prefix}/lib")
    subprocess.run([prefix / "bin/mpicc", *words], env=compiler, check=True, umask=0o022)
    return prefix / "bin/mpirun"


def ranks_in(output):
    """The rank, sum and node that each rank has printed, in order."""
    lines = (line.split() for line in output.splitlines())
    return sorted((int(it[0]), int(it[1]), it[2]) for it in lines if it and it[0].isdigit())


def user_at(machine, folder):
    """USER's view of the installation, from that folder."""
    folder.mkdir()
    shutil.chown(folder, USER)
    user = copy.copy(machine)
    user.work = folder
    user.env = machine.env | {"HOME": str(folder)}
    become = ("setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups")
    user.entrance = lambda: (*machine.entrance(), *become)
    return user


class Department:
    def __init__(self, root, programs, built, cleanup):
        self.campus = Campus(root, programs, ["head", *NODES], cleanup)
        self.site, *machines = self.campus.machines
        self.nodes = {machine.name: machine for machine in machines}
        self.user = user_at(self.site, root / "shared")
        # The tests say which node is a job's first.
        in_order = ("--rank", 'Name == "a" ? 2 : Name == "b" ? 1 : 0')
        plain = self.user.shell
        self.user.shell = lambda text, *words: plain(text, *in_order, *words)
        for program in built.iterdir():
            shutil.copy(program, self.user.work)
        cleanup.callback(self.stop_jobs)

    def up(self, site="", **nodes):
        """Each keyword is a node, with more lines for its configuration."""
        self.site.up("--no-agent", "--listen", f"{self.site.address}:7100", site=site)
        token = self.site.out("invite", "node", "--uses", "3", "--domain", "site").strip()
        for name, machine in self.nodes.items():
            usual = {"cpus": 2, "accounts": "true", "network": '"all"', "kill_grace": '"1s"'}
            more = nodes.get(name, "")
            lines = [f"{key} = {value}" for key, value in usual.items() if key not in more]
            config = machine.write("node.toml", "\n".join(["[node]", *lines, more]))
            # Measured speeds can differ by more than `speed_tolerance`, and so rule a node out.
            machine.run("join", token, "--config", config, "--attr", "Speed=100")
        return self

    def stop_jobs(self):
        with contextlib.suppress(AssertionError):
            for job in self.site.ids():
                self.site.run("cancel", job, status=None)

    def processes(self, name=""):
        """Those of the user's jobs, on every node."""
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        uid = f"Uid:\t{pwd.getpwnam(USER).pw_uid}\t"
        spaces = {os.readlink(f"/proc/{it.holder.pid}/ns/net") for it in self.nodes.values()}
        theirs = (pid for pid in pids if uid in proc(pid, "status") and network_of(pid) in spaces)
        return [pid for pid in theirs if proc(pid, "comm").startswith(name)]

    @staticmethod
    def parent(pid):
        return int(proc(pid, "stat").rpartition(") ")[2].split()[1])

    def watches(self, rank):
        """Whether a keeper has found the process, which takes it a fifth of a second at most."""
        keepers = (pid for machine in self.nodes.values() for pid in machine.keepers())
        files = (path for pid in keepers for path in Path(f"/proc/{pid}/fdinfo").iterdir())
        return any(f"Pid:\t{rank}\n" in proc(it.parts[2], f"fdinfo/{it.name}") for it in files)

    def endless(self, mpi, *words):
        """Gives a job whose ranks go on reducing, once they do."""
        text = f"mpirun.{mpi} ./{mpi} for-ever; trap '' TERM; while :; do sleep 0.1; done"
        job = self.user.shell(text, "-N", "3", *words)
        for rank in range(3):
            self.user.await_text(f"rank.{rank}")
        return job

    def await_clear(self):
        until(lambda: not self.processes())


class TwoSites:
    """`home` and `host` are peers, and each has one node, on a machine of its own."""

    def __init__(self, root, programs, cleanup):
        self.campus = Campus(root, programs, ["home", "host", "near", "far"], cleanup)
        self.home, self.host, near, far = self.campus.machines
        self.nodes = {"home": near, "host": far}
        for site in (self.home, self.host):
            configure(site, site.name, root, 0, listen=f"{site.address}:7100")
            node = self.nodes[site.name]
            config = node.write("node.toml", '[node]\ncpus = 2\nnetwork = "all"')
            node.run("join", site.out("invite", "node").strip(), "--config", config)
        link(self.host, self.home)
        until(lambda: peers_of(self.home)["host"]["cpus"] == 2)


def network_of(pid):
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/net")
    return None

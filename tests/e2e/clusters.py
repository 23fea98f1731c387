"""Real one-machine clusters, started by tests/peers, and what their own users and operators do."""

import json
import os
import re
import shlex
import socket
import subprocess
from pathlib import Path

from harness import GATE, PATIENCE, kill, proc, until

PEERS = Path(__file__).parents[1] / "peers"
SLOTS = 4


def free_ports(count):
    """The first of `count` in a row, below the range from which the kernel picks."""
    for first in range(20000 + os.getpid() % 100 * 100, 32000, count):
        probes = [socket.socket() for _ in range(count)]
        try:
            for port, probe in enumerate(probes, first):
                probe.bind(("127.0.0.1", port))
            return first
        except OSError:
            continue
        finally:
            for probe in probes:
                probe.close()
    raise AssertionError("no ports are free")


class Cluster:
    """Has SLOTS CPUs. A job is listed for as long as it waits or runs.

    `tests/peers/KIND.sh start|stop DIR` runs it, with $SLOTS CPUs on each node and ports from
    $BASE_PORT, and writes DIR/env, which exports what its commands need. A subclass gives:

      kind, nodes                     its EngineKind; its nodes' names
      submit_command, status_command  the program that `shim` can wrap; words that show its state
      submit(text)                    queues shell text that takes one CPU, as one of its own users
      names(), running(), suspended() every job's name; how many run; how many are suspended
      asked(id)                       the CPUs, MiB and seconds that a job has asked for
      hold(id), release(id)           what its operator does to a job,
      remove(id), remove_all()        or to all of them
      controller(), recover()         the pid to kill for a crash; waits until it is back after one
    """

    settings = ()
    prefix = ()  # Puts a command where it can reach the cluster's nodes by TCP.
    entrance = ()  # Puts the whole cluster, and every command, on another machine.

    def __init__(self, folder):
        self.folder = folder
        each = SLOTS // len(self.nodes)
        self.script("start", SLOTS=each, BASE_PORT=free_ports(5), **dict(self.settings))
        words = ["sh", "-c", f". {folder}/env; env -0"]
        text = subprocess.check_output(words, env={"PATH": "/usr/bin:/bin"}, text=True)
        self.env = dict(entry.split("=", 1) for entry in text.split("\0") if entry)
        del self.env["PWD"]

    def script(self, action, **settings):
        # Without the tests' own SHEAF_HOME, if they have one.
        env = {name: it for name, it in os.environ.items() if not name.startswith("SHEAF")}
        env |= {name: str(value) for name, value in settings.items()}
        script = PEERS / f"{self.kind}.sh"
        subprocess.run([*self.entrance, script, action, self.folder], env=env, check=True)

    def run(self, *words, stdin="", check=True):
        done = subprocess.run(
            [*self.entrance, *words],
            env=self.env,
            input=stdin,
            cwd="/",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def sheaf_jobs(self):
        return [name for name in self.names() if name.startswith("sheaf-")]

    def fill(self, gate, jobs=SLOTS):
        """Its own users take every CPU, until the file is there."""
        for _ in range(jobs):
            self.submit(GATE.replace("gate", shlex.quote(str(gate))))
        until(lambda: self.running() == SLOTS)

    def clear(self):
        self.remove_all()
        until(lambda: not self.names())
        self.mend()

    def mend(self):
        """What its operator would do after a crash."""

    def state(self):
        """For a test that has failed."""
        return self.run(*self.status_command, check=False)

    def crash(self):
        kill(self.controller())


class Slurm(Cluster):
    kind = "slurm"
    submit_command = "sbatch"
    status_command = ("sh", "-c", "sinfo -Nl; sinfo -R; squeue -t all")
    settings = (("NODES", 2),)
    nodes = ("n1", "n2")

    def submit(self, text):
        self.run("sbatch", "-J", "direct", "-t", "60", "-o", "/dev/null", "--wrap", text)

    def names(self):
        return self.run("squeue", "-ho", "%j").split()

    def running(self):
        return len(self.run("squeue", "-ht", "R").splitlines())

    def suspended(self):
        return len(self.run("squeue", "-ht", "S").splitlines())

    def asked(self, job):
        """CPUs, MiB and seconds."""
        cpus, memory, time = self.run("squeue", "-hj", job, "-o", "%C %m %l").split()
        seconds = sum(int(part) * 60**at for at, part in enumerate(reversed(time.split(":"))))
        return int(cpus), int(memory.removesuffix("M")), seconds

    def hold(self, job):
        self.run("scontrol", "hold", job)

    def release(self, job):
        self.run("scontrol", "release", job)

    def remove(self, job):
        self.run("scancel", job)

    def remove_all(self):
        for job in self.run("squeue", "-ho", "%F").split():
            self.run("scancel", job)

    def controller(self):
        return int((self.folder / "run/slurmctld.pid").read_text())

    def mend(self):
        # It drains a node that gets a job whose id it has given out before.
        for node in self.run("sinfo", "-hNt", "drain", "-o", "%N").split():
            self.run("scontrol", "update", f"NodeName={node}", "State=resume", check=False)

    def recover(self, *options):
        self.run("/usr/sbin/slurmctld", *options)
        until(lambda: "UP" in self.run("scontrol", "ping", check=False))


class Htcondor(Cluster):
    kind = "htcondor"
    submit_command = "condor_submit"
    status_command = ("condor_q", "-allusers", "-nobatch")
    # One partitionable slot, as most pools have.
    configuration = (
        "NUM_SLOTS_TYPE_1 = 1",
        "SLOT_TYPE_1 = 100%",
        "SLOT_TYPE_1_PARTITIONABLE = true",
        "MODIFY_REQUEST_EXPR_REQUESTDISK = 1024",
        "CLAIM_WORKLIFE = 0",
        "MASTER_BACKOFF_CONSTANT = 2",
        "NEGOTIATOR_INTERVAL = 1",
        "UPDATE_INTERVAL = 1",
        # Or a job that the negotiator has missed waits five minutes to be advertised again.
        "SCHEDD_INTERVAL = 2",
    )
    settings = (("EXTRA_CONF", "\n".join(configuration)), ("READY_SLOTS", 1))
    nodes = (socket.gethostname().split(".")[0],)

    def submit(self, text):
        arguments = text.replace("'", "''")
        lines = ("executable = /bin/sh", f"arguments = \"-c '{arguments}'\"", "batch_name = direct")
        more = ("should_transfer_files = NO", "transfer_executable = false", "request_memory = 64")
        self.run("condor_submit", "-", stdin="\n".join([*lines, *more, "queue"]))

    def names(self):
        return self.run("condor_q", "-allusers", "-af", "JobBatchName").split()

    def running(self):
        return self.run("condor_q", "-allusers", "-af", "JobStatus").split().count("2")

    def suspended(self):
        return self.run("condor_q", "-allusers", "-af", "JobStatus").split().count("7")

    def asked(self, job):
        [ad] = json.loads(self.run("condor_q", job, "-json"))
        return ad["RequestCpus"], ad["RequestMemory"], ad["AllowedExecuteDuration"]

    def hold(self, job):
        self.run("condor_hold", job)

    def release(self, job):
        self.run("condor_release", job)

    def remove(self, job):
        self.run("condor_rm", job)

    def remove_all(self):
        self.run("condor_rm", "-all", check=False)

    def controller(self):
        master = (self.folder / "master.pid").read_text().strip()
        children = proc(master, f"task/{master}/children").split()
        [schedd] = [pid for pid in children if proc(pid, "comm") == "condor_schedd\n"]
        return int(schedd)

    def recover(self):
        """Its master starts the schedd again."""
        until(lambda: "Total" in self.run("condor_q", "-totals", check=False))


class GridEngine(Cluster):
    kind = "gridengine"
    submit_command = "qsub"
    status_command = ("qstat", "-f", "-u", "*")
    nodes = ("localhost",)

    def __init__(self, folder, environments=(("smp", "$pe_slots", False),)):
        super().__init__(folder)
        self.prefix = (folder / "on", self.nodes[0])
        self.daemon = None
        for name, rule, is_tight in environments:
            rules = {"pe_name": name, "slots": SLOTS, "allocation_rule": rule}
            rules |= {"control_slaves": str(is_tight).upper(), "urgency_slots": "min"}
            rules |= dict.fromkeys(("user_lists", "xuser_lists", "qsort_args"), "NONE")
            rules |= dict.fromkeys(("start_proc_args", "stop_proc_args"), "NONE")
            rules |= dict.fromkeys(("job_is_first_task", "accounting_summary"), "FALSE")
            (folder / "rules").write_text("".join(f"{key} {it}\n" for key, it in rules.items()))
            self.run("qconf", "-Ap", folder / "rules")
            self.run("qconf", "-aattr", "queue", "pe_list", name, "all.q")

    def submit(self, text):
        self.run("qsub", "-N", "direct", "-o", "/dev/null", "-j", "y", "-wd", "/", stdin=text)

    def names(self):
        return re.findall(r"<JB_name>(.*)<", self.run("qstat", "-xml", "-u", "*"))

    def running(self):
        return self.run("qstat", "-xml", "-u", "*").count('state="running"')

    def suspended(self):
        return self.run("qstat", "-xml", "-u", "*").count("<state>s<")

    def asked(self, job):
        text = self.run("qstat", "-j", job)
        cpus = int(re.search(r"smp range: (\d+)", text)[1])
        memory = int(re.search(r"mem_free=(\d+)M", text)[1])
        return cpus, cpus * memory, int(re.search(r"h_rt=(\d+)", text)[1])

    def hold(self, job):
        self.run("qhold", job)

    def release(self, job):
        self.run("qrls", job)

    def remove(self, job):
        self.run("qdel", job)

    def remove_all(self):
        self.run("qdel", "-u", "*", check=False)

    def controller(self):
        return int((self.folder / "qmaster.pid").read_text())

    def recover(self):
        self.daemon = subprocess.Popen(
            [*self.prefix, "/usr/lib/gridengine/sge_qmaster"],
            env=self.env | {"SGE_ND": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        (self.folder / "qmaster.pid").write_text(str(self.daemon.pid))
        until(lambda: self.run("qconf", "-sh", check=False))


class WideGridEngine(GridEngine):
    """Two hosts. The environment that is listed first would not let qrsh reach the second."""

    settings = (("NODES", 2),)
    nodes = ("n1", "n2")

    def __init__(self, folder):
        super().__init__(folder, (("loose", 2, False), ("pairs", 2, True), ("singles", 1, True)))


class AccountingSlurm(Slurm):
    """With slurmdbd, for sacct, and a memory of ended jobs that outlasts a test."""

    settings = (("NODES", 2), ("ACCOUNTING", 1), ("EXTRA_CONF", "MinJobAge=300\nFirstJobId=50000"))


CLUSTERS = {kind.kind: kind for kind in (Slurm, Htcondor, GridEngine)}
WIDE_CLUSTERS = {"slurm": Slurm, "wide-gridengine": WideGridEngine}
ALL_CLUSTERS = CLUSTERS | WIDE_CLUSTERS | {"accounting-slurm": AccountingSlurm}


def engine_table(cluster, *lines, name="big"):
    usual = ('poll = "1s"', 'kill_grace = "1s"', 'silence = "15s"')
    kept = [it for it in usual if not any(line.startswith(it.split()[0]) for line in lines)]
    return "\n".join(["[[engine]]", f'name = "{name}"', f'kind = "{cluster.kind}"', *kept, *lines])


def attach(site, *clusters):
    """Puts the clusters' commands on the site's PATH, behind a folder for `shim`."""
    (site.root / "shims").mkdir(exist_ok=True)
    paths = [site.root / "shims"]
    for cluster in clusters:
        paths += cluster.env["PATH"].split(":")[:-2]  # Those before the system's own.
        site.env |= {name: it for name, it in cluster.env.items() if name != "PATH"}
    site.env["PATH"] = ":".join(map(str, [*paths, site.env["PATH"]]))
    # HTCondor runs root's jobs as nobody.
    site.work.chmod(0o777)


def front(site, cluster, *lines, agent=False, more="", listen=False, warning=""):
    """Starts the site with this cluster as its engine `big`."""
    attach(site, cluster)
    config = site.root / "config.toml"
    top = 'name = "lab"\n' + ('listen = "127.0.0.1:0"\n' if listen else "")
    node = '[node]\nname = "own"\ncpus = 1\nkill_grace = "1s"'
    config.write_text("\n".join([top, engine_table(cluster, *lines), node, more]))
    config.chmod(0o644)
    words = ("up", "--config", config, "--agent" if agent else "--no-agent")
    process = site.spawn(*(cluster.prefix if listen else ()), site.programs / "sheaf", *words)
    assert process.communicate(timeout=PATIENCE) == ("", warning)
    return site


def shim(site, cluster, command, text):
    """Puts shell text in a command's place, where `real` is that command with its arguments."""
    real = cluster.run("sh", "-c", f"command -v {command}").strip()
    path = site.root / "shims" / command
    path.write_text(f'#!/bin/bash\ncd {site.work}\nwords=("$@")\n')
    with path.open("a") as file:
        file.write(f'real() {{ {real} "${{words[@]}}"; }}\n{text}\n')
    path.chmod(0o755)
    return path


def engine_job(site, job):
    """Waits until the job is queued in its engine, and gives the engine's id for it."""
    return until(lambda: re.search(r"as its job ([\d.]+)", site.show(job)["message"] or ""))[1]


def node_named(site, name):
    return next(node for node in site.json("nodes") if node["name"] == name)

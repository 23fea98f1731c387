"""Three sites on machines that share no files, one of which fronts a real Slurm.

`chem` listens, and so does `hpc`, which has Slurm and no agent. `lab` only dials.
"""

import contextlib
import os

import pytest
from campus import Campus
from clusters import Slurm, attach, engine_table
from harness import counts, needs_root, pick, until
from peering import await_peer, await_queued, configure, events, files_with, link, offers, peers_of

pytestmark = needs_root

TIMING = 'node_silence = "4s"\n'
DATA_BYTES = 12_000_000


class SlurmOn(Slurm):
    """Inside a machine's namespaces."""

    def __init__(self, machine):
        self.entrance = machine.entrance()
        super().__init__(machine.root / "slurm")


class Three:
    def __init__(self, root, programs, cleanup):
        self.gates = root / "gates"
        self.gates.mkdir()
        self.campus = Campus(root, programs, ["chem", "lab", "hpc"], cleanup)
        self.chem, self.lab, self.hpc = self.campus.machines
        hosts = self.hpc.root / "hosts"
        hosts.write_text("127.0.0.1 localhost hpc\n")
        self.hpc.must("mount", "--bind", hosts, "/etc/hosts")
        self.slurm = SlurmOn(self.hpc)
        cleanup.callback(self.slurm.script, "stop")
        # Or the last `down` would start the site again, to wait for a Slurm that has gone.
        cleanup.callback((self.hpc.home / "options.json").unlink, missing_ok=True)
        cleanup.callback(self.hpc.run, "down", "--cancel")
        cleanup.callback(self.open, "everything")
        attach(self.hpc, self.slurm)

        software = f'[[engine.software]]\nname = "gates"\nmounts = ["{self.gates}"]'
        accounts = '[[peer]]\nname = "chem"\naccounts = {root = "daemon"}\n'
        fronting = TIMING + accounts + engine_table(self.slurm) + "\n" + software
        configure(self.chem, "chem", self.gates, more=TIMING, listen=f"{self.chem.address}:7100")
        configure(self.lab, "lab", self.gates, more=TIMING, listen=None)
        configure(self.hpc, "hpc", self.gates, 0, fronting, listen=f"{self.hpc.address}:7100")
        for machine in self.campus.machines:
            machine.must(
                "tc",
                "qdisc",
                "add",
                "dev",
                "eth0",
                "root",
                "tbf",
                "rate",
                "40mbit",
                "burst",
                "64k",
                "latency",
                "50ms",
            )
        link(self.chem, self.lab)
        link(self.hpc, self.lab)
        self.chem.run("join", self.hpc.out("invite", "peer", "chem").strip())
        until(lambda: peers_of(self.chem)["hpc"]["cpus"] == 4)

    def wait(self, gate):
        opened = f"[ -e {self.gates}/{gate} ] || [ -e {self.gates}/everything ]"
        return f"until {opened}; do sleep 0.05; done"

    def open(self, gate):
        (self.gates / gate).touch()

    def occupy(self, site, gate, time):
        """Its own user takes its one CPU, for that long by all that it can tell."""
        site.await_state(site.shell(self.wait(gate), "-t", time, "-J", gate), "running")

    def fill_slurm(self, gate):
        # Or what is known of earlier jobs would pass for news of these.
        until(lambda: self.hpc.json("nodes") and peers_of(self.chem)["hpc"]["free_cpus"] == 4)
        self.slurm.fill(self.gates / gate)
        until(lambda: self.hpc.json("nodes") and peers_of(self.chem)["hpc"]["free_cpus"] == 0)


@pytest.fixture
def three(root, programs):
    with contextlib.ExitStack() as cleanup:
        yield Three(root, programs, cleanup)


def overflow(three):
    chem = three.chem
    three.occupy(chem, "overflow", "10h")
    text = f"{three.wait('spread')}; hostname"
    job = chem.shell(text, "--portable", "--software", "gates", "-a", "1-5", "-t", "10m")
    until(lambda: counts(chem.show(job)) == {"running": 5})
    assert three.slurm.running() == 4
    three.open("spread")
    chem.run("wait", job)
    places = sorted((it["site"], it["engine"] or "") for it in chem.json("jobs", job))
    assert places == [("hpc", "big")] * 4 + [("lab", "")]
    three.open("overflow")


def pull_and_move(three):
    chem, lab = three.chem, three.lab
    three.occupy(chem, "chem", "20m")
    three.occupy(lab, "lab", "30h")
    three.fill_slurm("slurm")
    # One look at Slurm may have seen its nodes taken, and not yet for how long.
    words = ("--portable", "-t", "1m", "--", "true")
    until(lambda: three.hpc.json("nodes") and next(iter(offers(chem, *words))) == "chem")
    pulled = chem.shell("true", "--portable", "-t", "1m", "-J", "pulled")
    until(lambda: "site lab would deliver it in" in chem.out("why", pulled))
    three.open("lab")
    story = chem.finish(pulled)
    assert pick(story, "state", "site") == ("completed", "lab")
    assert "pulled" in events(story)

    moved = chem.shell("true", "--portable", "-t", "1m", "--site", "hpc")
    await_queued(chem, moved, three.hpc)
    until(three.slurm.sheaf_jobs)
    chem.run("move", moved, "lab")
    assert pick(chem.finish(moved), "state", "site", "attempts") == ("completed", "lab", 1)
    until(lambda: not three.slurm.sheaf_jobs())
    three.open("slurm")
    until(lambda: three.hpc.json("nodes") and peers_of(chem)["hpc"]["free_cpus"] == 4)


def staying_near_the_data(three):
    chem = three.chem
    for place, other in (("hpc", "lab"), ("lab", "hpc")):
        data = chem.write(f"{place}.dat", os.urandom(DATA_BYTES))
        words = ("--stage-in", data, "-t", "1m", "--", "wc", "-c", data)
        chem.run("submit", "--wait", "--site", place, *words)
        found = offers(chem, *words)
        assert [found[it]["missing_bytes"] for it in (place, other)] == [0, DATA_BYTES]
        assert pick(chem.finish(chem.submit(*words)), "state", "site") == ("completed", place)
    three.open("chem")


def sealed(three):
    chem = three.chem
    chem.write("secret/recipe", "two parts hydrogen")
    chem.write("secret/job.toml", 'command = ["sh", "-c", "wc -w < recipe > output/words"]')
    job = chem.finish(chem.submit("--seal-to", "hpc", "secret"))
    assert pick(job, "state", "site", "engine") == ("completed", "hpc", "big")
    assert chem.read("secret/output/words") == "3\n"
    assert files_with(chem, "hydrogen") == files_with(three.lab, "hydrogen") == []


def partition(three):
    chem, lab, hpc = three.campus.machines
    before = {site: len(site.ids("--all")) for site in (lab, hpc)}
    text = f"{three.wait('partition')}; echo $SHEAF_TASK_ID.$SHEAF_ATTEMPT"
    job = chem.shell(text, "--portable", "--software", "gates", "-a", "1-20", "-t", "10m")
    until(lambda: counts(chem.show(job)).get("running") == 6)
    three.campus.cut_off(lab)
    await_peer(chem, lab, "down")
    three.open("partition")

    [stranded] = [it for it in chem.json("jobs", job, "--state", "running") if it["site"] == "lab"]
    assert "site lab cannot be reached" in stranded["message"]
    assert lab.output(lab.shell("echo on its own")) == "on its own\n"
    until(
        lambda: all(
            it["site"] == "lab" for it in chem.json("jobs", job) if it["state"] != "completed"
        )
    )

    three.campus.plug_in(lab)
    assert counts(chem.finish(job)) == {"completed": 20}
    assert [chem.out("logs", f"{job}_{it}") for it in range(1, 21)] == [
        f"{it}.1\n" for it in range(1, 21)
    ]
    tasks = chem.json("jobs", job)
    for site in (lab, hpc):
        ran = [
            it
            for it in site.json("jobs", "--all")[before[site] :]
            if it["attempts"] and it["request"]["portable"]
        ]
        assert len(ran) == sum(task["site"] == site.name for task in tasks)


def test_overflow_a_pull_a_move_cached_inputs_a_seal_and_a_partition(three):
    assert three.lab.must("ls", "-A", three.chem.root) == ""
    assert three.lab.must("ss", "--listening", "--tcp", "--no-header") == ""
    overflow(three)
    pull_and_move(three)
    staying_near_the_data(three)
    sealed(three)
    partition(three)

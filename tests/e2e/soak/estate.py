"""Three peered sites on six machines, whose state and scratch space are on small disks.

Each site has an agent of its own, and a joined node that runs only portable jobs.
"""

import contextlib
import http.client
import json
import os
from pathlib import Path

from campus import Campus
from harness import proc, until
from peering import configure, link, peers_of

SITES = ("chem", "lab", "hpc")
CPUS = 3
# Short enough for a fault of a few seconds to break links and to send jobs elsewhere.
TIMING = 'node_silence = "2s"\nnode_timeout = "2s"\n'
SITE_GONE = (OSError, http.client.HTTPException, json.JSONDecodeError)


def ask(site, path):
    """The answer, or nothing if the site cannot give one now."""
    with contextlib.suppress(*SITE_GONE):
        status, answer = site.api("GET", path)
        return answer if status == 200 else None


def namespaces_of(pid):
    with contextlib.suppress(OSError):
        return {os.readlink(f"/proc/{pid}/ns/{kind}") for kind in ("net", "mnt", "uts")}
    return set()


def mounts_of(pid):
    return {line.split()[4] for line in proc(pid, "mountinfo").splitlines()}


class Estate:
    def __init__(self, root, programs, small_disk, cleanup):
        self.root = root
        self.shared = root / "shared"
        self.shared.mkdir(mode=0o755)
        names = [*SITES, *(f"{name}2" for name in SITES)]
        # Before the machines, whose namespaces take a copy of the mounts.
        homes = [small_disk(root / "homes" / name, "256m") for name in SITES]
        scratches = [small_disk(root / "scratch" / name, "8m") for name in names]
        self.campus = Campus(root, programs, names, cleanup)
        self.machines = self.campus.machines
        self.sites = self.machines[: len(SITES)]
        for site, home in zip(self.sites, homes, strict=True):
            site.home, site.env["SHEAF_HOME"] = home, str(home)
        for machine, scratch in zip(self.machines, scratches, strict=True):
            machine.scratch = scratch
        self.mounts = {it: mounts_of(it.holder.pid) for it in self.machines}
        self.namespaces = set().union(*(namespaces_of(it.holder.pid) for it in self.machines))

        for site, node in zip(self.sites, self.machines[len(SITES) :], strict=True):
            scratch = f'scratch = "{site.scratch}"'
            configure(site, site.name, self.shared, CPUS, TIMING, scratch, f"{site.address}:7100")
            self.join(node, site)
            site.site, site.node_name = site, f"{site.name}1"
            node.site, node.node_name = site, node.name
        for site, previous in zip(self.sites, self.sites[-1:] + self.sites[:-1], strict=True):
            link(site, previous)
        until(lambda: not self.held())

    def join(self, node, site):
        lines = ["[node]", f"cpus = {CPUS}", 'memory = "2G"', f'scratch = "{node.scratch}"']
        lines += [f'software = [{{name = "gates", mounts = ["{self.shared}"]}}]']
        config = node.write("node.toml", "\n".join(lines))
        token = site.out("invite", "node").strip()
        node.run("join", token, "--name", node.name, "--config", config)

    def held(self):
        """Whatever shows that the grid is not whole and at rest."""
        found = []
        for site in self.sites:
            found += [f"{site.name} has job {job}" for job in site.ids()]
            for node in site.json("nodes"):
                if node["state"] != "idle" or node["running"] or any(node["allocated"].values()):
                    found.append(f"{node['name']} is {node['state']}, with {node['allocated']}")
            for peer in peers_of(site).values():
                is_free = peer["free_cpus"] == 2 * CPUS and peer["state"] in ("home", "up")
                if not is_free or peer["jobs_here"] or peer["jobs_there"] or peer["waiting"]:
                    found.append(f"{site.name} sees {peer}")
        return found

    def processes(self):
        """Those in its machines, and those in sandboxes, which name its folder."""
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        return [
            pid
            for pid in pids
            if namespaces_of(pid) & self.namespaces or str(self.shared) in proc(pid, "cmdline")
        ]

    def litter(self):
        """What jobs have left on the machines, whose daemons still run."""
        lasting = {it.holder.pid for it in self.machines}
        lasting |= {it.pid("agent") for it in self.machines} | {it.pid("site") for it in self.sites}
        found = [f"process {it} {proc(it, 'comm')}" for it in set(self.processes()) - lasting]
        for machine in self.machines:
            found += mounts_of(machine.holder.pid) - self.mounts[machine]
            found += machine.scratch.iterdir()
            found += [it for it in machine.home.glob("agent/keepers/*") if it.name != "id"]
            for cgroup in machine.cgroups():
                found += filter(Path.is_dir, cgroup.iterdir())
        return [str(it) for it in found]

"""Strikes the machines with faults, and counts those that were seen to bite.

Each fault mends itself, and faults may overlap on one machine.
"""

import collections
import contextlib
import functools
import os
import random
import signal
import tempfile
import threading
import time

from harness import proc, until

from soak.estate import SITE_GONE, ask

# In seconds. The longest outlast `node_silence` and `node_timeout` together.
LENGTHS = (0.3, 1, 3, 6)


def parent_of(pid):
    fields = proc(pid, "stat").rpartition(")")[2].split()
    return int(fields[1]) if fields else None


def pids_of(machine, victim):
    """A keeper's child has the same name until it becomes the job."""
    if victim == "keeper":
        keepers = machine.keepers()
        return [pid for pid in keepers if parent_of(pid) not in keepers]
    named = (machine.home / f"{victim}.pid").read_text().strip()
    return [pid for pid in machine.processes() if str(pid) == named]


@contextlib.contextmanager
def signalled(machine, victim, first, last=0):
    """Gives how many it has reached. It holds descriptors, since an id may be given out again."""
    with contextlib.ExitStack() as stack:
        reached = 0
        for pid in pids_of(machine, victim)[:2]:
            with contextlib.suppress(ProcessLookupError):
                handle = os.pidfd_open(pid)
                stack.callback(os.close, handle)
                signal.pidfd_send_signal(handle, first)
                stack.callback(send_if_alive, handle, last)
                reached += 1
        yield reached


def send_if_alive(handle, number):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(handle, number)


def watch(seconds, symptom):
    """Lets the fault last, and says whether its symptom showed."""
    end = time.monotonic() + seconds
    has_shown = False
    while time.monotonic() < end:
        has_shown |= bool(symptom())
        time.sleep(0.1)
    return has_shown


def kill(victim, machine, seconds):
    with signalled(machine, victim, signal.SIGKILL) as reached:
        if victim != "keeper":
            time.sleep(seconds)
            until(lambda: machine.run("up", status=None).returncode == 0)
        return reached


def stop(victim, machine, seconds):
    with signalled(machine, victim, signal.SIGSTOP, signal.SIGCONT) as reached:
        time.sleep(seconds)
        return reached


def node_state(machine):
    return (ask(machine.site, f"/v1/nodes/{machine.node_name}") or {}).get("state")


def partition(campus, machine, seconds):
    def has_lost_a_link():
        peers = ask(machine, "/v1/sites") if machine is machine.site else None
        return any(it["state"] == "down" for it in peers or []) or node_state(machine) == "down"

    campus.cut_off(machine)
    try:
        return watch(seconds, has_lost_a_link)
    finally:
        campus.plug_in(machine)


def fill(disk, seconds, symptom):
    """Keeps taking whatever room is freed."""

    def top_up():
        # By halves, since a call takes all or nothing, and others are writing too.
        while (room := os.statvfs(disk)).f_bavail:
            half = (room.f_bavail + 1) // 2 * room.f_frsize
            with contextlib.suppress(OSError):
                os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, half)
        return symptom()

    with tempfile.TemporaryFile(dir=disk) as filler:
        return watch(seconds, top_up)


def fill_home(machine, seconds):
    def cannot_write():
        """The store's log has room in hand for a thousand commits, so this uses it up."""
        with contextlib.suppress(*SITE_GONE):
            move = ("POST", f"/v1/nodes/{machine.node_name}/move", {"pool": "default"})
            return any(machine.api(*move)[0] == 507 for _ in range(2000))

    return fill(machine.home, seconds, cannot_write)


def fill_scratch(machine, seconds):
    return fill(machine.scratch, seconds, lambda: node_state(machine) == "drained")


class Storm:
    def __init__(self, estate, seed):
        self.seed = seed
        self.kinds = {
            "partition": (functools.partial(partition, estate.campus), estate.machines),
            "full site disk": (fill_home, estate.sites),
            "full scratch disk": (fill_scratch, estate.machines),
        }
        for strike in (kill, stop):
            for victim in ("site", "agent", "keeper"):
                machines = estate.sites if victim == "site" else estate.machines
                fault = functools.partial(strike, victim)
                self.kinds[f"{strike.__name__} {victim}"] = (fault, machines)
        self.made = collections.Counter()
        self.bitten = collections.Counter()
        self.under_way = collections.defaultdict(threading.Lock)

    def toothless(self):
        return [kind for kind in self.kinds if not self.bitten[kind]]

    def blow(self, number, is_over):
        """Makes one fault after another, first of the kinds that have yet to bite."""
        chance = random.Random(f"{self.seed} storm {number}")
        while not is_over():
            kind = chance.choice(self.toothless() or list(self.kinds))
            fault, machines = self.kinds[kind]
            machine, seconds = chance.choice(machines), chance.choice(LENGTHS)
            with self.under_way[kind, machine]:
                has_bitten = fault(machine, seconds)
            self.made[kind] += 1
            self.bitten[kind] += bool(has_bitten)
            time.sleep(chance.uniform(0, 1))

"""Machines that share nothing but a switch: each has its own network, host name and files."""

import os
import subprocess

import pytest
from harness import Site


class Machine(Site):
    """An installation whose every command runs in namespaces of its own."""

    def __init__(self, root, programs, address):
        root.mkdir()
        super().__init__(root, programs)
        self.name = root.name
        self.address = address
        # It holds the namespaces, and goes when the test does, however that ends.
        command = ["unshare", "--net", "--mount", "--uts", "sh", "-c", "echo made; read _"]
        self.holder = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        # Until it has spoken, a command that joined it would change the real machine.
        if not self.holder.stdout.readline():
            pytest.skip("this machine does not let root make namespaces")
        self.must("hostname", self.name)
        self.must("ip", "link", "set", "lo", "up")

    def entrance(self):
        return ("nsenter", "--target", str(self.holder.pid), "--net", "--mount", "--uts")

    def spawn(self, *command, **options):
        return super().spawn(*self.entrance(), "env", "--chdir", self.work, *command, **options)

    def must(self, *command):
        process = self.spawn(*command, env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"})
        out, err = process.communicate()
        assert process.returncode == 0, err
        return out

    def close(self):
        try:
            super().close()
        finally:
            self.holder.communicate()


class Campus:
    """The first machine has the switch. Nothing here touches the real machine's network."""

    def __init__(self, root, programs, names, cleanup):
        self.machines = []
        for number, name in enumerate(names, 1):
            self.machines.append(Machine(root / name, programs, f"10.77.0.{number}"))
            cleanup.callback(self.machines[-1].close)
        self.hub = self.machines[0]
        # Or the switch's own ports would answer for the hub's address.
        self.hub.must("sh", "-c", "echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore")
        self.hub.must("ip", "link", "add", "switch", "up", "type", "bridge")
        for machine in self.machines:
            self.wire(machine)
            for other in self.machines:
                if other is not machine:
                    machine.must("mount", "-t", "tmpfs", "-o", "ro", "hidden", other.root)

    def wire(self, machine):
        far_end = ["peer", "name", "eth0", "netns", machine.holder.pid]
        self.hub.must("ip", "link", "add", "name", machine.name, "up", "type", "veth", *far_end)
        machine.must("ip", "address", "add", f"{machine.address}/24", "dev", "eth0")
        machine.must("ip", "link", "set", "eth0", "up")
        self.plug_in(machine)

    def plug_in(self, machine):
        self.hub.must("ip", "link", "set", "dev", machine.name, "master", "switch")

    def cut_off(self, machine):
        """Its packets vanish, and neither end is told."""
        self.hub.must("ip", "link", "set", "dev", machine.name, "nomaster")

"""A site whose nodes are played by sheaf-swarm, over TLS on loopback."""

import select
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from bench.errors import BenchError
from bench.systems.sheaf import Sheaf
from bench.systems.system import PATIENCE_S, Command


class Swarm:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def await_linked(self) -> None:
        """Returns when the site has welcomed every agent, once more."""
        output = self._process.stdout
        assert output is not None
        if not select.select([output], [], [], PATIENCE_S)[0] or output.readline() != "linked\n":
            raise BenchError("the agents did not all link")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def swarmed(sheaf: Sheaf, agents: int, cpus: int, config: str = "") -> Iterator[Swarm]:
    with sheaf.running_bare(config, "--listen", f"127.0.0.1:{free_port()}"):
        token = sheaf.command("invite", "node", "--domain", "site", "--uses", str(agents))
        command: Command = [sheaf.programs / "sheaf-swarm", token, sheaf.folder / "swarm"]
        with (
            (sheaf.folder / "swarm.log").open("w") as log,
            subprocess.Popen(
                [*command, str(agents), str(cpus)], stdout=subprocess.PIPE, stderr=log, text=True
            ) as process,
        ):
            try:
                swarm = Swarm(process)
                swarm.await_linked()
                yield swarm
            finally:
                process.kill()

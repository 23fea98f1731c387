"""Moving one incompressible file of 1 GiB over TLS on the loopback interface.

The plain copy is socat's, from a file to a file. Sheaf has a site, a joined node and a user who is
logged in, each with a state folder of its own. Staging runs from the release of a held job until it
has run on the node and ended; the upload is the whole of the submit call before that. They take
turns, and Sheaf starts each with nothing stored or cached.
"""

import filecmp
import os
import shutil
import subprocess
import tempfile
import time
from fractions import Fraction
from pathlib import Path

from bench.errors import BenchError
from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

PEER = "TLS copy"
MIB = 1 << 20
SIZE_MIB = 1024
SOCAT = ["socat", "-u", "-b", str(MIB // 4)]
INSTALL = Path(__file__).parents[2] / "scripts/install-packages.sh"


def rate_since(began: float) -> float:
    return SIZE_MIB / (time.perf_counter() - began)


def plain_copy(source: Path) -> float:
    identity, copy = source.with_name("identity.pem"), source.with_name("copy")
    key = [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-keyout",
        str(identity),
    ]
    request = ["openssl", "req", "-x509", "-subj", "/CN=bench", *key, "-out", str(identity)]
    subprocess.run(request, check=True, capture_output=True)
    listen = f"OPENSSL-LISTEN:0,bind=127.0.0.1,cert={identity},verify=0"
    receiver = [*SOCAT, "-d", "-d", listen, f"CREATE:{copy}"]
    with subprocess.Popen(receiver, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            port = next(line for line in server.stderr if "listening on" in line).rsplit(":")[-1]
            os.sync()
            began = time.perf_counter()
            sender = [*SOCAT, f"OPEN:{source}", f"OPENSSL:127.0.0.1:{int(port)},verify=0"]
            subprocess.run(sender, check=True, capture_output=True)
            server.communicate()
            rate = rate_since(began)
        finally:
            server.kill()
    if not filecmp.cmp(source, copy, shallow=False):
        raise BenchError("the plain copy differs from its source")
    copy.unlink()
    return rate


def upload_and_stage(sheaf: Sheaf, source: Path) -> tuple[float, float]:
    with sheaf.running():
        sheaf.command("up", "--no-agent", "--listen", "127.0.0.1:0")
        with sheaf.joined("node"), sheaf.joined("user", "guest") as user:
            check = f"[ $(stat -c %s {source.name}) = {SIZE_MIB * MIB} ]"
            os.sync()
            began = time.perf_counter()
            job = user("submit", "--hold", "--stage-in", str(source), "--wrap", check)
            upload = rate_since(began)
            os.sync()
            began = time.perf_counter()
            sheaf.command("release", job)
            sheaf.wait(job, 1)
            return upload, rate_since(began)


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    staging = Figure("Staging 1 GiB", "MiB/s", [Target("at least", Fraction(1, 2), PEER)])
    upload = Figure("Uploading 1 GiB", "MiB/s", [])
    for sheaf in (system for system in systems if isinstance(system, Sheaf)):
        if not shutil.which("socat"):
            subprocess.run([INSTALL, "socat"], check=True)
        with tempfile.TemporaryDirectory(dir=sheaf.folder.parent) as folder:
            source = Path(folder, "input")
            with source.open("wb") as file:
                file.writelines(os.urandom(MIB) for _ in range(SIZE_MIB))
            for _ in range(settings.repeats):
                plain = plain_copy(source)
                for figure, rate in zip(
                    (upload, staging), upload_and_stage(sheaf, source), strict=True
                ):
                    figure.record(PEER, [plain])
                    figure.record(sheaf.name, [rate])
    return [staging, upload]

"""Each test gets an installation of its own, of which nothing is left afterwards."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("clusters", "grid", "harness", "parallel", "peering", "browsing")
pytest.register_assert_rewrite("standing_in", "tasking")

from clusters import ALL_CLUSTERS, CLUSTERS, WIDE_CLUSTERS  # noqa: E402
from grid import Grid  # noqa: E402
from harness import BIN, Site, until  # noqa: E402
from mailroom import Mailroom  # noqa: E402
from parallel import Department, TwoSites, compile_into  # noqa: E402
from peering import Sites  # noqa: E402
from porterage import Gates, Web  # noqa: E402
from shipping import Registry  # noqa: E402
from standing_in import Shell  # noqa: E402

# A shell's `&` has SIGINT ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def public_folder():
    # Not tmp_path, which is closed to other users and often too long for a socket's address.
    folder = Path(tempfile.mkdtemp(prefix="sheaf-e2e-", dir="/tmp")).resolve()
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def programs():
    """A copy that every account can run, and that a rebuild does not change under the tests."""
    folder = public_folder()
    try:
        for name in ("sheaf", "sheafd", "sheaf-keeper"):
            Path(shutil.copy(BIN / name, folder)).chmod(0o755)
        yield folder
    finally:
        shutil.rmtree(folder)


@pytest.fixture
def root():
    folder = public_folder()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def mounts(root):
    """Mount points to undo once the site has stopped, and before its folder is removed."""
    points = []
    yield points
    for point in points:
        subprocess.run(["umount", "--lazy", point], check=True)


@pytest.fixture
def small_disk(mounts):
    """Mounts a tmpfs of the given size on a new folder."""

    def mount(point, size):
        if os.geteuid() != 0:
            pytest.skip("needs root, to mount a tmpfs")
        point.mkdir(parents=True)
        command = ["mount", "-t", "tmpfs", "-o", f"size={size},mode=711", "sheaf-e2e", point]
        if subprocess.run(command).returncode != 0:
            pytest.skip("this machine does not let root mount a tmpfs")
        mounts.append(point)
        return point

    return mount


@pytest.fixture
def fresh(root, programs, mounts):
    """An installation that has not been started."""
    installation = Site(root, programs)
    yield installation
    installation.close()


@pytest.fixture
def site(fresh):
    """A running site, `lab`, whose node `n1` offers 4 CPUs and 4 GiB."""
    return fresh.up()


@pytest.fixture
def fresh_grid(fresh):
    """A site and the machines that join it, none of which has been started."""
    machines = Grid(fresh)
    yield machines
    machines.close()


@pytest.fixture
def grid(fresh_grid):
    """`grid.site` is as `site`, and listens on loopback."""
    return fresh_grid.up()


@pytest.fixture
def sites(fresh):
    """Starts further sites, to be each other's peers."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to run peers' jobs under uids of their own")
    everything = Sites(fresh)
    with everything.cleanup:
        yield everything


@pytest.fixture(params=["cgroups", "subreaper"])
def contained(request, fresh):
    """The same, once for each way of enforcing limits."""
    cgroups = request.param == "cgroups"
    fresh.up(node=f"cgroups = {str(cgroups).lower()}")
    sampling = fresh.node()["containment"] == "subreaper"
    if cgroups and sampling:
        pytest.skip("needs the right to make cgroups, as root has")
    assert sampling != cgroups
    return fresh


@pytest.fixture(scope="session")
def clusters():
    """Gives the cluster of a kind, which is installed and started when it is first asked for."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to start a real Slurm, HTCondor or Grid Engine")
    folder = public_folder()
    started = {}

    def cluster(kind):
        if kind not in started:
            started[kind] = ALL_CLUSTERS[kind](folder / kind)
        return started[kind]

    yield cluster
    for one in started.values():
        one.script("stop")
    shutil.rmtree(folder)


@pytest.fixture
def engines(clusters, fresh):
    """The same, for one test, after which the site must have left nothing in them."""
    used = []

    def engine(kind):
        used.append(clusters(kind))
        return used[-1]

    yield engine
    try:
        for cluster in used:
            print(cluster.state())
        if (fresh.home / "site.sock").exists():
            for job in fresh.as_owner().ids():
                fresh.as_owner().run("cancel", job, status=None)
            until(lambda: not any(cluster.sheaf_jobs() for cluster in used))
            until(lambda: not list(fresh.home.glob("spool/*/jobs/*/*")))
    finally:
        for log in fresh.home.glob("spool/*/jobs/*/*/log"):
            print(f"--- {log}\n{log.read_text(errors='replace')}")
        for cluster in used:
            cluster.clear()


@pytest.fixture(params=CLUSTERS)
def cluster(request, engines):
    return engines(request.param)


@pytest.fixture(params=WIDE_CLUSTERS)
def wide_cluster(request, engines):
    """One with the nodes n1 and n2."""
    return engines(request.param)


@pytest.fixture
def slurm(engines):
    return engines("slurm")


@pytest.fixture(scope="session")
def built():
    """A folder with the programs that parallel jobs run."""
    folder = public_folder()
    try:
        compile_into(folder)
        yield folder
    finally:
        shutil.rmtree(folder)


@pytest.fixture
def department(root, programs, built):
    """A site and three nodes in network namespaces, none of which has been started."""
    with contextlib.ExitStack() as cleanup:
        yield Department(root, programs, built, cleanup)


@pytest.fixture
def two_sites(root, programs):
    with contextlib.ExitStack() as cleanup:
        yield TwoSites(root, programs, cleanup)


@pytest.fixture
def web():
    server = Web()
    yield server
    server.close()


@pytest.fixture
def registry():
    if os.geteuid() != 0:
        pytest.skip("needs root, to install the container runtimes")
    server = Registry()
    yield server
    server.close()


@pytest.fixture
def mailroom(root):
    room = Mailroom(root / "mail")
    yield room
    room.close()


@pytest.fixture
def gates(fresh):
    return Gates(fresh)


@pytest.fixture
def shell(site):
    """A shell of the site's user, with the stand-ins first on its PATH."""
    return Shell.with_stand_ins(site)

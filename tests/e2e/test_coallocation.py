"""One program over two sites, each with a node of its own in a network namespace."""

import shutil

from booking import STAMP, lateness
from harness import needs_root, pick, until
from parallel import MPIS, ranks_in

pytestmark = needs_root

BOTH = (
    "-t",
    "10m",
    "--portable",
    "-n",
    "2",
    "--site",
    "home",
    "--and",
    "-n",
    "2",
    "--site",
    "host",
)


def parts(home, reservation, text, *words):
    return home.out(
        "submit", "--portable", "--reservation", reservation, *words, "--wrap", text
    ).split()


def test_parts_start_behind_a_barrier_and_know_each_other(two_sites):
    home = two_sites.home
    view = home.json("reserve", *BOTH)
    text = (
        f"{STAMP}; echo $SHEAF_PART of $SHEAF_PARTS $SHEAF_PART_1_ADDRESSES $SHEAF_PART_2_ADDRESSES"
    )
    [first] = parts(home, view["id"] + ".1", text)
    until(lambda: "begins when the other parts" in home.out("why", first))
    [second] = parts(home, view["id"] + ".2", text)

    one, other = (lateness(home, job, view["start_time"]) for job in (first, second))
    assert abs(one - other) < 1
    addresses = " ".join(node.address for node in two_sites.nodes.values())
    for part, job in enumerate((first, second), 1):
        assert home.output(job).splitlines()[1] == f"{part} of 2 {addresses}"

    # The other would wait for it for ever.
    failing, waiting = parts(home, view["id"], "[ $SHEAF_PART = 2 ] || exit 3; sleep 1000")
    assert pick(home.finish(waiting), "reason", "message") == (
        "reservation",
        f"part 1, job {failing}, has ended: exited with code 3",
    )


def test_an_mpi_program_spans_two_sites(two_sites, built):
    home = two_sites.home
    reservation = home.out("reserve", *BOTH).strip()
    for mpi in MPIS:
        shutil.copy(built / mpi, home.work)
        text = f"sheaf run --span mpirun.{mpi} ./{mpi}"
        first, second = parts(home, reservation, text, "--stage-in", mpi)
        assert ranks_in(home.output(first)) == [
            (rank, 6, ("near", "far")[rank // 2]) for rank in range(4)
        ]
        assert pick(home.finish(second), "state", "site") == ("completed", "host")

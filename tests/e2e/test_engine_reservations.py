"""Reservations that the real Slurm and Grid Engine keep."""

import pytest
from booking import STAMP, lateness, refused, soon, states
from clusters import SLOTS, front, shim
from harness import pick, until

DAY = 86400
LISTING = {"slurm": ("scontrol", "show", "reservation"), "gridengine": ("qrstat", "-u", "*")}


def has_ours(cluster):
    return "sheaf-" in cluster.run(*LISTING[cluster.kind])


@pytest.fixture(params=LISTING)
def keeper(request, engines):
    return engines(request.param)


def test_the_engine_keeps_it_runs_its_job_and_lets_it_go(fresh, keeper):
    site = front(fresh, keeper)
    whole = ("-N", "2", "-n", "4") if keeper.kind == "slurm" else ("-c", str(SLOTS))
    view = site.json("reserve", *whole, "--mem", "100M", "-t", "10")
    assert view["parts"][0]["engine"] == "big"
    assert view["parts"][0]["engine_reservation"] in keeper.run(*LISTING[keeper.kind])
    assert refused(site, "-t", "5", "--deadline", soon(600))["nearest"]
    keeper.submit("true")
    text = f"{STAMP}; echo $SHEAF_RESERVATION"
    jobs = [
        site.shell(text, "-c", cpus, "--mem", "50M", "--reservation", view["id"]) for cpus in "21"
    ]
    site.crash("site")
    site.run("up")

    for job in jobs:
        assert lateness(site, job, view["start_time"]) >= 0
        assert pick(site.show(job), "engine", "attempts") == ("big", 1)
    assert "direct" in keeper.names(), "its own users' jobs must wait"
    site.run("reserve", "cancel", view["id"])
    until(lambda: not has_ours(keeper))


def test_one_that_the_engines_operator_has_deleted_is_over(fresh, slurm):
    site = front(fresh, slurm)
    view = site.json("reserve", "-w", "n2", "-t", "1h", "--start", soon(DAY))
    slurm.run("scontrol", "delete", f"ReservationName={view['parts'][0]['engine_reservation']}")

    assert site.output(site.shell("echo ran", "--reservation", view["id"])) == "ran\n"
    assert states(site) == {}


def test_a_refusal_comes_in_the_engines_words_and_a_crash_leaves_nothing(fresh, slurm):
    site = front(fresh, slurm)
    asked = ("-w", "n2", "-t", "1h", "--start", soon(DAY))
    theirs = ("ReservationName=theirs", "Users=nobody", "StartTime=now+23hours", "Duration=180")
    slurm.run("scontrol", "create", "reservation", *theirs, "Nodes=n2")
    try:
        assert (
            "engine big refuses it: Error creating the reservation"
            in refused(site, *asked)["message"]
        )
    finally:
        slurm.run("scontrol", "delete", "ReservationName=theirs")

    dying = f'real; [ "$1" != create ] || kill -9 {site.pid("site")}'
    shim(site, slurm, "scontrol", dying)
    assert "it may have been made" in site.refusal("reserve", *asked, status=3)
    assert "Nodes=n2" in slurm.run(*LISTING["slurm"])
    site.run("up")
    until(lambda: not has_ours(slurm))
    assert states(site) == {}

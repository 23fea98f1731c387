"""Advance reservations at one site."""

import json
import os

import pytest
from booking import STAMP, lateness, refused, reserve, shown, soon, states
from harness import GATE, ending, instant, needs_root, pick, until

DAY = 86400


def test_a_reservation_survives_kill_9_and_shows_wherever_it_matters(site):
    start = soon(DAY)
    mine = reserve(site, "-c", "3", "--mem", "1G", "-t", "2h", "--start", start, "-J", "demo")
    site.crash("site", "agent")
    site.run("up")
    view = shown(site, "demo")
    assert pick(view, "id", "state") == (mine, "confirmed")
    assert instant(view["start_time"]) == instant(start)
    assert pick(view["parts"][0], "site", "nodes") == ("lab", ["n1"])
    assert "3 CPUs, 1 GiB of memory" in site.out("reserve")
    assert f"in reservation {mine}" in site.out("nodes")

    site.write("job.sh", "#!/bin/sh\n#SBATCH --reservation=demo\necho $SHEAF_RESERVATION")
    own = site.submit("job.sh")
    wide = site.shell("true", "-c", "2", "-t", "2d")
    assert site.output(site.shell("echo in time", "-c", "4", "-t", "1h")) == "in time\n"
    assert pick(site.show(own), "reason", "reservation") == ("reservation", mine)
    assert instant(site.show(own)["expected_start_time"]) == instant(start)
    assert f"kept for reservation {mine}" in site.out("why", wide)
    assert instant(site.show(wide)["expected_start_time"]) == instant(start) + 7200
    [offer] = site.json("plan", "-c", "2", "-t", "3d", "--", "true")
    assert offer["wait_ms"] > DAY * 1000
    [offer] = site.json("plan", "job.sh")
    assert offer["wait_ms"] == pytest.approx(DAY * 1000, abs=60_000)
    assert shown(site, mine)["jobs"] == [own]

    site.run("reserve", "cancel", mine)
    site.run("wait", wide)
    assert site.output(own) == "\n"
    assert (states(site), states(site, "--all")) == ({}, {mine: "cancelled"})
    assert "is over" in site.refusal("submit", "--reservation", mine, "--", "true")


@pytest.mark.parametrize(
    "line", ["#SBATCH --reservation=", "#$ -ar ", "#BSUB -U ", "#PBS -W x=ADVRES:"]
)
def test_each_dialect_names_one_and_another_clusters_is_only_warned_of(site, line):
    mine = reserve(site, "-t", "1h", "--begin", "+2h", "-J", "demo")
    site.write("ours.sh", f"#!/bin/sh\n{line}demo\ntrue")
    assert site.json("submit", "ours.sh")["reservation"] == mine
    site.write("theirs.sh", f"#!/bin/sh\n{line}gpu_course\ntrue")
    result = site.run("submit", "--json", "theirs.sh")
    assert json.loads(result.stdout)["reservation"] is None
    assert "theirs.sh:2: this site has no reservation 'gpu_course'" in result.stderr
    assert "no reservation 'dmeo'" in site.refusal("submit", "--reservation", "dmeo", "--", "true")


def test_an_offer_lapses_and_a_refusal_names_the_nearest_slot(fresh):
    site = fresh.up(site='[reservations]\nhold = "2s"\nmax_count = 2')
    start = soon(DAY)
    asked = ("-c", "4", "-t", "1h", "--start", start)
    offer = site.json("reserve", *asked, "--offers")
    assert pick(offer, "state", "parts") == ("offered", [])
    assert instant(refused(site, *asked)["nearest"][0]["start_time"]) == instant(start) + 3600
    until(lambda: not states(site))
    assert "lapsed" in site.refusal("reserve", "accept", offer["id"])

    offer = site.json("reserve", *asked, "--offers")
    assert site.out("reserve", "accept", offer["id"]) == offer["id"] + "\n"
    assert "the nearest slot is from " in site.refusal("reserve", *asked)
    reserve(site, "-t", "1h", "--deadline", start)
    assert "may have 2 reservations at once" in site.refusal("reserve", "-t", "1h")
    assert "needs a length" in site.refusal("reserve", "-c", "2", status=2)
    assert (
        site.api("POST", "/v1/reservations", {"parts": [{"terms": {"request": {"nodes": 0}}}]})[0]
        == 400
    )


def test_one_that_is_not_used_is_released_and_charged(fresh):
    site = fresh.up(site='[reservations]\nunused = "1s"')
    idle = reserve(site, "-c", "4", "-t", "1h")
    site.run("wait", site.shell("true", "-t", "5"))
    assert pick(shown(site, idle), "state", "message") == ("released", "no job used it for 1 s")
    assert site.json("shares")["shares"][-1]["usage_cpu_hours"] * 3600 >= 3.9


@needs_root
def test_a_failed_node_is_replaced_and_inputs_are_staged_ahead(grid):
    site = grid.site
    first = grid.node("a1", invite=("--pool", "a"))
    start = soon(8)
    mine = reserve(site, "-c", "2", "-t", "1h", "--pool", "a", "--portable", "--start", start)
    grid.node("a2", invite=("--pool", "a"))
    other = site.shell("sleep 600", "--portable", "-c", "2", "-w", "a2")
    site.write("in.dat", os.urandom(30 << 20))
    job = site.shell(f"{STAMP}; wc -c < in.dat", "--stage-in", "in.dat", "--reservation", mine)
    until(lambda: "prepared" in [event["kind"] for event in site.show(job)["events"]])
    first.crash("agent")
    site.run("cancel", other)

    assert 0 <= lateness(site, job, start) < 2
    story = site.show(job)
    assert pick(story, "nodes", "attempts") == (["a2"], 1)
    assert len(story["attempt_list"]) == 1
    assert [it["message"] for it in story["events"] if it["kind"] == "prepared"] == [
        f"its inputs are on {node}, ahead of its reservation" for node in ("a1", "a2")
    ]


@needs_root
def test_an_administrator_reserves_for_a_class_and_for_maintenance(site):
    student, outsider = site.as_user("daemon"), site.as_user("nobody")
    series = ("-J", "course", "--users", "daemon", "-c", "4", "-t", "3s", "--start", "now")
    series += ("--repeat", "weekly", "--times", "3")
    assert "only an administrator" in student.refusal("reserve", *series)
    first = site.json("reserve", *series)
    assert "is not for nobody" in outsider.refusal(
        "submit", "--reservation", "course", "--", "true"
    )
    job = student.shell(GATE, "--reservation", "course")
    assert ending(student.finish(job))[:2] == ("failed", "time_limit")
    until(lambda: shown(site, "course")["parts"][0]["times"] == 2)
    assert instant(shown(site, "course")["start_time"]) - instant(
        first["start_time"]
    ) == pytest.approx(7 * DAY, abs=3)

    longer = site.running("-t", "1h")
    work = ("--maintenance", "--start", "now", "-t", "1h")
    assert refused(site, *work)["nearest"]
    closed = reserve(site, *work, "--force")
    until(lambda: site.node()["state"] == "drained" and site.state(longer) == "pending")
    assert "kept for maintenance" in site.out("why", longer)
    site.open_gate()
    site.run("reserve", "cancel", closed)
    site.run("wait", longer)

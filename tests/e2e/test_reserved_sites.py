"""Reservations among sites in network namespaces: `chem` listens, and `lab` dials it."""

import contextlib
import json
import os

import pytest
from booking import STAMP, lateness, refused, reserve, shown, soon, states
from campus import Campus
from harness import instant, needs_root, pick, until
from peering import await_peer, configure, frozen, link

pytestmark = needs_root

DAY = 86400


@pytest.fixture
def campus(root, programs):
    with contextlib.ExitStack() as cleanup:
        machines = Campus(root, programs, ["chem", "lab"], cleanup)
        chem, lab = machines.machines
        (root / "gates").mkdir()
        configure(chem, "chem", root / "gates", cpus=2, listen=f"{chem.address}:7100")
        configure(lab, "lab", root / "gates", cpus=2, listen=None)
        link(chem, lab)
        await_peer(lab, chem)
        yield machines


def test_two_users_race_for_one_slot_and_one_gets_it(campus):
    chem, lab = campus.machines
    for day in range(1, 6):
        start = soon(day * DAY)
        words = ("reserve", "--json", "--site", "chem", "-c", "2", "-t", "1h", "--start", start)
        racers = [site.start(*words) for site in ((chem, lab) if day % 2 else (lab, chem))]
        answers = [json.loads(racer.communicate()[0]) for racer in racers]
        winner, loser = sorted(answers, key=lambda it: it["state"])
        assert (winner["state"], loser["state"]) == ("confirmed", "refused")
        assert sorted(racer.returncode for racer in racers) == [0, 1]
        assert instant(loser["nearest"][0]["start_time"]) == instant(start) + 3600
        until(lambda day=day: list(states(chem).values()) == ["confirmed"] * day)


def test_a_reserved_job_starts_within_2_s_of_its_time_on_a_full_site(campus):
    chem, _ = campus.machines
    # One ends with its limit just in time, and the other has no limit and ignores SIGTERM.
    bounded = chem.running("-t", "4s")
    endless = chem.running(text="trap '' TERM; until [ -e gate ]; do sleep 0.05; done")
    queue = chem.shell("true", "-a", "1-20", "-t", "1h")
    start = soon(5)
    mine = reserve(chem, "--in-place", "-c", "2", "-t", "1h", "--start", start)
    job = chem.shell(STAMP, "-c", "2", "--reservation", mine)
    chem.crash("site")
    chem.run("up")

    assert 0 <= lateness(chem, job, start) < 2
    assert chem.show(bounded)["reason"] == "time_limit"
    assert chem.show(endless)["attempt_list"][0]["message"] == (
        f"requeued to make room for reservation {mine}"
    )
    assert chem.show(queue)["attempts"] == 0
    chem.open_gate()
    chem.run("reserve", "cancel", mine)
    chem.run("wait", endless, queue)


def test_a_reservation_at_a_peer_outlasts_both_sites_and_their_link(campus):
    chem, lab = campus.machines
    lab.running("-c", "2", "-t", "1h")
    start = soon(8)
    result = lab.run("reserve", "-c", "2", "-t", "1h", "--start", start)
    mine = result.stdout.strip()
    assert "at site chem run only portable jobs" in result.stderr
    assert states(chem) == {f"{mine}@lab": "confirmed"}
    assert "only a portable job" in lab.refusal("submit", "--reservation", mine, "--", "true")
    lab.write("in.dat", os.urandom(20 << 20))
    job = lab.shell(STAMP, "--stage-in", "in.dat", "--reservation", mine)
    until(lambda: [it["reason"] for it in chem.json("jobs")] == ["reservation"])
    assert instant(lab.show(job)["expected_start_time"]) == instant(start)

    for site in (chem, lab):
        site.crash("site")
    chem.run("up")
    until(lambda: not chem.ids())
    lab.run("up")
    assert 0 <= lateness(lab, job, start) < 2
    assert lab.show(job)["site"] == "chem"
    chem.run("reserve", "cancel", f"{mine}@lab")
    until(lambda: shown(lab, mine)["message"] == "site chem: cancelled by root")


def test_parts_begin_together_or_not_at_all(campus):
    chem, lab = campus.machines
    both = ("-t", "1h", "-c", "2", "--site", "lab", "--and", "-c", "1", "--site", "chem")
    with frozen(chem):
        assert refused(lab, *both)["message"] == "part 2: site chem: it has not answered in time"
    assert states(lab) == {}
    until(lambda: states(chem) == {})

    chem.running("-c", "2", "-t", "3s")
    view = lab.json("reserve", *both)
    assert [part["site"] for part in view["parts"]] == ["lab", "chem"]
    assert {part["start_time"] for part in view["parts"]} == {view["start_time"]}
    words = ("submit", "--reservation", view["id"], "--wrap", f"{STAMP}; echo $SHEAF_RESERVATION")
    assert "only a portable job" in lab.refusal(*words)
    assert lab.ids() == []
    jobs = lab.out(*words, "--portable").split()
    assert [lab.show(job)["request"]["cpus_per_rank"] for job in jobs] == [2, 1]
    first, second = (lateness(lab, job, view["start_time"]) for job in jobs)
    assert 0 <= first < 2 and abs(first - second) < 1
    assert lab.output(jobs[1]).split()[1] == view["id"] + ".2"


def test_a_later_part_gets_the_results_of_the_one_before(campus):
    _, lab = campus.machines
    view = lab.json(
        "reserve",
        "-t",
        "3s",
        "--site",
        "chem",
        "--then",
        "-t",
        "1h",
        "--site",
        "lab",
        "--transfer",
        "4M",
    )
    first, second = view["parts"]
    assert 5 <= instant(second["start_time"]) - instant(first["end_time"]) <= 20
    lab.write("seed", "6\n")
    text = f"{STAMP}; if [ -e half ]; then echo $(($(cat half) * 7)) > whole; else cp seed half; fi"
    jobs = lab.out(
        "submit", "--stage-in", "seed", "--reservation", view["id"], "--wrap", text
    ).split()
    assert 0 <= lateness(lab, jobs[1], second["start_time"]) < 2
    assert [pick(lab.show(job), "site", "state") for job in jobs] == [
        ("chem", "completed"),
        ("lab", "completed"),
    ]
    assert lab.read("whole") == "42\n"

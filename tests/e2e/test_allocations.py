"""Projects' CPU hours: pledged, charged, and shared among sites in slices."""

import pytest
from harness import ME, pick, until
from peering import await_peer, link


def project(hours, members=(ME,), more=""):
    return (
        f'[[project]]\nname = "Folding"\nmembers = {list(members)}\ncpu_hours = {hours}\n{more}\n'
    )


def balance(site):
    return until(lambda: site.json("allocations"))[0]


def await_lack(site, job, words):
    until(lambda: words in (site.show(job)["message"] or ""))
    assert pick(site.show(job), "state", "reason") == ("pending", "allocation")


def test_a_job_that_would_overdraw_waits_until_another_gives_back_what_it_has_not_used(fresh):
    site = fresh.up(site=project(3))
    first = site.running("-c", 2, "-t", "1h")
    second = site.shell("true", "-t", "2h")
    await_lack(site, second, "it may take 2 CPU hours, and project folding has 1 left")
    assert pick(balance(site), "pledged_cpu_hours", "balance_cpu_hours") == (2, 1)
    site.crash("site")
    site.run("up")
    await_lack(site, second, "has 1 left")

    site.open_gate()
    jobs = [site.finish(job) for job in (first, second)]
    spent = sum(it["usage"]["run_time_ms"] * it["request"]["cpus_per_rank"] for it in jobs) / 3.6e6
    site.run("down")
    site.run("up")
    assert pick(balance(site), "spent_cpu_hours", "pledged_cpu_hours") == (pytest.approx(spent), 0)
    [row] = site.json("report", "--by", "project")["rows"]
    assert (row["key"], row["cpu_hours"]) == (["folding"], pytest.approx(spent))


def test_a_job_that_cannot_be_paid_for_is_promised_nothing_and_holds_nobody_up(fresh):
    site = fresh.up(site=project(3))
    site.running("-t", "2h")
    assert "folding has 1 left" in site.run("plan", "-t", "2h", "--", "true").stderr
    large, whole = site.shell("true", "-t", "2h"), site.shell("true", "-t", "1h", "--exclusive")
    await_lack(site, large, "has 1 left")
    assert site.show(large)["expected_start_time"] is None
    # What a whole node costs is known only once one is free.
    site.open_gate()
    await_lack(site, whole, "it may take 4 CPU hours, and project folding has 3 in all")
    site.run("wait", site.shell("true", "-t", "10m"))


@pytest.mark.parametrize("has_slice", [False, True])
def test_a_project_stops_paying_for_a_peers_user_who_has_left_it(sites, has_slice):
    home = sites.up("home", more=project(10, [ME, f"{ME}@far"]))
    far = sites.up("far", listen=None)
    link(home, far)
    balance(far)
    if has_slice:
        far.run("wait", far.shell("true", "-A", "folding", "-t", "1m"))
    home.running("-t", "8h")
    job = far.shell("true", "-A", "folding", "-t", "5h")
    await_lack(far, job, "left")
    sites.restart(home, "home", more=project(10))
    assert pick(far.finish(job), "state", "project") == ("completed", "")


def test_an_array_runs_only_as_wide_as_can_be_paid_for_and_widens_with_the_allocation(fresh):
    site = fresh.up(site=project(2.5))
    job = site.shell("sleep 1000", "-a", "1-4", "-t", "1h")
    await_lack(site, f"{job}_3", "has 0.5 left")
    assert site.show(job)["tasks"]["running"] == 2
    site.up(site=project(4))
    until(lambda: site.show(job)["tasks"]["running"] == 4)


def test_what_could_never_be_paid_for_is_refused(fresh):
    site = fresh.up(site=project(1) + '[[project]]\nname = "other"\nmembers = "zoe"\ncpu_hours = 5')
    assert "needs a time limit" in site.refusal("submit", "--", "true")
    assert "has 1 CPU hour in all" in site.refusal("submit", "-t", "2h", "--", "true")
    assert "is not in project other" in site.refusal("submit", "-A", "other", "--", "true")
    held = site.shell("true", "-t", "1m", "--hold")
    assert "needs a time limit" in site.refusal("update", held, "-t", "0")


def test_a_job_is_paid_for_wherever_it_runs(sites):
    home = sites.up("home", more=project(2.5), listen=None)
    host = sites.up("host", cpus=4)
    link(host, home)
    job = sites.gated(home, "all", "-a", "1-4", "-t", "1h", "--site", "host")
    until(lambda: home.show(job)["tasks"]["running"] == 2)
    await_lack(home, f"{job}_3", "has 0.5 left")
    sites.gates.open("all")
    home.run("wait", job)
    [row] = host.json("report", "--by", "project")["rows"]
    assert row["key"] == ["folding@home"]
    assert balance(home)["spent_cpu_hours"] == pytest.approx(row["cpu_hours"])


def test_a_peer_that_is_cut_off_spends_only_its_slice(sites):
    home = sites.up("home", cpus=4, more=project(10, [ME, f"{ME}@far"], "slice = 2"))
    far = sites.up("far", cpus=4, listen=None)
    link(home, far)
    assert pick(balance(far), "project", "is_member", "balance_cpu_hours") == (
        "folding@home",
        True,
        10,
    )
    assert far.finish(far.shell("true"))["project"] == ""
    paid = ("-A", "folding", "-t", "1h")
    far.running(*paid)
    until(lambda: balance(home)["balance_cpu_hours"] == 9)
    assert pick(balance(home)["slices"][0], "site", "cpu_hours") == ("far", 2)

    home.run("down")
    far.crash("site")
    far.run("up")
    far.running(*paid)
    third = far.shell("sleep 1000", *paid)
    await_lack(far, third, "site home, which grants more, cannot be reached")
    assert not balance(far)["is_current"]
    home.run("up")
    await_peer(far, home)
    far.await_state(third, "running")
    until(lambda: balance(home)["balance_cpu_hours"] == 7)

    # Home needs all of that, and so the part of the slice that lies idle.
    large = home.shell("sleep 1000", "-t", "7h")
    home.await_state(large, "running")
    fourth = far.shell("true", *paid)
    await_lack(far, fourth, "has 0 left")
    home.run("cancel", large)
    far.run("wait", fourth)
    until(
        lambda: balance(home)["spent_cpu_hours"] == pytest.approx(balance(far)["spent_cpu_hours"])
    )

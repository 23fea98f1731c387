"""A job at another site, as its user sees it from home."""

import collections

import pytest
from harness import counts, ending, pick, until
from peering import await_peer, await_queued, events, offers

THERE = ("--site", "host")


def test_logs_usage_results_so_far_suspension_and_cancel_work_from_home(sites):
    home, host = sites.pair()
    text = f"echo part > out; echo oops >&2; {sites.gates.wait('never')}"
    job = home.shell(text, *THERE, "--software", "gates", "--stage-out", "out", "-e", "errors")
    until(lambda: home.out("logs", job, status=None) == "at never\n")
    until(lambda: home.show(job)["usage"])
    assert "host" in home.out("jobs").splitlines()[1].split()
    home.run("fetch", job, "early")
    assert home.read("early/out") == "part\n"

    [visitor] = host.ids()
    for action, state in (("suspend", "suspended"), ("resume", "running"), ("cancel", "cancelled")):
        home.run(action, job)
        host.await_state(visitor, state)
        home.await_state(job, state)
    assert home.read("errors").startswith("oops\n")


def test_a_job_has_its_homes_id_and_file_names_and_its_dependants_follow(sites):
    home, host = sites.pair()
    host.submit("--", "true")
    host.submit("--", "true")
    script = home.write(
        "job.sh", "#!/bin/sh\n#SBATCH -o %x-%j.log\necho $SLURM_JOB_ID $SHEAF_JOB_ID\nexit 3"
    )
    job = home.submit("--portable", *THERE, "-J", "far", script)
    after = home.shell(f"cat far-{job}.log", "-d", f"afternotok:{job}")
    assert home.output(after) == "1 1\n"
    story = home.show(job)
    assert ending(story) == ("failed", "exit_code", 3)
    [attempt] = story["attempt_list"]
    assert pick(attempt, "site", "site_job") == ("host", "3")
    assert attempt["offer"].keys() == attempt["actual"].keys()
    assert "offered" in home.out("show", job)


def test_a_sweep_spreads_over_the_sites_and_gathers_at_home(sites):
    home, host = sites.pair(cpus=2)
    for number in range(30):
        home.write(f"{number}.in", f"{number}\n")
    text = sites.gates.wait("go") + '; cat "$0" "$0" > "$0.out"'
    words = ("--each", "*.in", "--stage-in", "{file}", "--stage-out", "{file}.out")
    job = home.submit(*words, "--software", "gates", "--", "sh", "-c", text, "{file}")
    until(lambda: counts(home.show(job)).get("running") == 3)
    sites.gates.open("go")
    assert counts(home.finish(job)) == {"completed": 30}
    assert all(home.read(f"{number}.in.out") == f"{number}\n" * 2 for number in range(30))
    shares = collections.Counter(task["site"] for task in home.json("jobs", job))
    assert shares.keys() == {"home", "host"}
    assert sum(it["state"] == "completed" for it in host.json("jobs", "--all")) == shares["host"]


def test_a_benchmark_sends_a_job_to_the_faster_site_and_scales_its_limit(sites):
    home = sites.up("home", node="[node.benchmarks]\nhpl = 10")
    host = sites.up("host", node="[node.benchmarks]\nHPL = 40")
    sites.link(host, home)
    until(
        lambda: (
            {"integer", "float", "stream"}
            < {it["name"] for it in home.json("sites", "host")["benchmarks"]}
        )
    )
    words = ("--portable", "--time", "10h", "--benchmark", "hpl=20", "--", "true")
    limits = [pick(it, "site", "time_limit_s") for it in home.json("plan", *words)]
    assert limits == [("host", 5 * 3600), ("home", 20 * 3600)]
    [attempt] = home.finish(home.submit(*words))["attempt_list"]
    assert (attempt["site"], attempt["request"]["time_s"]) == ("host", 5 * 3600)


def test_a_job_too_large_for_home_goes_where_it_fits_and_one_in_place_is_refused(sites):
    home, _ = sites.pair(cpus=4)
    assert home.finish(home.shell("true", "--portable", "-c", "4"))["site"] == "host"
    assert "could never run" in home.refusal("submit", "-c", "4", "--", "true")
    assert "could never run" in home.refusal("submit", "--portable", "-c", "5", "--", "true")
    assert "cannot go to another site" in home.refusal("submit", *THERE, "--", "true")
    assert "knows no site" in home.refusal("submit", "--portable", "--site", "hots", "--", "true")
    assert "runs in place" in offers(home, "--", "true")["host"]["reason"]


def test_a_job_that_its_host_throws_out_runs_elsewhere(sites):
    home, host = sites.pair()
    job = sites.gated(home, "go", "--prefer-site", "host", "-t", "1h")
    until(lambda: pick(home.show(job), "state", "site") == ("running", "host"))
    host.run("cancel", *host.ids())
    until(lambda: pick(home.show(job), "state", "site") == ("running", "home"))
    sites.gates.open("go")
    assert pick(home.finish(job), "state", "attempts") == ("completed", 2)


def test_a_gateway_that_stops_sends_its_jobs_home_and_stays_a_gateway(sites):
    gateway, home, host = sites.up("gate", cpus=0), sites.up("home"), sites.up("host")
    sites.link(gateway, home)
    sites.link(gateway, host)
    await_peer(home, host, "beyond")
    job = sites.gated(home, "go", "--prefer-site", "host", "-t", "1h")
    until(lambda: pick(home.show(job), "state", "site") == ("running", "host"))
    host.run("suspend", *host.ids())
    until(lambda: "site host has suspended it" in (home.show(job)["message"] or ""))
    gateway.run("down", "--cancel")
    until(lambda: pick(home.show(job), "state", "site") == ("running", "home"))
    gateway.run("up")
    assert gateway.json("nodes") == []


def test_results_that_pass_the_quota_at_home_fail_the_job_with_the_cause(sites):
    home, host = sites.up("home", more='file_quota = "1M"'), sites.up("host")
    sites.link(host, home)
    job = home.finish(
        home.shell("head -c 3000000 /dev/urandom > big", *THERE, "--stage-out", "big")
    )
    assert pick(job, "state", "reason") == ("failed", "stage_out")
    assert "quota" in job["message"]


@pytest.mark.parametrize("victim", ["home", "host"])
def test_a_job_ends_once_although_a_site_is_killed_as_it_waits_runs_and_ends(sites, victim):
    home, host = sites.pair()
    killed = {"home": home, "host": host}[victim]

    def restart():
        killed.run("up")
        await_peer(home, host)

    host.await_state(sites.gated(host, "first"), "running")
    job = sites.gated(
        home, "second", *THERE, "--stage-out", "out", then="echo $SHEAF_ATTEMPT > out"
    )
    await_queued(home, job, host)
    killed.crash("site")
    sites.gates.open("first")
    restart()
    home.await_state(job, "running")
    killed.crash("site")
    if killed is host:
        until(lambda: "last known state" in (home.show(job)["message"] or ""))
        assert home.output(home.shell("echo still serving")) == "still serving\n"
    sites.gates.open("second")
    restart()
    story = home.finish(job)
    assert (story["state"], events(story).count("started"), home.read("out")) == (
        "completed",
        1,
        "1\n",
    )
    assert len(host.ids("--all")) == 2

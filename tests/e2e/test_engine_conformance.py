"""What every engine must do, run against the real Slurm, HTCondor and Grid Engine."""

import os
import subprocess

import pytest
from clusters import SLOTS, engine_job, front, node_named, shim
from harness import BIN, GATE, counts, ending, is_alive, pick, proc, until

BURN = "python3 -c 'import time; x = bytearray(60 << 20)\nwhile time.process_time() < 0.4: pass'"


def runs(site):
    return sorted(site.lines("runs"))


def test_a_job_runs_in_place_and_is_accounted_for(fresh, cluster):
    site = front(fresh, cluster)
    odd = 'it\'s "$(touch pwned)" `x` %j\n;'
    site.write("job.sh", f'#!/bin/sh\nprintf "%s|" "$1" "$ODD" "$PWD"; {BURN}; echo no >&2; exit 7')
    job = site.submit("-J", odd.strip("\n;"), "-e", "err.%N", "job.sh", odd, env={"ODD": odd})
    story = site.finish(job)
    assert ending(story) == ("failed", "exit_code", 7)
    assert pick(story, "engine", "attempts") == ("big", 1)
    [node] = story["nodes"]
    assert node in cluster.nodes
    assert site.read(f"err.{node}") == "no\n"
    assert site.out("logs", job) == f"{odd}|{odd}|{site.work}|"
    assert not (site.work / "pwned").exists()
    assert story["usage"]["cpu_time_ms"] >= 400
    assert story["usage"]["peak_memory_kib"] >= 60 << 10
    assert story["attempt_list"][0]["engine_job"]
    assert [event["kind"] for event in story["events"]] == [
        "submitted",
        "queued",
        "started",
        "failed",
    ]


def test_resources_are_translated_exactly_and_logs_are_live(fresh, cluster):
    site = front(fresh, cluster)
    job = site.running("-c", "2", "--mem", "0.5G", "-t", "1:30:00", text=f"echo early; {GATE}")
    site.await_state(job, "running")
    assert cluster.asked(site.show(job)["attempt_list"][0]["engine_job"]) == (2, 512, 5400)
    assert until(lambda: site.out("logs", job)) == "early\n"
    until(lambda: sum(node["allocated"]["cpus"] for node in site.json("nodes")) == 2)
    assert "would still end" in site.refusal("update", job, "-t", "2:00:00")
    site.open_gate()
    site.run("wait", job)


def test_arrays_dependencies_retries_and_foreign_dialects(fresh, cluster):
    site = front(fresh, cluster)
    site.write(
        "lsf.sh",
        '#!/bin/sh\n#BSUB -J "fold[1-5]%3"\n#BSUB -W 5\n#BSUB -o out.%I\n'
        'echo "$LSB_JOBINDEX $SHEAF_TASK_ID"; [ $SHEAF_TASK_ID$SHEAF_ATTEMPT != 21 ]\n',
    )
    array = site.submit("--retries", "1", "lsf.sh")
    after = site.shell("cat out.[1345]", "-d", f"afterok:{array}")
    never = site.shell("true", "-d", f"afternotok:{array}")
    assert site.output(after) == "1 1\n3 3\n4 4\n5 5\n"
    assert counts(site.show(array)) == {"completed": 5}
    assert pick(site.show(f"{array}_2"), "attempts", "engine") == (2, "big")
    assert pick(site.show(never), "state", "reason") == ("cancelled", "dependency")


def test_a_portable_job_is_staged_built_watched_and_brought_back(fresh, cluster):
    site = front(fresh, cluster)
    site.write("sweep/input", "seed\n")
    site.write(
        "sweep/job.toml",
        'build = ["sh", "-c", "echo built > made"]\narray = "1-2"\n'
        'command = ["sh", "-c", """cat input made > output/result; echo $SHEAF_TASK_ID; '
        f'test ! -e {site.home}/spool; [ $SHEAF_TASK_ID = 1 ] || exec sleep 600"""]\n',
    )
    job = site.submit("sweep")
    site.run("wait", f"{job}_1")
    assert site.read("sweep/output/1/result") == "seed\nbuilt\n"
    until(lambda: site.state(f"{job}_2") == "running" and site.out("logs", f"{job}_2") == "2\n")
    site.run("fetch", f"{job}_2", "early")
    [early] = (site.work / "early").rglob("result")
    assert early.read_text() == "seed\nbuilt\n"
    site.run("cancel", job)
    assert site.finish(f"{job}_2")["state"] == "cancelled"
    assert "warning" not in (site.home / "site.log").read_text()


def test_limits_end_a_job_with_their_reasons(fresh, cluster):
    site = front(fresh, cluster)
    slow = site.shell("sleep 600", "-t", "3s")
    greedy = site.shell("python3 -c 'x = bytearray(400 << 20); input()' < /dev/zero", "--mem=100M")
    missing = site.submit("--", "no-such-program")
    shot = site.shell("kill -9 $$")
    assert pick(site.finish(slow), "reason", "attempts") == ("time_limit", 1)
    assert site.finish(greedy)["reason"] == "out_of_memory"
    assert ending(site.finish(missing)) == ("failed", "launch_failed", 127)
    assert ending(site.finish(shot)) == ("failed", "signal", 137)


def test_a_running_job_is_suspended_resumed_and_cancelled(fresh, cluster):
    site = front(fresh, cluster)
    job = site.running(text="setsid sleep 600 & echo $! > child; wait")
    child = int(site.await_text("child"))
    site.await_state(job, "running")
    site.run("suspend", job)
    until(lambda: "State:\tT" in proc(child, "status") and cluster.suspended() == 1)
    site.run("resume", job)
    until(lambda: "State:\tS" in proc(child, "status") and cluster.suspended() == 0)
    site.run("cancel", job)
    assert site.finish(job)["state"] == "cancelled"
    assert not is_alive(child)


def test_a_job_waits_behind_the_engines_own_users_with_its_reason(fresh, cluster):
    cluster.fill(fresh.work / "gate", SLOTS + 1)
    site = front(fresh, cluster, "max_queued = 2")
    first, second, third = (site.shell(f"echo {it} >> runs") for it in "abc")
    there = engine_job(site, first)
    until(lambda: f"{there}: " in site.json("why", first)["message"])
    story = site.show(first)
    assert pick(story, "state", "reason", "engine") == ("pending", "engine", "big")
    assert pick(story, "start_time", "attempts") == (None, 0)
    assert "which is its limit" in site.out("why", third)
    engine = node_named(site, "big")["engine_state"]
    assert pick(engine, "queued", "others_running", "others_waiting") == (2, SLOTS, 1)
    assert f"{SLOTS} running, 1 waiting" in site.out("nodes")

    cluster.hold(there)
    engine_job(site, second)
    site.run("hold", second)
    engine_job(site, third)
    site.run("cancel", third)
    assert pick(site.finish(third), "state", "attempts") == ("cancelled", 0)
    until(lambda: len(cluster.sheaf_jobs()) == 1)
    site.open_gate()
    until(lambda: len(cluster.names()) == 1)
    assert site.state(first) == "pending"
    cluster.release(there)
    site.run("release", second)
    site.run("wait", first, second)
    assert runs(site) == ["a", "b"]


def test_a_waiting_job_is_withdrawn_when_an_agent_comes_free(fresh, cluster):
    cluster.fill(fresh.work / "never")
    site = front(fresh, cluster, agent=True)
    local = site.running("-t", "10:00:00")
    job = site.shell("echo ran >> runs", "-t", "1")
    engine_job(site, job)
    site.open_gate()
    story = site.finish(job)
    assert pick(story, "state", "engine", "nodes", "attempts") == ("completed", None, ["own"], 1)
    assert "withdrawn" in [event["kind"] for event in story["events"]]
    assert site.show(local)["engine"] is None
    assert runs(site) == ["ran"]


def test_a_job_that_is_removed_in_the_engine_fails_in_its_words(fresh, cluster):
    site = front(fresh, cluster)
    job = site.running(text="setsid sleep 600 & echo $! > child; wait")
    child = int(site.await_text("child"))
    site.await_state(job, "running")
    cluster.remove(site.show(job)["attempt_list"][0]["engine_job"])
    story = site.finish(job)
    assert pick(story, "state", "reason", "attempts") == ("failed", "engine", 1)
    assert story["message"].startswith("engine big ended it: ")
    assert not is_alive(child)


def test_a_refusal_fails_the_job_unless_it_can_run_elsewhere(fresh, cluster):
    site = front(fresh, cluster, 'options = ["-zzz"]', agent=True)
    only_there = site.finish(site.shell("true", "--pool", "big"))
    assert pick(only_there, "state", "reason") == ("failed", "engine")
    assert only_there["message"].startswith("engine big refused it: ")
    site.running()
    job = site.shell("true", "-t", "1")
    until(lambda: "refused it" in site.out("show", job))
    site.open_gate()
    assert pick(site.finish(job), "state", "nodes") == ("completed", ["own"])


@pytest.mark.parametrize("moment", ["before", "after"])
def test_the_site_is_killed_between_submit_and_record(fresh, cluster, moment):
    """Killed `before`, the submission lands only once the site has given it up."""
    site = front(fresh, cluster)
    pause = f"touch paused; {GATE}"
    steps = f"{pause}; real" if moment == "before" else f"real > said; {pause}"
    text = f"echo >> submits; mkdir first || {{ real; exit; }}; {steps}; touch landed"
    shim(site, cluster, cluster.submit_command, text)
    job = site.shell("echo ran >> runs", "--no-requeue")
    until((site.work / "paused").exists)
    site.crash("site")
    site.run("up")
    assert pick(site.finish(job), "state", "attempts") == ("completed", 1)
    site.open_gate()
    until(lambda: (site.work / "landed").exists() and not cluster.sheaf_jobs())
    assert runs(site) == ["ran"]
    assert len(site.lines("submits")) == (2 if moment == "before" else 1)


def test_a_job_starts_and_ends_while_the_site_is_dead(fresh, cluster):
    cluster.fill(fresh.work / "gate")
    site = front(fresh, cluster)
    job = site.shell("echo ran >> runs; exit 3")
    engine_job(site, job)
    site.crash("site")
    site.open_gate()
    until(lambda: not cluster.names())
    site.run("up")
    assert ending(site.finish(job)) == ("failed", "exit_code", 3)
    assert runs(site) == ["ran"]


def test_a_submit_that_times_out_and_lands_late_runs_nothing(fresh, cluster):
    site = front(fresh, cluster, 'timeout = "3s"')
    late = f"cat > input; (set -m; ({GATE}; real < input; touch landed) &>/dev/null &); sleep 600"
    shim(site, cluster, cluster.submit_command, f"mkdir first || {{ real; exit; }}; {late}")
    job = site.shell("echo ran >> runs; until [ -e end ]; do sleep 0.1; done", "--no-requeue")
    site.await_state(job, "running")
    site.open_gate()
    until(lambda: (site.work / "landed").exists() and len(cluster.sheaf_jobs()) == 1)
    site.write("end", "")
    assert pick(site.finish(job), "state", "attempts") == ("completed", 1)
    assert runs(site) == ["ran"]


def test_the_controller_is_killed(fresh, cluster):
    site = front(fresh, cluster, 'timeout = "5s"')
    job = site.shell(f"echo $SHEAF_TASK_ID >> runs; {GATE}", "-a", f"1-{SLOTS + 3}")
    until(lambda: len(runs(site)) == SLOTS and len(cluster.sheaf_jobs()) == SLOTS + 3)
    cluster.crash()
    try:
        later = site.shell("echo later >> runs")
        site.open_gate()
        # Outcomes come by the spool.
        until(lambda: site.show(job)["tasks"]["completed"] >= SLOTS)
    finally:
        cluster.recover()
    until(lambda: cluster.mend() or not site.ids())
    site.run("wait", job, later)
    assert runs(site) == [*map(str, range(1, SLOTS + 4)), "later"]


def test_short_tasks_go_through_pilots_which_then_leave(fresh, cluster):
    site = front(fresh, cluster, "pilots = 2", "pilot_cpus = 2", 'pilot_idle = "2s"', listen=True)
    shim(site, cluster, cluster.submit_command, "echo >> submits; real")
    job = site.shell("echo $SHEAF_TASK_ID >> runs", "-a", "1-60", "-t", "1", "-o", "/dev/null")
    story = site.finish(job)
    assert pick(story, "state", "engine", "attempts") == ("completed", "big", 60)
    assert story["nodes"][0].startswith("big-pilot-")
    assert runs(site) == sorted(map(str, range(1, 61)))
    until(lambda: not cluster.names() and "pilot-" not in site.out("nodes"))
    assert len(site.lines("submits")) == 2


def test_tasks_that_call_srun_get_allocations_of_their_own_in_spite_of_pilots(fresh, slurm):
    site = front(fresh, slurm, "pilots = 2", listen=True)
    job = site.shell("srun true", "-a", "1-16", "-t", "1", "-o", "/dev/null")
    assert pick(site.finish(job), "state", "attempts") == ("completed", 16)


def test_a_partition_that_the_engine_lacks_is_pointed_out(fresh, slurm):
    news = "engine big: it lists no partition 'mian', which the configuration names"
    site = front(fresh, slurm, 'partition = "mian"', warning=f"sheaf: warning: {news}\n")
    assert "lists no partition 'mian'" in site.out("nodes")
    assert news in site.out("doctor", status=1)


def test_the_adapter_estimates_and_reserves_where_the_engine_can(cluster):
    program = BIN.parent / "tests/engines_test"
    env = os.environ | cluster.env | {"SHEAF_TEST_ENGINE": cluster.kind}
    done = subprocess.run(
        [program, "--gtest_filter=Real*"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "SKIPPED" not in done.stdout

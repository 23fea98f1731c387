"""Nothing that was acknowledged is lost when any of Sheaf's processes is killed."""

import collections
import itertools
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import GATE, counts, ending, instant, is_alive, kill, pick, proc, until

DAEMONS = [("site",), ("agent",), ("site", "agent")]
each_crash = pytest.mark.parametrize("daemons", DAEMONS, ids="+".join)
# More for a soak test.
ROUNDS = int(os.environ.get("SHEAF_CRASH_ROUNDS", "40"))


@each_crash
def test_a_running_job_carries_on(contained, daemons):
    site = contained
    job = site.running("-c", "4", text=f"{GATE}; exit 7")
    waiting = site.submit("--", "true")
    site.crash(*daemons)
    site.run("up")
    assert (site.state(job), site.state(waiting)) == ("running", "pending")
    site.open_gate()
    record = site.finish(job)
    assert (ending(record), record["attempts"]) == (("failed", "exit_code", 7), 1)
    assert site.finish(waiting)["state"] == "completed"


@each_crash
def test_an_exit_code_arrives_afterwards_with_its_own_time(site, daemons):
    job = site.running(text=f"{GATE}; exit 7")
    site.crash(*daemons)
    site.open_gate()
    # The keeper notes the time before it clears the job's TMPDIR.
    until(lambda: not list(site.home.glob("scratch/*/tmp*1")))
    restarted = time.time()
    site.run("up")
    record = site.finish(job)
    assert (ending(record), record["attempts"]) == (("failed", "exit_code", 7), 1)
    assert instant(record["end_time"]) <= restarted


def test_limits_are_enforced_while_no_daemon_runs(contained):
    site = contained
    hog = "exec python3 -c 'import time; x = b\"x\" * (200 << 20); time.sleep(600)'"
    jobs = [
        site.running("--mem", "64M", text=f"{GATE}; {hog}"),
        site.running("-t", "2s", text="sleep 600"),
    ]
    site.crash("site", "agent")
    site.open_gate()
    until(lambda: not any(is_alive(site.pid_of(job)) for job in jobs))
    site.run("up")
    assert [site.finish(job)["reason"] for job in jobs] == ["out_of_memory", "time_limit"]


def test_a_jobs_clock_carries_on(site):
    job = site.running("-t", "10")

    def run_time():
        return until(lambda: site.show(job)["usage"])["run_time_ms"]

    until(lambda: run_time() > 1000)
    before, began = run_time(), site.show(job)["start_time"]
    site.crash("site", "agent")
    site.run("up")
    assert run_time() > before
    assert site.show(job)["start_time"] == began


def test_holds_suspensions_updates_and_dependencies_are_kept(site):
    site.run("suspend", site.running())
    site.submit("--hold", "-a", "1-9%2", "-d", "afterok:1", "--", "true")
    site.run("update", "2", "--mem", "1G")
    site.run("cancel", "2_5")
    before = site.json("jobs"), site.json("jobs", "2")
    site.crash("site", "agent")
    site.run("up")
    assert (site.json("jobs"), site.json("jobs", "2")) == before
    site.run("release", "2")
    site.run("resume", "1")
    site.open_gate()
    assert counts(site.finish("2")) == {"completed": 8, "cancelled": 1}


def test_a_cancellation_waits_for_the_agent_unless_forced(site):
    patient, forced = site.running(), site.running()
    site.crash("agent")
    until(lambda: site.node()["state"] == "down")
    assert "node n1 is down" in site.run("cancel", patient).stderr
    site.run("cancel", "--force", forced)
    assert (site.state(patient), site.state(forced)) == ("running", "cancelled")
    site.crash("site")
    site.run("up")
    assert site.finish(patient)["state"] == "cancelled"
    until(lambda: site.node()["state"] == "idle")
    assert [job for job in (patient, forced) if is_alive(site.pid_of(job))] == []


def test_a_launch_that_the_agent_never_read_is_sent_again(site):
    os.kill(site.pid("agent"), signal.SIGSTOP)
    job = site.shell("echo >> ran", "--no-requeue")
    site.crash("agent")
    site.run("up")
    assert pick(site.finish(job), "state", "attempts") == ("completed", 1)
    assert site.read("ran") == "\n"


def test_a_submission_that_loses_the_site_is_sent_again(site):
    os.kill(site.pid("site"), signal.SIGSTOP)
    submitter = site.start("submit", "--wait", "--wrap", "echo >> ran")
    until(lambda: "poll" in proc(submitter.pid, "wchan"))
    site.crash("site")
    site.run("up")
    assert submitter.communicate() == ("1\n", "")
    assert (site.ids("--all"), site.read("ran")) == (["1"], "\n")


@pytest.mark.parametrize("daemons", [(), ("site", "agent")], ids=["alone", "with the daemons"])
def test_when_a_keeper_dies_its_job_is_ended_and_run_again(contained, daemons):
    site = contained
    first = "setsid sleep 600 & echo $! $$ > first; sleep 600"
    survivors = "for pid in $(cat first); do grep -sh '^State.*[RSD] ' /proc/$pid/status; done"
    job = site.shell(f"if [ $SHEAF_ATTEMPT = 1 ]; then {first}; else {survivors}; echo again; fi")
    site.await_text("first")
    [keeper] = site.keepers()
    site.crash(*daemons)
    kill(keeper)
    site.run("up")
    assert site.output(job) == "again\n"
    assert [it["reason"] for it in site.show(job)["attempt_list"]] == ["lost", None]


def test_a_lost_job_that_may_not_run_again_fails(site):
    job = site.running("--no-requeue")
    kill(*site.keepers())
    assert pick(site.finish(job), "state", "reason", "attempts") == ("failed", "lost", 1)
    assert not is_alive(site.pid_of(job))


def test_a_job_runs_again_after_everything_was_killed_at_once(site):
    job = site.running(text=f"echo $SHEAF_ATTEMPT >> ran; {GATE}")
    site.await_text("ran")
    site.crash("site", "agent")
    for pid in site.keepers() + site.processes():
        kill(pid)
    site.open_gate()
    site.run("up")
    assert (site.finish(job)["state"], site.lines("ran")) == ("completed", ["1", "2"])


def under_fire(site, strike):
    """Submits jobs and arrays while `strike` is called again and again.

    Gives each acknowledged id with its name, and each task's name with the attempts that ran.
    """
    over = threading.Event()
    text = "echo $SLURM_JOB_NAME/$SHEAF_TASK_ID $SHEAF_ATTEMPT >> ran; exit $((SHEAF_JOB_ID % 2))"

    def stream(prefix, *words):
        acknowledged = []
        for number in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
            name = f"{prefix}{number}"
            result = site.run(
                "submit", "-J", name, "-o/dev/null", *words, "--wrap", text, status=None
            )
            assert result.returncode in (0, 3), result.stderr
            if result.returncode == 0:
                acknowledged.append((result.stdout.strip(), name))
        return acknowledged

    with ThreadPoolExecutor() as pool:
        streams = [pool.submit(stream, "job"), pool.submit(stream, "array", "-a", "1-3")]
        try:
            for _ in range(ROUNDS):
                ran = len(site.lines("ran"))
                until(lambda ran=ran: len(site.lines("ran")) > ran)
                time.sleep(random.uniform(0, 0.02))  # To strike at a different moment each time.
                strike()
        finally:
            over.set()
    acknowledged = [pair for it in streams for pair in it.result()]
    until(lambda: site.ids() == [])

    jobs = site.json("jobs", "--all")
    assert sorted(pick(job, "id", "name") for job in jobs) == sorted(acknowledged)
    runs = collections.defaultdict(list)
    for line in site.lines("ran"):
        task, attempt = line.split()
        runs[task].append(int(attempt))
    for job in jobs:
        for task in site.json("jobs", job["id"]) if job["tasks"] else [job]:
            yield task, runs.pop(f"{job['name']}/{task['id'].partition('_')[2]}", [])
    assert runs == {}


def exit_code_of(task):
    return int(task["id"].partition("_")[0]) % 2


def test_every_job_runs_exactly_once_however_the_daemons_are_killed(site):
    def strike():
        site.crash(*random.choice(DAEMONS))
        site.run("up")

    for task, attempts in under_fire(site, strike):
        assert (task["exit_code"], task["attempts"], attempts) == (exit_code_of(task), 1, [1]), task


def test_no_job_is_lost_however_the_keepers_are_killed(contained):
    site = contained

    def strike():
        victims = site.keepers()[:2]
        if random.random() < 0.3:
            site.crash("agent")
        for keeper in victims:
            kill(keeper)
        site.run("up")

    for task, attempts in under_fire(site, strike):
        assert task["exit_code"] == exit_code_of(task), task
        assert attempts == sorted(set(attempts)), task
        assert attempts[-1] == task["attempts"], task
    # What a keeper leaves that is killed after its dismissal, the next agent clears away.
    site.run("down")
    site.run("up")

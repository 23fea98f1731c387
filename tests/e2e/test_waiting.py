"""`sheaf wait`, and that waiting costs nothing."""

import os
import time

import pytest
from harness import GATE, ending, pick, proc, until


def wake_ups(pids):
    statuses = (
        proc(pid, f"task/{it}/status") for pid in pids for it in os.listdir(f"/proc/{pid}/task")
    )
    lines = (line for status in statuses for line in status.splitlines())
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def await_sleep(pids, seconds):
    """Fails unless there comes a stretch this long in which none of the processes runs."""

    def slept():
        before = wake_ups(pids)
        end = time.monotonic() + seconds
        while wake_ups(pids) == before:
            if time.monotonic() > end:
                return True
            time.sleep(0.1)
        return False

    until(slept)


def test_the_status_says_whether_every_job_completed(site):
    good, bad = site.submit("--", "true"), site.shell("exit 3")
    result = site.run("wait", good)
    assert (result.stdout, result.stderr) == ("", "")
    assert site.refusal("wait", bad, good) == "job 2 failed: exited with code 3"
    records = site.json("wait", good, bad, status=1)
    assert [ending(it) for it in records] == [("completed", None, 0), ("failed", "exit_code", 3)]


def test_a_timeout_leaves_the_job_alone(site):
    job = site.running()
    assert site.refusal("wait", job, "--timeout", "0.1") == "timed out; job 1 is running"
    assert site.state(job) == "running"
    site.refusal("wait", job, "--timeout", "soon", status=2)


def test_a_mistyped_id_is_refused_before_waiting(site):
    assert site.refusal("wait", site.running(), "99").startswith("there is no job 99")


def test_jobs_can_be_awaited_by_name(site):
    site.running("-J", "other")
    for name in ("fold1", "fold2"):
        site.submit("-J", name, "--", "true")
    records = site.json("wait", "--name", "fold*")
    assert [pick(it, "id", "state") for it in records] == [("2", "completed"), ("3", "completed")]


def test_an_array_shows_its_progress_on_a_terminal(site):
    text = f"[ $SHEAF_TASK_ID = 1 ] || {GATE}"
    waiter = site.on_terminal("submit", "--wait", "-a", "1-4%1", "--wrap", text)
    waiter.expect("job 1 [#####...............] 1/4: 1 completed, 1 running, 2 pending")
    site.open_gate()
    assert waiter.finish().endswith("\rjob 1 [####################] 4/4: 4 completed\x1b[K\n")


def test_waiting_outlasts_a_restart_of_the_site(site):
    waiter = site.start("submit", "--wait", "--wrap", f"{GATE}; exit 6")
    assert waiter.stdout.readline() == "1\n"
    site.crash("site")
    site.open_gate()
    site.run("up")
    assert waiter.communicate() == ("", "sheaf: job 1 failed: exited with code 6\n")
    assert waiter.returncode == 1


@pytest.mark.unsanitized("TSan's own thread wakes all the time")
def test_neither_idle_daemons_nor_waiting_clients_poll(site):
    site.run("submit", "--wait", "--", "true")
    site.submit("--begin", "now+1hour", "--", "true")
    site.running(text="exec sleep 600")
    array = site.submit("--hold", "-a", "1-2", "--", "true")
    plain, with_bar = site.start("wait", "3"), site.on_terminal("wait", array)
    with_bar.expect("0/2")
    await_sleep([site.pid("site"), site.pid("agent"), plain.pid, with_bar.process.pid], 5)
    site.run("cancel", "3", array)
    assert plain.wait() == 1
    with_bar.finish(status=1)

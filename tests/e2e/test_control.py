"""cancel, hold, release, suspend, resume, requeue and update."""

import time

import pytest
from harness import GATE, ME, counts, ending, is_alive, pick, until

# Children that leave the job's session, lose their parent and ignore SIGTERM.
STRAYS = (
    "sleep 600 & echo $! >> strays; "
    "(setsid sh -c 'trap \"\" TERM; echo $$ >> strays; exec env -i sleep 600' &); "
    "(nohup sleep 600 > /dev/null 2>&1 & echo $! >> strays)"
)


def start_strays(site, *words):
    job = site.shell(f"{STRAYS}; {GATE}", *words)
    until(lambda: len(site.lines("strays")) == 3)
    return job


def test_cancel_ends_every_child_before_the_slot_is_reused(contained):
    site = contained
    job = start_strays(site, "-c", "4")
    successor = site.shell("for pid in $(cat strays); do ls -d /proc/$pid; done 2> /dev/null; true")
    site.run("cancel", job)
    assert site.output(successor) == ""
    assert ending(site.show(job)) == ("cancelled", "cancelled", 143)
    assert site.show(job)["message"] == f"cancelled by {ME}"


def test_children_do_not_outlive_a_job_that_completes(contained):
    job = start_strays(contained)
    contained.open_gate()
    contained.run("wait", job)
    assert [pid for pid in contained.lines("strays") if is_alive(pid)] == []


def test_a_cancelled_job_may_tidy_up(fresh):
    site = fresh.up(node='kill_grace = "10m"')
    # A child that is forked after the signal would have the whole grace period.
    child = "(echo > ready; exec sleep 600) & wait"
    job = site.shell(f"trap 'echo > tidying; {GATE}; exit 5' TERM; {child}")
    site.await_text("ready")
    site.run("cancel", job)
    site.await_text("tidying")
    assert pick(site.show(job), "state", "message") == ("running", f"being cancelled by {ME}")
    site.open_gate()
    assert ending(site.finish(job)) == ("cancelled", "cancelled", 5)


def test_cancel_takes_a_job_out_of_the_queue_and_may_be_repeated(site):
    job = site.submit("--hold", "--", "true")
    for changed in (1, 0):
        assert site.json("cancel", job) == [
            {"id": job, "action": "cancel", "tasks": changed, "state": "cancelled", "notes": []}
        ]
    assert pick(site.show(job), "attempts", "start_time") == (0, None)


def test_one_bad_id_does_not_spare_the_others(site):
    for _ in range(2):
        site.submit("--hold", "--", "true")
    assert site.refusal("cancel", "1", "99", "2").startswith("there is no job 99")
    assert site.ids("--state", "cancelled") == ["1", "2"]


def test_jobs_can_be_chosen_by_name(site):
    for name in ("fold1", "fold2", "other"):
        site.submit("--hold", "-J", name, "--", "true")
    assert [it["id"] for it in site.json("cancel", "--name", "fold*")] == ["2", "1"]
    assert site.ids() == ["3"]
    again = site.run("cancel", "--name", "fold*")
    assert again.stderr == "sheaf: warning: no waiting or running job matches\n"


@pytest.mark.parametrize("ids", [[], ["1"]])
def test_choosing_by_state_reaches_into_a_running_array(site, ids):
    job = site.shell(GATE, "-a", "1-5%2")
    site.run("cancel", *ids, "--state", "pending")
    assert counts(site.show(job)) == {"running": 2, "cancelled": 3}
    site.open_gate()
    assert counts(site.finish(job)) == {"completed": 2, "cancelled": 3}


def test_a_held_job_is_passed_over_until_released(site):
    site.running("-c", "4")
    job = site.submit("--", "true")
    assert site.json("hold", job)[0]["state"] == "held"
    site.open_gate()
    site.run("wait", site.submit("-c", "4", "--", "true"))
    assert pick(site.show(job), "state", "reason") == ("held", "held")
    site.run("release", job)
    assert site.finish(job)["state"] == "completed"


def test_an_action_that_does_not_fit_the_state_says_so(site):
    site.running()
    site.submit("--hold", "--", "true")
    site.run("submit", "--wait", "--", "true")
    for words, message in {
        "hold 1": "cannot hold job 1: it is running; `sheaf suspend` pauses a running job",
        "suspend 2": "cannot suspend job 2: it is held; a waiting job is kept back with",
        "requeue 2": "cannot requeue job 2: it is held",
        "cancel 3": "cannot cancel job 3: it has completed",
        "update 3 -t 5": "cannot update job 3: it has completed; `sheaf requeue` takes the same",
        "update 1 -c 2": "job 1 has started, so only its time limit can change",
        "update 2 -c 9": "the job could never run: it asks for 9 CPUs, but node n1 has 4",
    }.items():
        assert site.refusal(*words.split()).startswith(message)


def test_suspension_stops_the_job_and_its_clock(contained):
    site = contained
    text = "setsid sh -c 'while :; do echo >> ticks; sleep 0.01; done' & " + GATE
    job = site.running("-t", "10", text=text)
    site.await_text("ticks")
    assert site.json("suspend", job)[0]["state"] == "suspended"

    def progress():
        return len(site.lines("ticks")), until(lambda: site.show(job)["usage"])["run_time_ms"]

    def stands_still():
        before = progress()
        time.sleep(0.3)  # That nothing happens can only be seen over a while.
        return progress() == before

    until(stands_still)
    assert site.node()["allocated"]["cpus"] == 1
    ticks = len(site.lines("ticks"))
    assert site.json("resume", job)[0]["state"] == "running"
    until(lambda: len(site.lines("ticks")) > ticks)
    site.open_gate()
    kinds = [event["kind"] for event in site.finish(job)["events"]]
    assert kinds == ["submitted", "started", "suspended", "resumed", "completed"]


def test_a_suspended_job_can_be_cancelled(contained):
    job = contained.running()
    contained.run("suspend", job)
    contained.run("cancel", job)
    assert contained.finish(job)["state"] == "cancelled"
    assert not is_alive(contained.pid_of(job))


def test_requeue_stops_a_job_and_runs_it_again(site):
    job = site.running(text="[ $SHEAF_ATTEMPT = 2 ] || sleep 600; echo $SLURM_CPUS_PER_TASK > cpus")
    site.run("requeue", job, "-c", "2")
    record = site.finish(job)
    assert [attempt["reason"] for attempt in record["attempt_list"]] == ["requeued", None]
    assert site.read("cpus") == "2\n"


def test_no_requeue_takes_force(site):
    site.run("submit", "--wait", "--no-requeue", "--", "true")
    assert site.refusal("requeue", "1").startswith("job 1 was submitted with --no-requeue")
    site.run("requeue", "1", "--force")
    assert pick(site.finish("1"), "state", "attempts") == ("completed", 2)


def test_update_changes_a_waiting_jobs_request(site):
    site.running("-c", "2")
    job = site.shell("echo $SLURM_JOB_NAME $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE", "-c", "4")
    assert site.state(job) == "pending"
    site.run("update", job, "-c", "2", "--mem", "1.5G", "-J", "smaller")
    assert site.output(job) == "smaller 2 1536\n"
    assert site.refusal("update", "1", status=2).startswith("say what to change")


def test_an_administrator_extends_a_running_job(site):
    job = site.running("-t", "3s")
    site.run("update", job, "-t", "+1h")
    assert site.show(job)["request"]["time_s"] == 3603
    until(lambda: (site.show(job)["usage"] or {}).get("run_time_ms", 0) > 3200)
    site.open_gate()
    assert site.finish(job)["state"] == "completed"


def test_a_terminal_is_told_what_was_done(site):
    site.running()
    site.submit("--hold", "-a", "1-3", "--", "true")
    for words, message in [
        ("suspend 1", "Suspended job 1."),
        ("resume 1", "Resumed job 1."),
        ("resume 1", "Nothing to resume: job 1 is running."),
        ("update 2 --throttle 1", "Updated job 2."),
        ("cancel 2_1", "Cancelled job 2_1."),
        ("release 2", "Released 2 tasks of job 2."),
    ]:
        assert site.on_terminal(*words.split()).finish() == message + "\n"
    result = site.run("cancel", "1")
    assert (result.stdout, result.stderr) == ("", "")

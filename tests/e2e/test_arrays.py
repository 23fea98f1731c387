"""Arrays: indices, throttles, single tasks, and running the failures again."""

import itertools

from harness import GATE, counts, ending, instant, until

GREEDY = "python3 -c 'import time; x = b\"x\" * (100 << 20); time.sleep({})'"


def most_at_once(tasks):
    steps = [(instant(task["start_time"]), 1) for task in tasks]
    steps += [(instant(task["end_time"]), -1) for task in tasks]
    return max(itertools.accumulate(step for _, step in sorted(steps)))


def test_ranges_steps_and_lists(site):
    job = site.shell("echo $SHEAF_TASK_ID", "-a", "0,7,10-20:5,3-4")
    assert site.output(job).split() == ["0", "3", "4", "7", "10", "15", "20"]
    assert site.ids(job) == ["1_0", "1_3", "1_4", "1_7", "1_10", "1_15", "1_20"]
    assert site.read("sheaf-1_15.out") == "15\n"
    assert site.ids("--all") == [job]
    assert site.refusal("show", "1_5").startswith("there is no job 1_5")


def test_a_task_has_a_number_of_its_own_that_commands_accept(site):
    job = site.shell("echo $SLURM_JOB_ID", "-a", "1-3")
    numbers = site.output(job).split()
    assert [site.show(number)["id"] for number in numbers] == ["1_1", "1_2", "1_3"]
    assert site.submit("--", "true") not in [job, *numbers]


def test_a_throttle_holds_and_can_be_raised(site):
    job = site.shell(GATE, "-a", "1-12%2")
    until(lambda: counts(site.show(job)) == {"running": 2, "pending": 10})
    assert site.show("1_3")["reason"] == "throttle"
    site.run("update", job, "--throttle", "3")
    assert counts(site.show(job)) == {"running": 3, "pending": 9}
    site.open_gate()
    assert counts(site.finish(job)) == {"completed": 12}
    assert most_at_once(site.json("jobs", job)) == 3


def test_every_task_of_a_large_array_runs_once(site):
    job = site.shell("echo $SHEAF_TASK_ID >> ran", "-a", "1-2100", "-o", "/dev/null")
    assert counts(site.finish(job)) == {"completed": 2100}
    assert sorted(map(int, site.lines("ran"))) == list(range(1, 2101))
    assert site.ids(job) == [f"1_{task}" for task in range(1, 2101)]


def test_single_tasks_can_be_held_and_cancelled(site):
    job = site.shell(f"{GATE}; echo $SHEAF_TASK_ID", "-a", "1-4%1")
    site.run("hold", "1_2")
    site.run("cancel", "1_3")
    site.open_gate()
    site.run("wait", "1_1", "1_4")
    assert counts(site.show(job)) == {"completed": 2, "held": 1, "cancelled": 1}
    site.run("release", "1_2")
    assert counts(site.finish(job)) == {"completed": 3, "cancelled": 1}
    assert site.out("logs", job).split() == ["1", "2", "4"]
    site.run("wait", job, status=1)


def test_failures_are_grouped_by_cause(site):
    job = site.shell("case $SHEAF_TASK_ID in 2|3|4) exit 7;; 6) exit 1;; esac", "-a", "1-6")
    record = site.finish(job)
    assert (record["state"], record["message"]) == ("failed", "4 of 6 tasks failed")
    groups = [(group["exit_code"], group["tasks"]) for group in record["failures"]]
    assert groups == [(7, "2-4"), (1, "6")]
    assert site.ids(job, "--state", "failed") == ["1_2", "1_3", "1_4", "1_6"]
    assert site.out("why", job).splitlines() == [
        "job 1 failed: 4 of 6 tasks failed",
        "  3 tasks: exited with code 7",
        "  1 task: exited with code 1",
    ]


def test_only_the_failed_tasks_run_again_with_more_memory(contained):
    site = contained
    greedy = GREEDY.format("'$((SHEAF_ATTEMPT == 1 ? 600 : 0))'")
    text = f"echo $SHEAF_TASK_ID >> ran; [ $((SHEAF_TASK_ID % 2)) = 1 ] || exec {greedy}"
    job = site.shell(text, "-a", "1-4", "--mem", "50M")
    assert counts(site.finish(job)) == {"completed": 2, "failed": 2}
    assert ending(site.show("1_2")) == ("failed", "out_of_memory", 137)

    site.run("requeue", job, "--failed", "--mem", "300M", "--time", "10")
    assert counts(site.finish(job)) == {"completed": 4}
    assert sorted(site.lines("ran")) == ["1", "2", "2", "3", "4", "4"]
    requests = [attempt["request"] for attempt in site.show("1_2")["attempt_list"]]
    assert [(it["memory_mib"], it["time_s"]) for it in requests] == [(50, None), (300, 600)]
    assert site.show("1_1")["events"][-1]["message"].startswith("in its array: 2 tasks, by")
    assert site.refusal("requeue", job, "--failed") == "nothing in job 1 has failed"


def test_requeue_all_reruns_completed_tasks_too(site):
    job = site.shell("echo $SHEAF_TASK_ID.$SHEAF_ATTEMPT", "-a", "1-2", "-J", "twice")
    site.run("wait", job)
    assert "--all reruns completed tasks too" in site.refusal("requeue", job)
    site.run("requeue", "--all", "--name", "twice")
    assert site.output(job).split() == ["1.1", "1.2", "2.1", "2.2"]


def test_each_task_has_its_own_retries(site):
    job = site.shell("[ $SHEAF_ATTEMPT -ge $SHEAF_TASK_ID ]", "-a", "1-3", "--retries", "1")
    site.finish(job)
    tasks = [(task["state"], task["attempts"]) for task in site.json("jobs", job)]
    assert tasks == [("completed", 1), ("completed", 2), ("failed", 2)]

"""`sheaf logs`, with and without following."""

import re

from harness import GATE, pick


def test_output_and_errors_keep_their_streams(site):
    site.run("wait", site.shell("echo out; echo err >&2", "-e", "errors"))
    result = site.run("logs", "1")
    assert (result.stdout, result.stderr) == ("out\n", "err\n")
    [task] = site.json("logs", "1")
    assert pick(task, "id", "output_text", "error_text") == ("1", "out\n", "err\n")
    assert task["error"] == str(site.work / "errors")


def test_an_arrays_logs_have_titles(site):
    site.run("wait", site.shell("echo t$SHEAF_TASK_ID", "-a", "1-2"))
    result = site.run("logs", "1")
    assert (result.stdout, result.stderr) == ("t1\nt2\n", "==> 1_1 <==\n==> 1_2 <==\n")
    assert site.out("logs", "1_2") == "t2\n"


def test_a_shared_file_is_shown_once(site):
    job = site.shell("echo t$SHEAF_TASK_ID", "-a", "1-3%1", "-o", "all", "--open-mode=append")
    assert site.output(job) == "t1\nt2\nt3\n"


def test_no_output_yet_and_output_removed(site):
    job = site.submit("--hold", "--", "true")
    warning = "sheaf: warning: there is no output: job 1 is held until `sheaf release 1`\n"
    assert site.run("logs", job).stderr == warning
    site.run("release", job)
    site.run("wait", job)
    (site.work / "sheaf-1.out").unlink()
    assert site.refusal("logs", job).endswith("sheaf-1.out: No such file or directory")


def test_following_starts_before_the_job_and_outlasts_a_restart(site):
    job = site.shell(f"echo first; {GATE}; printf last", "--hold")
    follower = site.on_terminal("logs", "-f", job)
    follower.expect("is held")
    site.run("release", job)
    follower.expect("first")
    site.crash("site", "agent")
    site.run("up")
    site.open_gate()
    assert follower.finish() == "job 1 is held until `sheaf release 1`\nfirst\nlast"


def test_following_a_large_array_prints_each_task_once(site):
    job = site.shell(f"echo $SHEAF_TASK_ID; [ $SHEAF_TASK_ID != 3 ] || {GATE}", "-a", "1-2401:2")
    with (site.work / "followed").open("w") as followed:
        follower = site.start("logs", "-f", job, stdout=followed)
    site.run("wait", "1_2401")
    site.open_gate()
    follower.communicate()
    assert follower.returncode == 0
    assert sorted(map(int, site.lines("followed"))) == list(range(1, 2402, 2))


def test_a_follower_can_leave_out_the_tasks_that_it_has_seen(site):
    site.run("wait", site.submit("-a", "1-100", "-o", "/dev/null", "--", "true"))
    _, files = site.api("GET", "/v1/jobs/1/logs?skip=1-2,4-98&limit=2")
    assert [task["id"] for task in files] == ["1_3", "1_99"]


def test_following_notices_a_task_that_runs_again(site):
    job = site.shell(
        f"echo t$SHEAF_TASK_ID.$SHEAF_ATTEMPT; [ $SHEAF_TASK_ID = 1 ] || {GATE}", "-a1-2"
    )
    site.run("wait", "1_1")
    follower = site.on_terminal("logs", "-f", job)
    follower.expect("t1.1")
    site.run("requeue", "1_1")
    site.run("wait", "1_1")
    site.open_gate()
    assert sorted(re.findall(r"t\d\.\d", follower.finish())) == ["t1.1", "t1.2", "t2.1"]

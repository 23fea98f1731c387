"""Jobs that wait for other jobs."""

import pytest
from harness import GATE, counts, ending, pick

RAN = ("completed", None, 0)
DOOMED = ("cancelled", "dependency", None)
KINDS = ("after", "afterok", "afternotok", "afterany")
OUTCOMES = [("true", [RAN, RAN, DOOMED, RAN]), ("false", [RAN, DOOMED, RAN, RAN])]


def dependants(site, parent):
    return [site.submit("-d", f"{kind}:{parent}", "--", "true") for kind in KINDS]


@pytest.mark.parametrize(("command", "outcomes"), OUTCOMES)
def test_each_kind_waits_for_its_moment(site, command, outcomes):
    parent = site.shell(f"{GATE}; {command}", "--hold")
    children = dependants(site, parent)
    assert [site.show(child)["reason"] for child in children] == ["dependency"] * 4
    site.run("release", parent)
    site.run("wait", children[0])
    assert [site.state(child) for child in children[1:]] == ["pending"] * 3
    site.open_gate()
    assert [ending(site.finish(child)) for child in children] == outcomes


@pytest.mark.parametrize(("command", "outcomes"), OUTCOMES)
def test_a_job_that_ended_long_ago_is_settled_from_history(site, command, outcomes):
    parent = site.submit("--", command)
    site.finish(parent)
    site.run("down")
    site.run("up")
    assert [ending(site.finish(child)) for child in dependants(site, parent)] == outcomes


def test_an_unknown_job_is_refused(site):
    message = site.refusal("submit", "-d", "afterok:99", "--", "true")
    assert message == "cannot wait for afterok:99: there is no such job"
    assert site.ids("--all") == []


def test_a_failure_ends_the_whole_chain_and_requeue_restarts_it(site):
    site.shell("[ -e gate ]", "--hold")
    site.submit("-d", "afterok:1", "--", "true")
    site.submit("-d", "afterok:2", "--", "true")
    site.run("release", "1")
    assert site.finish("3")["message"] == "job 2 was cancelled, so afterok:2 can never be met"
    assert site.show("2")["message"] == "job 1 failed, so afterok:1 can never be met"
    site.open_gate()
    site.run("requeue", "1", "2", "3")
    assert ending(site.finish("3")) == RAN


@pytest.mark.parametrize(("last", "outcome"), [("true", RAN), ("false", DOOMED)])
def test_afterok_on_an_array_needs_every_task(site, last, outcome):
    parent = site.shell(f"[ $SHEAF_TASK_ID != 3 ] || {{ {GATE}; {last}; }}", "-a", "1-3%1")
    child = site.submit("-d", f"afterok:{parent}", "--", "true")
    site.run("wait", site.submit("-d", f"afterok:{parent}_1:{parent}_2", "--", "true"))
    assert pick(site.show(child), "state", "reason") == ("pending", "dependency")
    site.open_gate()
    assert ending(site.finish(child)) == outcome


def test_aftercorr_pairs_tasks(site):
    parent = site.shell(f"case $SHEAF_TASK_ID in 1) {GATE};; 2) exit 1;; esac", "-a", "1-3")
    child = site.submit("-a", "1-3", "-d", f"aftercorr:{parent}", "--", "true")
    assert [ending(site.finish(f"{child}_{task}")) for task in (2, 3)] == [DOOMED, RAN]
    assert pick(site.show(f"{child}_1"), "state", "reason") == ("pending", "dependency")
    site.open_gate()
    assert counts(site.finish(child)) == {"completed": 2, "cancelled": 1}


def test_singleton_runs_namesakes_in_turn(site):
    text = f"echo $SHEAF_JOB_ID >> log; {GATE}; echo $SHEAF_JOB_ID >> log"
    jobs = [site.shell(text, "-J", "same", "-d", "singleton") for _ in range(3)]
    site.run("wait", site.submit("-J", "other", "-d", "singleton", "--", "true"))
    assert [site.state(job) for job in jobs] == ["running", "pending", "pending"]
    site.open_gate()
    site.run("wait", *jobs)
    assert site.lines("log") == ["1", "1", "2", "2", "3", "3"]


def test_a_comma_needs_all_and_a_question_mark_one(site):
    for _ in range(2):
        site.submit("--hold", "--", "true")
    both = site.submit("-d", "afterok:1,afterok:2", "--", "true")
    either = site.submit("-d", "afterok:1?afterok:2", "--", "true")
    site.run("release", "2")
    site.run("wait", either)
    assert site.show(both)["message"] == "waiting for job 1 (held) to complete"

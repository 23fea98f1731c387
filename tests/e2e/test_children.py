"""Jobs that submit jobs, with a credential that is good for nothing else."""

import json
import os

import pytest
from clusters import front
from harness import GATE, ending, needs_root, until
from test_workflows import states, steps_of, workflow

# Sends one request through the job's own socket, and prints the status.
CALL = 'call() { curl -s -o /dev/null -w "%{http_code}\\n" --unix-socket $SHEAF_JOB_SOCKET "$@"; }'
SQUARE = """
echo 7 > number
sheaf submit --wait --stage-in number --wrap 'n=$(cat number); echo $((n * n)) > square' > child
cat square
"""


def children(site, job):
    return site.show(job)["child_list"]


def await_children(site, job, count):
    until(lambda: site.show(job)["children"] == count)
    return [child["id"] for child in children(site, job)]


def test_a_child_is_waited_for_shown_and_cancelled_with_its_parent(site):
    job = site.shell(f"sheaf submit -J next -d afterok:$SHEAF_JOB_ID --wrap '{GATE}'")
    [child] = await_children(site, job, 1)
    site.await_state(child, "running")
    assert (site.state(job), site.show(child)["parent"]) == ("completed", job)
    assert "timed out" in site.run("wait", job, "--timeout", "0", status=1).stderr
    assert [child, "next", "running"] in [
        it.split()[:3] for it in site.out("show", job).split("\n")
    ]

    site.run("cancel", job)
    assert site.finish(child)["state"] == "cancelled"
    site.run("wait", job, status=1)
    site.open_gate()
    site.run("requeue", job)
    site.run("wait", job)
    assert (site.show(job)["attempts"], site.show(child)["attempts"]) == (1, 2)


def test_each_task_has_children_of_its_own_and_a_detached_job_is_nobodys(site):
    job = site.shell("sheaf submit -H -- true; sheaf submit -H --detach -- true", "-a", "1-2")
    site.await_state(job, "completed")
    site.run("cancel", f"{job}_1")
    assert [it["state"] for it in children(site, f"{job}_1")] == ["cancelled"]
    assert [it["state"] for it in children(site, f"{job}_2")] == ["held"]
    site.run("cancel", job)
    assert [it["parent"] for it in site.json("jobs")] == [None, None]


@needs_root
@pytest.mark.parametrize("isolation", ["own_uid", "landlock"])
def test_a_guest_on_a_node_with_no_network_submits_and_gets_the_results(fresh_grid, isolation):
    fresh_grid.up("--no-agent").node("n2", node=f'isolation = "{isolation}"')
    maria = fresh_grid.user("maria")
    job = maria.shell(SQUARE)
    assert maria.output(job) == "49\n"
    [child] = children(maria, job)
    assert (child["user"], child["nodes"]) == ("maria", ["n2"])
    maria.run("fetch", job, "all")
    assert maria.read(f"all/job-{child['id']}/square") == "49\n"


def test_a_job_at_a_peer_has_its_children_at_home(sites):
    home, host = sites.pair(cpus=2)
    blob = os.urandom(3 << 20)
    text = "sheaf submit --wait --stage-in blob --stage-out copy -- cp blob copy && cmp blob copy"
    job = home.shell(text, "--stage-in", home.write("blob", blob), "--site", "host")
    home.run("wait", job)
    [child] = children(home, job)
    assert child["site"] == "host"
    assert (home.work / f"job-{child['id']}/copy").read_bytes() == blob
    assert [it["children"] for it in host.json("jobs", "--all")] == [0, 0]


def test_a_job_in_an_engine_calls_through_the_spool(fresh, slurm):
    front(fresh, slurm)
    job = fresh.shell(SQUARE, "--portable")
    assert fresh.output(job) == "49\n"
    assert [it["engine"] for it in children(fresh, job)] == ["big"]


def test_the_credential_is_good_for_the_jobs_own_family_only(site):
    other = site.shell("true", "-H")
    in_place = json.dumps(
        {"terms": {"name": "x"}, "program": {"arguments": ["id"], "directory": "/", "output": "x"}}
    )
    routes = site.api("GET", "/v1/routes")[1]
    closed = [it for it in routes if "job" not in it["roles"]]
    lines = [f"call -X {it['method']} s{it['path'].format(id=other, name=1)}" for it in closed]
    lines += [
        f"call -X {it['method']} s{it['path'].format(id=other)}"
        for it in routes
        if "job" in it["roles"] and "{id}" in it["path"]
    ]
    lines += [
        f"call s/v1/jobs -d '{in_place}'",
        f"""call s/v1/task-list -d '{{"jobs": ["{other}"]}}'""",
        """call s/v1/jobs/$SHEAF_JOB_ID/update -d '{"amendment": {"time_s": 9}}'""",
    ]
    site.write("job.sh", "\n".join(["#!/bin/sh", CALL, *lines, "call s/v1/jobs/$SHEAF_JOB_ID"]))
    answers = site.output(site.submit("--portable", "job.sh")).split()
    assert answers == ["403"] * len(lines) + ["200"]
    assert site.state(other) == "held"

    text = f"sheaf submit -d afterok:{other} -- true; sheaf submit --detach -- true; true"
    said = site.output(site.shell(text, "--portable"))
    assert "nor one that it has submitted" in said
    assert "a portable job can submit only its own children" in said


def test_a_portable_jobs_child_writes_only_in_a_folder_of_its_own(site):
    site.write("notes", "mine\n")
    job = site.shell("sheaf submit --stage-out notes --wrap 'echo its > notes'", "--portable")
    site.run("wait", job)
    [child] = children(site, job)
    assert (site.read("notes"), site.read(f"job-{child['id']}/notes")) == ("mine\n", "its\n")
    assert site.show(child["id"])["program"]["directory"] == str(site.work / f"job-{child['id']}")


def test_a_parent_that_runs_again_repeats_only_the_children_that_did_not_complete(site):
    text = """
        same=$(sheaf submit -- true; sheaf submit -- true)
        flaky=$(sheaf submit --wrap '[ $SHEAF_ATTEMPT = 2 ]')
        sheaf wait $same $flaky"""
    job = site.shell(text, "--portable")
    assert ending(site.finish(job)) == ("failed", "exit_code", 1)
    site.run("requeue", job)
    site.run("wait", job)
    assert [it["attempts"] for it in children(site, job)] == [1, 1, 2]


def test_a_call_outlasts_a_restart_of_the_site_and_of_the_agent(fresh, gates):
    fresh.up(node=gates.node())
    child = f"sheaf submit --software gates --wrap '{gates.wait('go')}'"
    job = fresh.shell(f"sheaf wait $({child}) && echo seen", "--portable")
    fresh.await_state(await_children(fresh, job, 1)[0], "running")
    for daemon in ("site", "agent"):
        fresh.crash(daemon)
        fresh.run("up")
    gates.open("go")
    assert fresh.output(job) == "seen\n"
    assert len(fresh.ids("--all")) == 2


def test_a_steps_children_join_its_workflow_and_give_their_output_on(site):
    split = """
        for n in 1 2; do
          mkdir part$n
          echo "wrap = '[ $n = 1 -o \\$SHEAF_ATTEMPT = 2 ] && echo $n >output/n'" > part$n/job.toml
          sheaf submit part$n
        done"""
    order = "[steps.split]\n[steps.gather]\ninputs = 'split'"
    job = site.submit(workflow(site, order, split=split, gather="cat input/split/*/n > output/all"))
    assert site.finish(job)["reason"] == "step_failed"
    one, two = (
        f"split/job-{it['id']}" for it in children(site, steps_of(site, job)["split"]["id"])
    )
    assert list(states(site, job).items()) == [
        ("split", "completed"),
        (one, "completed"),
        (two, "failed"),
        ("gather", "cancelled"),
    ]
    site.crash("site")
    site.run("up")
    site.run("requeue", job)
    site.run("wait", job)
    assert site.read("flow/gather/output/all") == "1\n2\n"
    assert site.read(f"flow/{two}/output/n") == "2\n"
    assert [it["attempts"] for it in steps_of(site, job).values()] == [1, 1, 2, 1]


def test_a_job_can_submit_a_whole_workflow(site):
    order = "[steps.one]\n[steps.two]\ninputs = 'one'"
    workflow(site, order, one="echo 1 > output/n", two="cat input/one/n > output/n")
    job = site.shell("sheaf submit --wait flow >&2; cat flow/two/output/n", "--stage-in", "flow")
    assert site.output(job).endswith("\n1\n")
    assert [it["steps"]["completed"] for it in children(site, job)] == [2]


@needs_root
def test_a_job_on_a_joined_node_requeues_itself_as_under_slurm(fresh_grid):
    site = fresh_grid.up("--no-agent").site
    fresh_grid.node("n2", invite=("--domain", "site"), node="accounts = true")
    user = site.as_user("daemon")
    user.run("shims", "bin")
    again = "SHEAF_HOME=/nowhere bin/scontrol requeue $SLURM_JOB_ID && sleep 1000"
    job = user.shell(f"if [ $SHEAF_ATTEMPT = 1 ]; then {again}; fi")
    user.run("wait", job)
    assert user.show(job)["attempts"] == 2


def test_children_that_a_rerun_does_not_submit_again_no_longer_count(site):
    split = """
        mkdir same new
        echo "wrap = 'echo same > output/n'" > same/job.toml
        echo "wrap = 'echo $SHEAF_ATTEMPT > output/n; [ $SHEAF_ATTEMPT != 1 ]'" > new/job.toml
        sheaf wait $(sheaf submit same) $(sheaf submit new)"""
    order = "[steps.split]\n[steps.gather]\ninputs = 'split'"
    job = site.submit(workflow(site, order, split=split, gather="cat input/split/*/n > output/all"))
    assert site.finish(job)["reason"] == "step_failed"
    site.run("requeue", job)
    site.run("wait", job)
    assert sorted(site.read("flow/gather/output/all").split()) == ["2", "same"]
    assert [it["attempts"] for it in steps_of(site, job).values()] == [2, 1, 1, 1]

    site.run("requeue", "--all", job)
    site.run("wait", job)
    assert sorted(site.read("flow/gather/output/all").split()) == ["3", "same"]


def test_a_failed_child_of_an_earlier_attempt_fails_no_wait(site):
    job = site.shell("sheaf submit --wait --wrap '[ -e ok ]'")
    site.run("wait", job, status=1)
    site.write("ok", "")
    site.run("requeue", job)
    site.run("wait", job)
    assert [it["state"] for it in children(site, job)] == ["completed"]


@pytest.mark.parametrize("how", [(), ("--portable",)], ids=["in place", "portable"])
def test_a_child_is_the_same_whatever_its_parents_variables_say_of_the_attempt(site, how):
    # The next attempt may have another keeper.
    text = """SHEAF_KEEPER=$SHEAF_ATTEMPT sheaf submit --wait --portable --export ALL -- true
        [ $SHEAF_ATTEMPT = 2 ]"""
    job = site.shell(text, *how)
    site.finish(job)
    site.run("requeue", job)
    site.run("wait", job)
    assert [it["attempts"] for it in children(site, job)] == [1]


def test_a_step_waits_for_the_children_that_its_sibling_has_had_already(site):
    split = """
        first=$(sheaf submit --wrap 'sheaf submit -H -- true')
        until sheaf show --json $first | grep -q '"state": *"completed"'; do sleep 0.1; done
        sheaf submit -d afterok:$first -- true"""
    job = site.submit(workflow(site, "[steps.split]", split=split))
    until(lambda: list(states(site, job).values()) == ["completed"] * 2 + ["held", "pending"])
    *_, held, last = steps_of(site, job).values()
    assert held["id"] in site.out("why", last["id"])
    site.run("release", job)
    site.run("wait", job)

"""Jobs that save their work, and go on from it wherever they run next."""

import re
import shutil

import pytest
from clusters import front
from harness import install, needs_root, pick, until
from lending import (
    COUNTER,
    Desk,
    attempts,
    await_checkpoint,
    await_lines,
    numbers,
    submit_counter,
)
from parallel import SOURCES

OFTEN = ("--checkpoint-every", "1s")


def assert_counted(site, job, last):
    assert site.output(job) == site.read("journal") == numbers(last)
    assert site.read("errors") == "done\n"
    assert not (site.work / ".sheaf-checkpoint").exists()


def test_it_saves_and_starts_again_within_one_attempt_and_its_script_waits(contained):
    job = submit_counter(contained, 30, *OFTEN)
    assert_counted(contained, job, 30)
    story = contained.show(job)
    assert story["attempts"] == 1
    assert [event["kind"] for event in story["events"]].count("checkpointed") >= 2
    assert story["usage"]["run_time_ms"] >= 3000


def test_in_place_it_is_signalled_and_its_output_goes_on(site):
    site.write("count.py", COUNTER)
    job = site.shell("python3 count.py 30; echo done >&2", "-e", "errors", *OFTEN)
    await_lines(site, job, 15)
    site.run("requeue", job)
    assert_counted(site, job, 30)
    assert attempts(site, job)[1]["resumed_after_ms"] >= 1000


@pytest.mark.spare_cpu
def test_eviction_and_a_lost_node_neither_lose_nor_double_its_output(fresh_grid):
    office = fresh_grid.up("--no-agent", site='node_timeout = "1s"')
    site, first = office.site, Desk(office, "first", patience="0s")
    job = submit_counter(site, 60, "--checkpoint-file", "state", *OFTEN)
    follower = site.start("logs", "-f", job)
    await_lines(site, job, 3)
    second = Desk(office, "second")
    first.sit_down()
    await_checkpoint(site, job, 2)
    await_lines(site, job, len(site.out("logs", job).split()) + 2)
    second.machine.power_off()
    first.leave()

    assert_counted(site, job, 60)
    assert [it["nodes"] for it in attempts(site, job)] == [["first"], ["second"], ["first"]]
    assert follower.stdout.read() == numbers(60)
    second.machine.run("up")


@pytest.mark.parametrize(
    "text",
    [
        "python3 count.py 30 | while read line; do sleep 0.15; echo $line; done",
        "python3 count.py 30 | gzip | gzip -d",
        "timeout 100 python3 count.py 30",
        "exec bash -c 'exec > >(cat); python3 count.py 30; true'",
    ],
)
def test_filters_and_wrappers_lose_nothing_when_it_saves(site, text):
    site.write("count.py", COUNTER)
    assert site.output(site.shell(text, "--stage-in", "count.py", *OFTEN)) == numbers(30)


def test_its_time_limit_counts_what_its_checkpoints_hold(site):
    job = submit_counter(site, 1000, "-t", "4s", *OFTEN)
    await_lines(site, job, 20)
    site.run("requeue", job)
    ended = site.finish(job)
    assert pick(ended, "reason", "attempts") == ("time_limit", 2)
    assert 4000 <= sum(it["usage"]["run_time_ms"] for it in ended["attempt_list"]) < 5900


def test_a_program_with_no_handler_is_held_still_while_its_files_are_copied(site):
    text = "[ -e state ] && exec cat state; echo mine > state; touch scrap; echo begun; sleep 1000"
    job = site.shell(text, "--checkpoint-file", "state", "--stage-out", "state", *OFTEN)
    await_checkpoint(site, job, 1)
    site.run("requeue", job)
    assert site.output(job) == "begun\nmine\n"


def test_hidden_files_links_and_empty_folders_are_saved_too(site):
    text = """[ -e .state ] && exec ls -d empty link
    mkdir empty; ln -s .state link; ln -s /bin/sh abroad; touch .state; sleep 1000"""
    job = site.shell(text, "--portable", *OFTEN)
    await_checkpoint(site, job, 1)
    site.run("requeue", job)
    assert site.output(job) == "empty\nlink\n"


@pytest.mark.parametrize("words", [(), ("--portable",)])
def test_a_program_that_has_saved_nothing_has_no_checkpoint_and_all_of_its_time(site, words):
    job = site.shell("echo begun; [ $SHEAF_ATTEMPT = 2 ] || sleep 1000", *OFTEN, *words)
    until(lambda: (site.show(job)["usage"] or {}).get("run_time_ms", 0) > 1500)
    site.run("requeue", job)
    site.run("wait", job)
    assert [it["saved_ms"] for it in attempts(site, job)] == [None, None]


@pytest.mark.parametrize("program", ["python3 count.py 25", "sleep 2.5; seq 25"])
def test_a_trap_for_exit_does_not_make_its_shell_a_program_that_saves(site, program):
    site.write("count.py", COUNTER)
    script = site.write("run.sh", f"#!/bin/bash\ntrap 'echo tidied' EXIT\n{program}\necho after\n")
    job = site.submit("--stage-in", "count.py", *OFTEN, script)
    assert site.output(job) == numbers(25) + "after\ntidied\n"


def test_one_that_saves_and_carries_on_is_not_started_again(site):
    text = """trap 'echo saved > state' USR1; echo begun
    until [ -e state ]; do sleep 0.1; done; sleep 2; echo ended"""
    words = ("--checkpoint-signal", "USR1", "--checkpoint-grace", "1s", "--portable", *OFTEN)
    job = site.shell(text, *words)
    assert site.output(job) == "begun\nended\n"
    assert attempts(site, job)[0]["saved_ms"]


def test_a_checkpoint_that_does_not_wholly_arrive_leaves_the_last_one(fresh):
    site = fresh.up(site='file_quota = "2M"')
    text = """[ $SHEAF_ATTEMPT = 2 ] && exec cat state
    [ -e state ] && echo again && late=yes
    save() { echo ${late:-no} > state; [ -z "$late" ] || head -c 3M /dev/urandom > bulk; exit; }
    trap save TERM; sleep 1000 & wait"""
    job = site.shell(text, "--portable", *OFTEN)
    await_lines(site, job, 2)
    site.run("requeue", job)
    assert site.output(job) == "no\n"


@pytest.mark.parametrize("first_ends", ["requeued", "failed"])
def test_what_an_earlier_attempt_left_half_made_is_not_among_the_results(site, first_ends):
    text = """[ $SHEAF_ATTEMPT = 2 ] && rm -f journal && exec touch result
    touch journal; echo begun; trap 'exit 0' TERM; """
    text += "exit 1" if first_ends == "failed" else "sleep 1000 & wait"
    job = site.shell(text, "--portable", "--checkpoint", "--retries", 1)
    if first_ends == "requeued":
        await_lines(site, job, 1)
        site.run("requeue", job)
    site.run("wait", job)
    assert (site.work / "result").exists()
    assert not (site.work / "journal").exists()


def test_each_task_has_its_own_and_preemption_saves_it(fresh):
    queues = '[[queue]]\nname = "usual"\n[[queue]]\nname = "now"\npreempt = "requeue"\n'
    site = fresh.up(site=queues + 'grace = "0s"\nusers = ["root", "nobody"]', node="cpus = 2")
    site.write("count.py", COUNTER)
    words = (
        "-a",
        "30,35",
        "--stage-in",
        "count.py",
        "--stage-out",
        "state::state.%a",
        "--checkpoint",
    )
    job = site.shell("python3 count.py $SHEAF_TASK_ID", *words)
    for task in (30, 35):
        await_lines(site, f"{job}_{task}", 3)
    site.run("wait", site.shell("true", "-p", "now", "-c", "2"))
    for task in (30, 35):
        assert site.output(f"{job}_{task}") == numbers(task)
        assert [it["reason"] for it in attempts(site, f"{job}_{task}")] == ["preempted", None]


def test_it_moves_to_a_peer_and_back(sites):
    home, host = sites.pair()
    job = submit_counter(home, 70, "--site", "home", *OFTEN)
    await_lines(home, job, 3)
    home.run("requeue", job, "--site", "host")
    await_checkpoint(home, job, 2)
    home.run("requeue", job, "--site", "home")
    assert_counted(home, job, 70)
    assert [it["site"] for it in attempts(home, job)] == ["home", host.name, "home"]


def test_it_saves_and_resumes_in_an_engine(fresh, slurm):
    site = front(fresh, slurm)
    job = submit_counter(site, 70, *OFTEN)
    await_checkpoint(site, job, 1)
    site.run("requeue", job)
    assert_counted(site, job, 70)
    assert [it["engine"] for it in attempts(site, job)] == ["big", "big"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--checkpoint-every", "10"), "--checkpoint-every"),
        (("--checkpoint-signal", "KILL"), "one that a program can handle"),
        (("--checkpoint-file", "../state"), "outside the job's directory"),
        (("--checkpoint-grace", "2h"), "seconds in which to save"),
        (("--min-cpu-share", "0.5"), "from 1 to 100"),
    ],
)
def test_mistakes_are_named(site, words, message):
    assert message in site.refusal("submit", *words, "--", "true", status=2)


@needs_root
@pytest.mark.spare_cpu
def test_gromacs_is_evicted_twice_loses_a_node_and_takes_every_step_once(fresh_grid):
    install("gromacs")
    office = fresh_grid.up("--no-agent", site='node_timeout = "1s"')
    site = office.site
    shutil.copytree(SOURCES.parents[2] / "examples/gromacs", site.work / "water")
    desks = {name: Desk(office, name, patience="0s") for name in "abcd"}
    job = site.submit("--checkpoint-every", "1s", "water")
    for number in (1, 2, 3):
        await_checkpoint(site, job, number)
        desk = desks[attempts(site, job)[-1]["nodes"][0]]
        desk.sit_down() if number < 3 else desk.machine.power_off()
    until(lambda: site.state(job) in ("completed", "failed"))

    story = site.show(job)
    assert story["state"] == "completed", site.out("logs", job)
    assert sorted(it["nodes"][0] for it in story["attempt_list"]) == list("abcd")
    assert [it["reason"] for it in story["attempt_list"]] == ["evicted", "evicted", "lost", None]
    assert all(it["resumed_after_ms"] for it in story["attempt_list"][1:])
    steps = int(re.search(r"nsteps *= *(\d+)", site.read("water/md.mdp"))[1])
    times = [float(line.split()[0]) for line in site.lines("water/output/energy.xvg")]
    assert times == pytest.approx([step * 0.002 for step in range(0, steps + 1, 100)])
    assert f"Writing checkpoint, step {steps}" in site.read("water/output/md.log")
    desk.machine.run("up")

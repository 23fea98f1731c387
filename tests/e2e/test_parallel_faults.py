"""What becomes of a job with several nodes when a rank, a node or a daemon fails."""

import os
import signal
import subprocess
import time

import pytest
from harness import GATE, PATIENCE, ending, kill, needs_root, pick, until
from parallel import MPIS

pytestmark = needs_root

CLEARED_WITHIN_S = 5


def messages(job):
    return [event["message"] for event in job["events"]]


def node_named(department, name):
    return next(node for node in department.site.json("nodes") if node["name"] == name)


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.unsanitized("a slow keeper can name a rank that MPICH has killed in turn")
def test_a_killed_rank_clears_every_node_and_is_named(department, mpi):
    user = department.up().user
    job = department.endless(mpi)
    rank = int(user.read("rank.1"))
    until(lambda: department.watches(rank))
    began = time.monotonic()
    os.kill(rank, signal.SIGKILL)
    department.await_clear()
    assert time.monotonic() - began < CLEARED_WITHIN_S
    ended = user.finish(job)
    assert ending(ended) == ("failed", "signal", 137)
    assert ended["message"] == "rank 1 on node b was killed by SIGKILL"


def test_no_kill_leaves_a_crash_to_the_script(site):
    crash = "sheaf run sh -c '[ $SHEAF_RANK = 0 ] || kill -ABRT $$; sleep 1000'"
    job = site.finish(site.shell(f"{crash}; true", "-n", "2"))
    assert ending(job) == ("failed", "signal", 134)
    assert site.output(site.shell(f"{crash}; echo on", "-n", "2", "--no-kill")).endswith("on\n")
    job = site.finish(site.shell("sheaf run sh -c 'exit $SHEAF_RANK' || exit 3", "-n", "2"))
    assert job["message"] == "exited with code 3, after rank 1 on node n1 exited with code 1"


@pytest.mark.parametrize("lost", ["a", "c"])
def test_a_node_that_vanishes_ends_the_job_everywhere(department, lost):
    user = department.up(site='node_silence = "4s"').user
    job = user.running("-N", "3", "--no-requeue", text="sheaf run sleep 1000 & sleep 1000")
    until(lambda: len(department.processes("sleep")) == 4)
    department.campus.cut_off(department.nodes[lost])
    try:
        until(lambda: not department.processes("sleep"))
        ended = user.finish(job)
    finally:
        department.campus.plug_in(department.nodes[lost])
    assert pick(ended, "state", "reason", "message") == (
        "failed",
        "lost",
        f"lost touch with node {lost}",
    )
    until(lambda: {node["state"] for node in department.site.json("nodes")} == {"idle"})


def test_ranks_end_although_their_keeper_was_speaking_when_the_first_node_vanished(department):
    user = department.up().user
    user.running("-N", "3", "--no-requeue", text="sheaf run sleep 1000")
    until(lambda: len(department.processes("sleep")) == 3)
    department.campus.cut_off(department.nodes["a"])
    try:
        sockets = (*department.nodes["b"].entrance(), "ss", "-Htnop")

        def is_repeating_itself():
            lines = subprocess.run(sockets, capture_output=True, text=True).stdout.splitlines()
            return any("sheaf-keeper" in line and "timer:(on" in line for line in lines)

        until(is_repeating_itself)
        until(lambda: not department.processes("sleep"))
    finally:
        department.campus.plug_in(department.nodes["a"])
    until(lambda: {node["state"] for node in department.site.json("nodes")} == {"idle"})


def test_a_crash_is_not_hidden_by_an_earlier_ranks_error(department):
    user = department.up().user
    text = "sheaf run -n1 false; sheaf run -n1 sh -c 'kill -SEGV $$'; sleep 1000"
    assert "SIGSEGV" in user.finish(user.shell(text, "-N", "2"))["message"]


def test_each_rank_is_told_once_to_end(department):
    user = department.up().user
    user.write(
        "count.py",
        "import os, signal, time\n"
        "signal.signal(signal.SIGTERM, lambda *_: os.write(told, b'x'))\n"
        "told = os.open('told.' + os.environ['SHEAF_RANK'], os.O_WRONLY | os.O_CREAT)\n"
        "while True: time.sleep(1)",
    )
    job = user.shell("sheaf run python3 count.py", "-N", "3")
    until(lambda: len(list(user.work.glob("told.*"))) == 3)
    user.run("cancel", job)
    user.finish(job)
    assert [user.read(f"told.{rank}") for rank in range(3)] == ["x"] * 3


def test_input_and_signals_wait_for_a_command_that_has_yet_to_begin(department):
    gate = department.user.work / "gate"
    check = f'health_check = "touch {gate}.asked; until [ -e {gate} ]; do sleep 0.05; done; false"'
    user = department.up(b=check).user
    wide = ("run", "-N", "2", "--rank", 'Name == "a" ? 2 : Name == "b" ? 1 : 0')
    counting = user.start(*wide, "wc", "-l")
    counting.stdin.write("line\n" * 1000)
    counting.stdin.close()
    until(gate.with_suffix(".asked").exists)
    unwanted = user.start(*wide, "touch", "ran")
    until(lambda: [job["state"] for job in user.json("jobs")] == ["running"] * 2)
    unwanted.send_signal(signal.SIGINT)
    until(lambda: "cancelled" in (user.show("2")["message"] or ""))
    gate.touch()

    assert counting.stdout.read() == "1000\n"
    assert unwanted.wait(PATIENCE) == -signal.SIGINT
    assert not (user.work / "ran").exists()


def test_a_job_runs_again_when_a_further_keeper_is_killed(department):
    user = department.up().user
    job = user.running("-N", "3", text="[ $SHEAF_ATTEMPT = 2 ] || sheaf run sleep 1000")
    until(lambda: len(department.processes("sleep")) == 3)
    agent = department.nodes["b"].pid("agent")
    [keeper] = [pid for pid in department.nodes["b"].keepers() if department.parent(pid) == agent]
    kill(keeper)
    ended = user.finish(job)
    assert pick(ended, "state", "attempts") == ("completed", 2)
    assert "node b" in ended["attempt_list"][0]["message"]
    assert not department.processes()


def test_it_outlives_the_site_and_every_agent(department):
    user = department.up().user
    job = user.running("-N", "3", text=f"{GATE}; sheaf run hostname | sort > hosts")
    department.site.crash("site")
    for machine in department.nodes.values():
        machine.crash("agent")
    user.open_gate()
    department.await_clear()
    assert user.lines("hosts") == ["a", "b", "c"]
    for machine in (department.site, *department.nodes.values()):
        machine.run("up")
    assert pick(user.finish(job), "state", "attempts") == ("completed", 1)


def test_a_failed_health_check_keeps_the_job_off_all_its_nodes(department):
    sick = department.user.work / "sick"
    sick.touch()
    check = f'health_check = "test ! -e {sick} || {{ echo the fan has stopped; false; }}"'
    user = department.up(c=check).user
    job = user.shell("echo ran >> runs", "-N", "3")
    until(lambda: "the fan has stopped" in (node_named(department, "c")["message"] or ""))
    until(lambda: any("could not start it" in it for it in messages(user.show(job))))
    assert user.state(job) == "pending"
    assert user.lines("runs") == []
    sick.unlink()
    assert pick(user.finish(job), "state", "attempts") == ("completed", 1)
    assert user.lines("runs") == ["ran"]


def test_a_directory_that_one_node_lacks_starts_nothing(department):
    user = department.up().user
    department.nodes["c"].must("mount", "-t", "tmpfs", "-o", "mode=0", "hidden", user.work)
    job = user.finish(user.shell("touch ran", "-N", "3"))
    assert job["reason"] == "launch_failed"
    assert job["message"].startswith("on node c: cannot enter the directory")
    assert not (user.work / "ran").exists()


def test_a_node_that_fails_what_passes_elsewhere_is_drained(department):
    user = department.up(a="cpus = 1", b="cpus = 1", c="cpus = 1").user
    user.run("wait", user.shell("exit 1", "-a", "1-9", "--retries", "1"), status=1)
    assert {node["state"] for node in department.site.json("nodes")} == {"idle"}

    job = user.shell("[ $(hostname) != b ] && sleep 0.2", "-a", "1-20", "--retries", "1000")
    user.run("wait", job)
    node = node_named(department, "b")
    assert node["state"] == "drained"
    assert node["message"].count("exited with code 1, but passed on") == 3

"""Starting, stopping and configuring an installation."""

import os

import pytest
from harness import GATE, ME, Site, counts, ending, is_alive, pick, until


def test_up_needs_no_configuration_and_down_leaves_nothing_running(fresh):
    result = fresh.run("up")
    assert (result.stdout, result.stderr) == ("", "")
    assert pick(fresh.node(), "state", "cpus") == ("idle", len(os.sched_getaffinity(0)))
    assert sorted(fresh.processes()) == sorted([fresh.pid("site"), fresh.pid("agent")])
    assert fresh.json("down") == {"was_up": True, "cancelled": [], "left_running": []}
    assert fresh.processes() == []
    assert fresh.json("down")["was_up"] is False


def test_down_makes_nothing_where_there_was_no_site(fresh):
    assert fresh.json("down", "--cancel")["was_up"] is False
    assert not fresh.home.exists()


def test_up_starts_only_what_is_down(site):
    pids = site.pid("site"), site.pid("agent")
    assert pick(site.json("up"), "name", "owner") == ("lab", ME)
    assert (site.pid("site"), site.pid("agent")) == pids
    site.crash("agent")
    until(lambda: site.node()["state"] == "down")
    assert site.json("submit", "--", "true")["reason"] == "node_down"
    site.run("up")
    assert site.pid("site") == pids[0]
    assert site.finish("1")["state"] == "completed"


def test_several_ups_at_once_start_one_site(fresh):
    starters = [fresh.start("up") for _ in range(5)]
    assert [starter.wait() for starter in starters] == [0] * 5
    assert len(fresh.processes()) == 2


def test_a_stale_pid_file_names_nobody(site):
    site.crash("site", "agent")
    bystander = site.spawn("sleep", "600")
    for daemon in ("site", "agent"):
        (site.home / f"{daemon}.pid").write_text(f"{bystander.pid}\n")
    assert site.json("down")["was_up"] is False
    assert bystander.poll() is None


def test_options_are_remembered_and_changes_spare_running_jobs(fresh):
    fresh.run("up", "--name", "chem", "--cpus", "7", "--memory", "1.5G")
    job = fresh.running()
    fresh.run("down")
    assert fresh.json("up")["name"] == "chem"
    assert pick(fresh.node(), "cpus", "memory_mib") == (7, 1536)
    fresh.run("up", "--cpus", "auto")
    assert pick(fresh.node(), "cpus", "memory_mib") == (len(os.sched_getaffinity(0)), 1536)
    fresh.open_gate()
    assert pick(fresh.finish(job), "state", "attempts", "site") == ("completed", 1, "chem")


def test_without_an_agent_jobs_wait(fresh):
    fresh.run("up", "--no-agent")
    assert fresh.json("nodes") == []
    assert fresh.json("submit", "--", "true")["reason"] == "no_node"
    fresh.run("up", "--agent")
    assert fresh.finish("1")["state"] == "completed"


def test_a_job_that_a_shrunken_node_cannot_run_says_so_and_blocks_nobody(site):
    job = site.submit("--hold", "-c", "4", "--", "true")
    site.run("up", "--cpus", "2")
    site.run("release", job)
    site.run("submit", "--wait", "--", "true")
    assert site.show(job)["message"] == "it asks for 4 CPUs, but node n1 has 2"


def test_down_leaves_jobs_running_and_up_collects_their_results(site):
    job = site.running(text=f"{GATE}; exit 5")
    assert site.json("down")["left_running"] == [job]
    assert is_alive(site.pid_of(job))
    site.open_gate()
    until(lambda: not is_alive(site.pid_of(job)))
    site.run("up")
    assert ending(site.finish(job)) == ("failed", "exit_code", 5)


@pytest.mark.parametrize("crashed", [(), ("agent",), ("site", "agent")])
def test_down_cancel_ends_running_jobs_and_keeps_waiting_ones(site, crashed):
    running = site.running("-c", "4")
    waiting = site.submit("-a", "1-2", "--", "true")
    site.crash(*crashed)
    assert site.json("down", "--cancel")["cancelled"] == [running]
    assert not is_alive(site.pid_of(running))
    site.run("up", "--no-agent")
    assert (site.state(running), counts(site.show(waiting))) == ("cancelled", {"pending": 2})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[node]\ncpsu = 2\n", ":2: unknown key 'node.cpsu'; the nearest known key is 'node.cpus'"),
        ("\n[node]\nmemory = 16\n", ":3: node.memory: expected a size with its unit"),
        ('name = "open\n', ":1: "),
    ],
)
def test_a_bad_configuration_starts_nothing(fresh, config, message):
    refusal = fresh.refusal("up", "--config", fresh.write("sheaf.toml", config))
    assert refusal.startswith(f"{fresh.work}/sheaf.toml{message}")
    assert not fresh.home.exists()


def test_installations_on_one_machine_are_apart(site):
    (site.root / "second").mkdir()
    second = Site(site.root / "second", site.programs)
    try:
        second.up()
        assert (site.running(), second.running()) == ("1", "1")
    finally:
        second.close()
    site.open_gate()
    assert site.finish("1")["state"] == "completed"


def test_a_state_folder_too_deep_for_a_sockets_address(fresh):
    fresh.home = fresh.root / ("deep " * 30)
    fresh.env["SHEAF_HOME"] = str(fresh.home)
    fresh.run("up")
    assert fresh.output(fresh.submit("--", "echo", "hello")) == "hello\n"


def test_nothing_is_still_at_work_when_down_returns(site):
    site.run("submit", "--wait", "-a", "1-8", "--", "true")
    site.run("down")
    assert site.processes() == []

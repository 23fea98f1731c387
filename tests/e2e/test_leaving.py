"""`sheaf leave`, and what an owner is told of the site."""

from harness import is_alive, pick, until
from lending import Desk

SLEEPER = ("--portable", "--", "sleep", "1000")


def start_on(site, machine):
    job = site.submit(*SLEEPER)
    site.await_state(job, "running")
    return job, machine.processes()


def test_a_lent_machine_leaves_nothing_behind_and_its_job_waits_for_another(fresh_grid):
    grid = fresh_grid.up("--no-agent")
    desk = Desk(grid, "pc", preset="dedicated", suspend="false || KeyboardIdle < 0")
    job, processes = start_on(grid.site, desk.machine)
    assert pick(desk.machine.json("leave"), "name", "site") == ("pc", "lab")
    assert not desk.machine.home.exists()
    until(lambda: not any(map(is_alive, processes)))
    assert grid.nodes() == {}
    assert grid.site.state(job) == "pending"
    entry = grid.site.json("audit")[-1]
    assert pick(entry, "user", "action") == ("the owner of node pc", "node.remove")
    desk.machine.run("join", grid.token("node"), "--name", "pc")
    grid.site.await_state(job, "running")


def test_a_node_that_is_not_lent_leaves_its_jobs_only_by_force(fresh_grid):
    grid = fresh_grid.up("--no-agent")
    node, other = grid.node("c1"), grid.node("c2")
    grid.site.run("nodes", "drain", "c2")
    job, processes = start_on(grid.site, node)
    assert "--force" in node.refusal("leave")
    assert grid.site.state(job) == "running"
    assert node.run("leave", "--force").stderr == ""
    until(lambda: not any(map(is_alive, processes)))
    assert (list(grid.nodes()), node.home.exists()) == (["c2"], False)
    assert other.json("owner")["linked"]


def test_a_node_leaves_a_site_that_is_down_only_by_force(fresh_grid):
    grid = fresh_grid.up("--no-agent")
    node = grid.node("c1", node="cgroups = false")
    _, processes = start_on(grid.site, node)
    names = ("notes.txt", "scratch/thesis.txt", "scratch/keeper-of-the-notes", "agent/007.txt")
    others = {node.home / it for it in names}
    for path in others:
        path.write_text("not Sheaf's")
    grid.site.run("down")
    until(lambda: "out of touch" in node.out("owner"))
    assert "--force" in node.refusal("leave", status=3)
    assert "was not told" in node.run("leave", "--force").stderr
    until(lambda: not any(map(is_alive, processes)))
    assert {path for path in node.home.rglob("*") if not path.is_dir()} == others
    for path in others:
        path.unlink()
    grid.site.run("up")
    grid.site.run("nodes", "remove", "--force", "c1")


def test_a_lent_machine_that_cannot_leave_keeps_its_jobs(fresh_grid):
    grid = fresh_grid.up("--no-agent")
    desk = Desk(grid, "pc", preset="dedicated", suspend="false || KeyboardIdle < 0")
    job, _ = start_on(grid.site, desk.machine)
    grid.site.run("down")
    assert "--force" in desk.machine.refusal("leave", status=3)
    assert [pick(it, "id", "leaving") for it in desk.view()["jobs"]] == [(job, False)]
    grid.site.run("up")
    grid.await_node("pc", "busy")


def test_a_node_that_has_been_removed_can_clear_up(grid):
    node = grid.node("c1")
    grid.site.run("nodes", "remove", "c1")
    assert node.run("leave").stderr == ""
    assert not node.home.exists()


def test_a_site_is_left_alone(site):
    assert "is no node" in site.refusal("leave")
    assert site.node()["state"] == "idle"


def test_an_owner_is_warned_when_the_machine_is_no_longer_given_back(grid):
    desk = Desk(grid, "pc")
    assert desk.machine.run("up").stderr == ""
    desk.machine.write("node.toml", "[owner]\ncpus = 1")
    assert "jobs run even while somebody uses this machine" in desk.machine.run("up").stderr

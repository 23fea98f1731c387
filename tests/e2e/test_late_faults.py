"""Whatever happens once a portable job's program has ended, what it made is not lost."""

import contextlib
import os

from harness import kill, needs_root, pick, until
from porterage import node_log, porters

PRECIOUS = "echo precious > result"


def held_on_node(grid, gates, text=PRECIOUS):
    """A job that waits at its gate on a joined node. Gives the node and the job."""
    node = grid.node("far", node=gates.node().split("\n", 1)[1])
    job = grid.site.shell(f"{gates.wait('go')}; {text}", "--portable", *gates.OPTIONS)
    until(lambda: "at go" in node_log(node))
    return node, job


def end_without_site(grid, node, gates):
    grid.site.run("down")
    gates.open("go")
    until(lambda: "waits: cannot reach" in (node.home / "agent.log").read_text())


def test_a_porter_that_is_killed_while_it_clears_up_sends_nothing_again(site):
    job = site.shell(f"{PRECIOUS}; mkdir .many; cd .many; seq 20000 | xargs touch", "--portable")

    def has_killed_it():
        with contextlib.suppress(FileNotFoundError):
            if list(site.home.glob("scratch/*/attempt-*/outcome")):
                for porter in porters(site):
                    kill(porter)
                return True
        return site.show(job)["end_time"]

    until(has_killed_it)
    site.run("wait", job)
    assert site.read("result") == "precious\n"


def test_results_follow_a_site_that_has_moved(fresh_grid, gates):
    grid = fresh_grid.up("--no-agent")
    node, job = held_on_node(grid, gates)
    end_without_site(grid, node, gates)
    grid.site.run("up", "--listen", "127.0.0.2:0")
    node.run("join", grid.token("node"))
    grid.site.run("wait", job)
    assert (grid.site.read("result"), grid.site.show(job)["attempts"]) == ("precious\n", 1)


def test_results_outlast_their_nodes_certificate(fresh_grid, gates):
    grid = fresh_grid.up("--no-agent", site='certificate_life = "2s"')
    node, job = held_on_node(grid, gates)
    end_without_site(grid, node, gates)
    node.crash("agent")
    check = ["openssl", "x509", "-checkend", "0", "-in", node.home / "node.pem"]
    until(lambda: node.spawn(*check).wait() != 0)
    grid.site.run("up")
    until(lambda: list(node.home.glob("scratch/*/attempt-*/outcome")))
    node.run("up")
    grid.site.run("wait", job)
    assert grid.site.read("result") == "precious\n"


def test_an_owner_can_clear_a_node_that_is_cut_off_and_finished_work_still_counts(
    fresh_grid, gates
):
    grid = fresh_grid.up("--no-agent")
    node, job = held_on_node(grid, gates)
    end_without_site(grid, node, gates)
    assert node.json("down", "--cancel")["cancelled"] == [job]
    grid.site.run("up")
    node.run("up")
    assert pick(grid.site.finish(job), "state", "attempts") == ("completed", 1)
    assert grid.site.read("result") == "precious\n"


def test_a_removed_node_stops_what_it_runs(fresh_grid, gates):
    grid = fresh_grid.up("--no-agent")
    node, job = held_on_node(grid, gates)
    grid.site.run("nodes", "remove", "far", "--force")
    until(lambda: list(node.home.glob("scratch/*/attempt-*/outcome")))
    assert grid.site.state(job) == "pending"


def test_a_file_that_is_not_uploaded_comes_back(site, web):
    story = site.finish(site.shell(PRECIOUS, "--stage-out", "result::" + web.url("/closed/")))
    assert story["reason"] == "stage_out"
    assert "comes back as 'not-uploaded/1/result'" in story["message"]
    site.finish(site.shell(f"{PRECIOUS}; false", "--stage-out", "result::" + web.url("/")))
    assert [site.read(f"not-uploaded/{job}/result") for job in (1, 2)] == ["precious\n"] * 2
    assert web.files == {}


def test_two_results_for_one_place_cost_no_others(site):
    text = f"{PRECIOUS}; mkdir a b; echo a > a/x; echo b > b/x; echo y > b/y"
    outputs = ("--stage-out=a/*::out/", "--stage-out=b/*::out/", "--stage-out=result")
    story = site.finish(site.shell(text, *outputs))
    assert story["reason"] == "stage_out" and "'out/x' is the name of two" in story["message"]
    assert [site.read(it) for it in ("out/x", "out/y", "result")] == ["a\n", "y\n", "precious\n"]


def test_a_result_is_as_private_as_the_file_that_it_replaces(site):
    private = site.work / site.write("private", "old\n")
    private.chmod(0o600)
    site.run("wait", site.shell("echo new >> private", "--stage-in", "private"))
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("old\nnew\n", 0o600)


@needs_root
def test_another_users_results_replace_nothing_of_the_administrators(grid):
    site, laptop = grid.site, grid.user("maria")
    site.write(".profile", "mine\n")
    job = laptop.shell("echo theirs > .profile", "--stage-out", ".profile")
    laptop.run("wait", job)
    site.run("fetch", job)
    assert (site.read(".profile"), site.read(f"sheaf-{job}/.profile")) == ("mine\n", "theirs\n")


def test_a_file_that_the_site_cannot_read_is_not_the_nodes_fault(site):
    job = site.shell("true", "--hold", "--stage-in", site.write("in", "x" * 5000))
    [blob] = [it for it in (site.home / "site/files").rglob("*") if it.stat().st_size == 5000]
    blob.unlink()
    os.mkdir(blob)
    site.run("release", job)
    story = site.finish(job)
    assert story["reason"] == "stage_in" and "the site cannot read its copy" in story["message"]
    assert site.node()["state"] == "idle"

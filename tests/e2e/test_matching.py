"""Which of several real nodes a job goes to, and what `why` says when it goes to none."""

import pytest
from harness import ME, until


@pytest.fixture
def site(fresh_grid):
    """No node of its own, but `slow`, which has the most memory, and `fast`."""
    grid = fresh_grid.up("--no-agent")
    grid.node("slow", "--attr", "Speed=100", "--attr", "Room=B12", node='memory = "8G"')
    grid.node("fast", "--attr", "Speed=900", invite=("--pool", "lab"))
    return grid.site


def node_of(site, *words):
    job = site.shell("true", "--portable", *words)
    site.run("wait", job)
    [node] = site.show(job)["nodes"]
    return node


def test_the_fastest_suitable_node_wins_unless_the_job_ranks_them(site):
    assert node_of(site) == "fast"
    assert node_of(site, "--rank", "Memory") == "slow"
    assert node_of(site, "--requirements", 'Room == "b12" && OpSys == "LINUX"') == "slow"
    assert node_of(site, "--mem", "4G") == "slow"
    assert node_of(site, "--rank", "Memory", "--pool", "lab") == "fast"


def test_why_counts_the_nodes_that_each_clause_leaves(site):
    job = site.shell("true", "--portable", "--requirements", "Speed > 500 && Memory > 4000")
    why = site.json("why", job)
    counts = {it["text"]: (it["nodes"], it["nodes_left"]) for it in why["conditions"]}
    assert (counts["Speed > 500"], counts["Memory > 4000"]) == ((1, 1), (1, 0))
    assert any("2048" in it for it in why["suggestions"])
    site.run("update", job, "--requirements", "Memory > 4000")
    assert site.finish(job)["nodes"] == ["slow"]


def test_a_node_has_requirements_too(site, fresh_grid):
    fussy = "requirements = 'TARGET.RequestCpus == 2'"
    fresh_grid.node("fussy", "--attr", "Speed=5000", node=fussy)
    assert (node_of(site), node_of(site, "-c", "2")) == ("fast", "fussy")


def test_an_in_place_job_waits_for_a_node_of_its_domain(site, fresh_grid):
    job = site.shell("true")
    assert "file-system domain" in site.out("why", job)
    if ME != "root":
        fresh_grid.node("near", invite=("--domain", "site"), node="accounts = true")
    else:  # No joined node runs a job as root.
        site.run("up", "--agent")
    assert site.finish(job)["nodes"] in (["near"], ["n1"])


def test_a_drained_node_gets_nothing_until_it_is_resumed(site):
    site.run("nodes", "drain", "fast", "--reason", "new fans")
    assert node_of(site) == "slow"
    site.crash("site")
    site.run("up")
    until(lambda: "new fans" in site.out("nodes") and "down" not in site.out("nodes"))
    site.run("nodes", "resume", "fast")
    assert node_of(site) == "fast"


def test_a_removed_node_cannot_come_back(site, fresh_grid):
    site.run("nodes", "remove", "fast")
    assert list(fresh_grid.nodes()) == ["slow"]
    status, _ = fresh_grid.api(fresh_grid.machines[1].home / "node.pem", "GET", "/v1/me")
    assert status == 403

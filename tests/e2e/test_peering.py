"""Linking sites, and what each lets the other's users do."""

import shutil
from pathlib import Path

import pytest
from harness import PATIENCE, needs_root, pick, until
from peering import await_peer, await_queued, events, frozen, offers, peers_of

EXAMPLE = Path(__file__).parents[2] / "examples/three-sites"


def test_one_token_links_two_sites_both_ways_although_one_cannot_be_dialled(sites):
    home, host = sites.pair(cpus=3)
    assert pick(peers_of(home)["host"], "state", "nodes", "cpus", "free_cpus") == ("up", 1, 3, 3)
    until(lambda: peers_of(host)["home"]["link"]["to_bytes_per_s"] > 0)
    assert "host  up" in home.out("sites")
    assert home.json("sites", "host")["fingerprint"] == host.json("sites", "host")["fingerprint"]
    for sender, runner in ((home, host), (host, home)):
        sender.write("in", sender.name)
        words = ("--site", runner.name, "--stage-in", "in", "--stage-out", "out")
        job = sender.finish(sender.shell("rev in > out", *words))
        assert pick(job, "state", "site", "nodes") == (
            "completed",
            runner.name,
            [runner.name + "1"],
        )
        assert sender.read("out") == sender.name[::-1]


def test_sites_of_one_name_and_users_of_one_name_stay_apart(sites):
    first, second = sites.up("lab"), sites.restart(sites.up("other"), "lab")
    second.run("join", first.out("invite", "peer").strip())
    assert list(peers_of(second)) == ["lab", "lab-2"]
    job = second.shell("id -u", "--portable", "--site", "lab-2")
    assert int(second.output(job)) != 0
    assert [it["user"] for it in first.json("jobs", "--all")] == ["root@lab-2"]


def test_a_token_that_cannot_make_a_peer_says_why(sites):
    home, host = sites.pair()
    assert "this site's own" in host.refusal("join", host.out("invite", "peer").strip())
    sites.restart(home, "home")
    assert "is a peer already" in host.refusal("join", home.out("invite", "peer").strip())
    token = host.out("invite", "peer").strip()
    third = sites.up("third")
    assert "already has a site" in third.refusal("join", token, "--name", "HOME")
    assert "is for a node" in third.refusal("join", token, "--cpus", "2", status=2)
    third.run("join", token, "--name", "trois", "--peer-name", "hub")
    assert list(peers_of(third)) == ["third", "hub"]
    assert list(peers_of(host)) == ["host", "home", "trois"]


def test_a_user_is_mapped_to_an_account_only_under_a_name_that_the_token_gives(sites):
    host = sites.up("host", more='[[peer]]\nname = "home"\naccounts = {root = "daemon"}')
    home = sites.up("home")
    assert "only an administrator" in home.refusal("join", host.out("invite", "peer").strip())
    home.run("join", host.out("invite", "peer", "home").strip())
    job = home.shell("echo made > made", "--site", "host", "--stage-out", "made")
    home.run("wait", job)
    assert (home.work / "made").owner() == "root"
    assert [it["user"] for it in host.json("jobs", "--all")] == ["daemon"]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ('share = "none"', "it takes no jobs from this site"),
        ('users = ["ana"]', "it is not open to root"),
        ("until = 2001-01-01", "it has closed to this site for good"),
        ("limits = {cpus = 1}", "site home may have 1 CPU"),
        ('queues = ["brief"]\n[[queue]]\nname = "brief"\nmax_time = "1m"', "brief"),
        ('accounts = {root = "no-such-account"}', "cannot use the account"),
    ],
)
def test_a_plan_says_why_a_peers_policy_keeps_a_job_out(sites, lines, reason):
    home, host = (
        sites.up("home", cpus=2),
        sites.up("host", cpus=2, more=f'[[peer]]\nname = "home"\n{lines}'),
    )
    home.run("join", host.out("invite", "peer", "home").strip())
    found = offers(home, "--portable", "-c", "2", "-t", "1h", "--", "true")
    assert found["home"]["reason"] is None
    assert reason in found["host"]["reason"]
    assert home.json("jobs", "--all") == []


def test_a_site_can_forbid_its_users_to_pin_jobs(sites):
    home, host = sites.up("home", more="[grid]\npinning = false"), sites.up("host")
    sites.link(host, home)
    user = home.as_user("daemon")
    assert "does not let users choose" in user.refusal(
        "submit", "--portable", "--site", "host", "--", "true"
    )
    job = user.submit("--portable", "--exclude-site", "home", "--hold", "--", "true")
    assert "does not let users choose" in user.refusal("move", job, "host")
    user.run("release", job)
    assert user.finish(job)["site"] == "host"


def test_a_gateway_passes_jobs_on_and_their_logs_and_results_back(sites):
    gateway = sites.up("gate", cpus=0)
    home, host = sites.up("home", cpus=0, listen=None), sites.up("host", listen=None)
    sites.link(gateway, home)
    sites.link(gateway, host)
    await_peer(home, host, "beyond")
    assert offers(home, "--portable", "--", "true")["host"]["via"] == "gate"
    home.write("in", "abc")
    job = sites.gated(home, "go", "--stage-in", "in", "--stage-out", "out", then="rev in > out")
    until(lambda: home.out("logs", job, status=None) == "at go\n")
    assert [it["user"] for it in host.json("jobs")] == ["root@home@gate"]
    sites.gates.open("go")
    assert pick(home.finish(job), "state", "site") == ("completed", "host")
    assert home.read("out") == "cba"


def test_a_peer_that_hangs_delays_no_submission_and_no_job_that_has_another_place(sites):
    home, host = sites.pair()
    with frozen(host):
        job = home.shell("true", "--portable", "--prefer-site", "host")
        assert pick(home.finish(job), "state", "site") == ("completed", "home")
        assert (
            offers(home, "--portable", "--", "true")["host"]["reason"] == "it has stopped answering"
        )
    await_peer(home, host)


def test_a_peer_with_our_jobs_is_removed_only_by_force_and_can_join_again(sites):
    home, host = sites.pair()
    home.running()
    blocker = sites.gated(host, "go")
    host.await_state(blocker, "running")
    job = home.shell("true", "--portable", "--exclude-site", "home")
    await_queued(home, job, host)
    assert "has 1 task of this site's" in home.refusal("sites", "remove", "host")
    home.run("sites", "remove", "host", "--force")
    until(lambda: host.ids() == [blocker])
    host.run("sites", "remove", "home")
    assert (list(peers_of(home)), list(peers_of(host))) == (["home"], ["host"])

    sites.link(host, home)
    sites.gates.open("go")
    assert pick(home.finish(job), "state", "site", "attempts") == ("completed", "host", 1)


def link_by(sites, home, host, through_gateway):
    """Gives the name of the host's peer."""
    if not through_gateway:
        sites.link(host, home)
        return home.name
    gateway = sites.up("gate", cpus=0)
    sites.link(gateway, host)
    sites.link(gateway, home)
    await_peer(home, host, "beyond")
    return gateway.name


@pytest.mark.parametrize("through_gateway", [False, True])
def test_a_job_whose_host_ends_the_link_runs_elsewhere(sites, through_gateway):
    home, host = sites.up("home", listen=None), sites.up("host")
    peer = link_by(sites, home, host, through_gateway)
    home.running()
    job = sites.gated(home, "go")
    home.await_state(job, "running")
    host.run("sites", "remove", peer)
    home.open_gate()
    sites.gates.open("go")
    story = home.finish(job)
    assert pick(story, "state", "site", "attempts") == ("completed", "home", 2)
    assert story["attempt_list"][0]["message"] == "site host has ended the link"


def test_a_job_that_waited_at_a_host_that_ended_the_link_can_go_there_again(sites):
    home, host = sites.pair()
    host.await_state(sites.gated(host, "go"), "running")
    job = home.shell("true", "--portable", "--site", "host")
    await_queued(home, job, host)
    host.run("sites", "remove", "home")
    until(lambda: "withdrawn" in events(home.show(job)))
    sites.link(host, home)
    sites.gates.open("go")
    assert pick(home.finish(job), "state", "site", "attempts") == ("completed", "host", 1)


def test_a_peer_that_is_owed_results_is_removed_only_by_force_and_its_job_does_not_rerun(sites):
    home, host = sites.pair()
    home.running()
    job = sites.gated(home, "go", "--stage-out", "out", then="echo 1 > out")
    home.await_state(job, "running")
    with frozen(home):
        sites.gates.open("go")
        until(lambda: host.ids() == [])
        assert "yet to get the results of 1 task" in host.refusal("sites", "remove", "home")
        host.run("sites", "remove", "home", "--force")
    story = home.finish(job)
    assert pick(story, "state", "reason", "attempts") == ("failed", "stage_out", 1)
    assert "site host has ended the link" in story["message"]


@pytest.mark.parametrize("through_gateway", [False, True])
def test_home_learns_why_a_job_waits_at_another_site(sites, through_gateway):
    home = sites.up("home", cpus=0, listen=None)
    host = sites.up("host", cpus=2, more="[user_limits]\nrunning = 1")
    link_by(sites, home, host, through_gateway)
    home.await_state(sites.gated(home, "go"), "running")
    job = home.shell("true", "--portable")
    [visitor] = until(lambda: [it for it in host.json("jobs") if it["reason"] == "limit"])
    until(lambda: any(it.endswith(visitor["message"]) for it in home.json("why", job)["details"]))


def test_a_held_job_that_a_peer_could_run_is_not_told_that_no_node_would_do(sites):
    home, _ = sites.pair()
    why = home.json("why", home.shell("true", "--portable", "--hold", "--site", "host"))
    assert pick(why, "reason", "details", "suggestions") == ("held", [], [])


def test_a_site_shows_what_a_peer_may_do(sites):
    host = sites.pair(more='[[peer]]\nname = "home"\nusers = ["ana"]\nlimits = {cpus = 64}')[1]
    terms = peers_of(host)["home"]["terms"]
    assert (terms["share"], terms["users"], terms["limits"]["cpus"]) == ("idle", ["ana"], 64)
    assert "64 CPUs" in host.out("sites", "home")


def test_a_site_that_has_been_removed_is_told_so(sites):
    home, host = sites.pair()
    host.run("sites", "remove", "home")
    until(lambda: "has been removed" in (peers_of(home)["host"]["message"] or ""))
    sites.link(host, home)
    await_peer(home, host)


@needs_root
@pytest.mark.parametrize("account", ["root", "daemon"])
def test_the_example_starts_three_sites_with_one_command(fresh, account):
    user = fresh.as_user(account)
    script = shutil.copytree(EXAMPLE, user.work / "example") / "grid.sh"
    folder = user.work / "grid"

    def grid(verb):
        process = user.spawn(script, verb, folder)
        assert process.communicate(timeout=PATIENCE)[1] == ""
        assert process.returncode == 0

    try:
        grid("up")
        grid("up")
        user.env = user.env | {"SHEAF_HOME": str(folder / "chemistry")}
        until(lambda: [it["state"] for it in user.json("sites")] == ["home", "up", "up"])
        job = user.submit("--portable", "-t", "10h", "--benchmark", "hpl=20", "--", "true")
        assert pick(user.finish(job), "state", "site") == ("completed", "physics")
    finally:
        grid("down")

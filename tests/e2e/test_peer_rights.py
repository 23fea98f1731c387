"""A peer speaks only for its own users, and only of its own jobs."""

import contextlib
import json

import pytest
from booking import reserve, soon, states
from grid import Grid
from harness import pick, until
from peering import link

POLICY = """
[[peer]]
name = "home"
accounts = {root = "daemon"}

[[peer]]
name = "third"
users = ["root", "daemon", "root@home"]

[[project]]
name = "maps"
members = ["root@home"]
cpu_hours = 10
"""
TICKETS = range(1, 6)


class Third:
    """A real peer of the host's, for which the test speaks once it has stopped."""

    def __init__(self, sites, host):
        site = sites.up("third", cpus=0, listen=None)
        self.id = site.api("GET", "/v1/site")[1]["id"]
        link(host, site)
        site.run("down")
        self.host, self.cleanup = Grid(host), sites.cleanup
        self.credentials = next(site.home.glob("site/peers/*.pem"))
        self.line = self.upgrade("/v1/peer/link")
        self.say("hello", version=1, site_id=self.id)

    def upgrade(self, path):
        connection = self.host.connect(self.credentials)
        self.cleanup.enter_context(contextlib.closing(connection))
        connection.request("GET", path, headers={"Connection": "upgrade", "Upgrade": "sheaf-link"})
        stream = self.cleanup.enter_context(connection.sock.makefile("rwb"))
        assert b" 101 " in stream.readline()
        while stream.readline().strip():
            pass
        return stream

    def say(self, kind, **members):
        self.line.write(json.dumps({"type": kind, **members}).encode() + b"\n")
        self.line.flush()

    def hear(self, *kinds):
        messages = (json.loads(line) for line in self.line if line.strip())
        return next(it for it in messages if it["type"] in kinds)

    def card(self, user, through):
        terms = {"name": "claim", "request": {"portable": True, "time_s": 600}}
        return {"user": user, "terms": terms, "route": [*through, self.id]}

    def offer(self, ticket, user, through=()):
        self.say("offer", ticket=ticket, card=self.card(user, through))
        return self.hear("accept", "decline")

    def book(self, user, through=()):
        card = self.card(user, through)
        self.say("book", question=1, reservation=7, card=card, time=soon(0), start=soon(3600))
        return self.hear("kept")

    def commit(self, ticket, origin):
        program = {"arguments": ["true"], "directory": "/", "output": "out", "origin": origin}
        self.say("commit", ticket=ticket, program=program | {"luggage": {"inputs": "0" * 64}})


@pytest.fixture
def host(sites):
    return sites.up("host", cpus=2, more=POLICY)


@pytest.fixture
def home(sites, host):
    site = sites.up("home", listen=None)
    site.run("join", host.out("invite", "peer", "home").strip())
    return site


@pytest.fixture
def third(sites, host, home):
    return Third(sites, host)


@pytest.mark.parametrize("user", ["root", "daemon", "root@home"])
def test_whatever_name_it_gives_is_a_guest_of_its_own(host, home, third, user):
    assert third.offer(1, user)["type"] == "accept"
    third.commit(1, {"site_id": home.api("GET", "/v1/site")[1]["id"], "job": 1, "user": "root"})
    [job] = until(lambda: host.json("jobs", "--all"))
    assert job["user"] == f"{user}@third"


def test_it_cannot_pass_for_another_peers_gateway_or_send_a_user_who_is_not_named(home, third):
    home_id = home.api("GET", "/v1/site")[1]["id"]
    assert "its peer home only directly" in third.offer(1, "root@home", [home_id])["why"]
    assert "not open to bob" in third.offer(2, "bob")["why"]


def test_it_cannot_stop_or_read_another_peers_job(sites, host, home, third):
    job = sites.gated(home, "end", "--site", "host", then="echo whole")
    until(lambda: "at end" in home.out("logs", job, status=None))
    for ticket in TICKETS:
        third.say("steer", attempt=ticket, orders={"stop": True, "kill": True})
        third.say("recall", attempt=ticket)
        third.say("stored", attempt=ticket)
        third.say("ask_log", question=ticket, attempt=ticket)
        assert third.hear("log")["bytes"] == ""
    sites.gates.open("end")
    assert home.output(job) == "at end\nwhole\n"
    assert home.show(job)["attempts"] == 1


@pytest.mark.parametrize("place", ["host", "home"])
def test_it_cannot_end_a_job_that_it_was_not_given_or_touch_its_files(sites, host, third, place):
    job = sites.gated(host, "end", "--site", place, then="echo whole")
    host.await_state(job, "running")
    for ticket in TICKETS:
        for errand in ("inputs", "results"):
            channel = third.upgrade(f"/v1/peer/channel?errand={errand}&ticket={ticket}")
            assert b"no longer expects it of this site" in channel.read1()
        third.say("decline", ticket=ticket)
        third.say("report", ticket=ticket, state="completed", outcome={"exit_code": 0})
    # By its answer, all of that has been heard.
    third.offer(9, "bob")
    assert host.state(job) == "running"
    sites.gates.open("end")
    assert host.output(job) == "at end\nwhole\n"
    assert pick(host.show(job), "site", "attempts") == (place, 1)


def test_it_books_only_for_its_own_users(host, home, third):
    home_id = home.api("GET", "/v1/site")[1]["id"]
    assert third.book("root@home", [home_id])["phase"] == "over"
    assert "not open to bob" in third.book("bob")["why"]
    assert third.book("root@home")["phase"] == "held"
    third.say("settle", reservation=7, keep=True)
    assert third.hear("kept")["phase"] == "kept"
    assert [it["user"] for it in host.json("reserve", "list", "--all")] == ["root@home@third"]


def test_it_cannot_undo_anothers_reservation(host, home, third):
    for site in (home, host):
        reserve(site, "--site", "host", "--begin", soon(3600), "-t", "10m")
    before = states(home), states(host, "--all")
    third.say("settle", reservation=1, keep=False)
    third.say("kept", reservation=1, phase="over", ending="cancelled")
    third.offer(9, "bob")
    assert (states(home), states(host, "--all")) == before
    assert len(before[1]) == 2


def test_it_cannot_spend_the_hours_of_a_project_that_it_has_no_part_in(host, third):
    [before] = host.api("GET", "/v1/allocations")[1]
    for epoch in (before["from"], "1970-01-01T00:00:00Z"):
        third.say("spending", project="maps", epoch=epoch, slice={"spent_ms": 3_600_000})
        assert third.hear("bulletins")["projects"] == []
    assert host.api("GET", "/v1/allocations")[1] == [before]


def test_numbers_beyond_reason_are_brought_within_it(host, third):
    load = {"capacity": {"cpus": 2**31 - 1}, "free": {"cpus": -5}, "waiting": 2**63 - 1}
    third.say("summary", capability={"nodes": 1}, load=load)
    third.offer(9, "bob")
    [seen] = [it for it in host.json("sites") if it["name"] == "third"]
    assert pick(seen, "cpus", "free_cpus", "waiting") == (2**24, 0, 2**50)

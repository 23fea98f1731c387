"""Listening, tokens, and machines that join as nodes."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import threading

import pytest
from grid import LISTEN
from harness import ME, needs_root, pick, proc, until


def tcp_sockets(pid):
    inodes = {
        line.split()[9]
        for name in ("tcp", "tcp6")
        for line in proc(pid, f"net/{name}").splitlines()
    }
    held = {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")}
    return held & {f"socket:[{inode}]" for inode in inodes}


def test_nothing_listens_until_asked_and_a_picked_port_is_kept(fresh_grid):
    site = fresh_grid.site.up()
    assert (site.json("up")["address"], tcp_sockets(site.pid("site"))) == (None, set())
    assert not (site.home / "site/authority.pem").exists()
    assert "run `sheaf up --listen" in site.refusal("invite", "node")

    address = site.json("up", *LISTEN)["address"]
    assert len(tcp_sockets(site.pid("site"))) == 1
    site.run("down")
    assert site.json("up")["address"] == site.json("up", *LISTEN)["address"] == address
    assert site.json("up", "--listen", "")["address"] is None
    assert tcp_sockets(site.pid("site")) == set()


def test_a_port_in_use_stops_nothing(site):
    pid = site.pid("site")
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        refusal = site.refusal("up", "--listen", address)
    assert refusal.startswith(f"cannot listen on {address}: Address already in use")
    assert "is not HOST:PORT" in site.refusal("up", "--listen", "7400", status=2)
    assert (site.json("up")["address"], site.pid("site")) == (None, pid)


def test_settings_that_cannot_work_stop_nothing_and_are_not_remembered(site):
    pid = site.pid("agent")
    config = site.write("bad.toml", '[node]\nscratch = "/proc/no"\n')
    refusal = site.refusal("up", "--config", config)
    assert refusal.startswith(f"{site.work}/bad.toml: node.scratch: cannot make /proc/no")
    site.run("up")
    assert site.pid("agent") == pid


def test_settings_with_which_a_daemon_does_not_start_are_rolled_back(site):
    job = site.running()
    (site.home / "site/authority.pem").write_text("damaged")
    refusal = site.refusal("up", *LISTEN)
    assert "authority.pem: its private key is missing or damaged" in refusal
    assert refusal.endswith("the earlier settings still apply")
    assert (site.state(job), site.json("up")["address"]) == ("running", None)


def test_a_machine_joins_and_its_agent_stops_and_starts(grid):
    site, machine = grid.site, grid.machine()
    invited = site.run("invite", "node", "c01")
    assert (invited.stdout.count("\n"), invited.stderr) == (1, "")
    joined = machine.run("join", invited.stdout, "--cpus", "3", "--memory", "1G")
    assert (joined.stdout, joined.stderr) == ("", "")
    assert pick(grid.nodes()["c01"], "state", "cpus", "memory_mib") == ("idle", 3, 1024)
    assert machine.processes() == [machine.pid("agent")]
    assert (machine.home / "node.pem").stat().st_mode & 0o777 == 0o600
    assert "is node c01 of site lab" in machine.refusal("jobs", status=3)

    assert machine.json("down")["was_up"] is True
    grid.await_node("c01", "down")
    machine.run("up", "--cpus", "5")
    assert pick(grid.nodes()["c01"], "state", "cpus", "memory_mib") == ("idle", 5, 1024)
    assert machine.processes() == [machine.pid("agent")]
    assert "is for a site" in machine.refusal("up", *LISTEN, status=2)


def test_an_agent_finds_its_site_again(grid):
    machine = grid.node("n2")
    grid.site.crash("site")
    grid.site.run("up")
    grid.await_node("n2", "idle")

    grid.site.run("down")
    machine.run("down")
    assert machine.refusal("up", status=3).endswith("joins as soon as it can")
    grid.site.run("up")
    grid.await_node("n2", "idle")


def test_each_end_drops_a_silent_link(fresh_grid):
    grid = fresh_grid.up(site='node_silence = "1s"')
    machine = grid.node("n2")
    agent, site = machine.pid("agent"), grid.site.pid("site")
    os.kill(agent, signal.SIGSTOP)
    grid.await_node("n2", "down")
    os.kill(agent, signal.SIGCONT)
    grid.await_node("n2", "idle")
    # The site's own node has no heartbeat to miss.
    assert "node n1 has left" not in (grid.site.home / "site.log").read_text()

    def breaks():
        return (machine.home / "agent.log").read_text().count("has broken")

    before = breaks()
    os.kill(site, signal.SIGSTOP)
    try:
        until(lambda: breaks() > before)
        # It is dialling a site that never answers, and still stops when asked.
        machine.run("down")
        assert (machine.home / "agent.log").read_text().endswith("stopped\n")
    finally:
        os.kill(site, signal.SIGCONT)


def test_one_token_serves_a_lab_whose_machines_share_a_host_name(grid):
    token = grid.token("node", "--uses", "3")
    joining = [grid.machine().start("join", token) for _ in range(4)]
    assert sorted(it.wait() for it in joining) == [0, 0, 0, 1]
    assert "has already been used all 3 times" in "".join(it.stderr.read() for it in joining)
    host = socket.gethostname().split(".")[0]
    assert set(grid.nodes()) == {"n1", host, f"{host}-2", f"{host}-3"}


def test_a_join_that_is_refused_leaves_the_token_good(grid):
    token, machine = grid.token("node"), grid.machine()
    assert "already has a node called N1" in machine.refusal("join", token, "--name", "N1")
    assert "cannot be a node's name" in machine.refusal("join", token, "--name", "a,b")
    assert "takes a number" in machine.refusal("join", token, "--cpus", "0", status=2)
    assert "takes NAME=VALUE" in machine.refusal("join", token, "--attr", "a b=1", status=2)
    config = machine.write("bad.toml", '[node]\nscratch = "/proc/no"\n')
    assert "node.scratch" in machine.refusal("join", token, "--config", config)
    assert "holds a site of its own" in grid.site.refusal("join", token)
    assert machine.json("join", token, "--name", "n2")["name"] == "n2"

    again = machine.run("join", grid.token("node"))
    assert "this is node n2 already, so the token was not used" in again.stderr
    assert set(grid.nodes()) == {"n1", "n2"}


def test_a_token_survives_pasting(grid):
    token = grid.token("user", "--uses", "4")
    pieces = [token[at : at + 40] for at in range(0, len(token), 40)]
    grid.machine().run("join", *pieces)
    grid.machine().run("join", " " + "\r\n> ".join(pieces) + "\n")
    grid.machine().run("join", f"\u201c{token.upper()}\u201d\u00a0")
    grid.machine().run("join", "-", stdin=f"\ufeff{token}\r\n")
    assert grid.site.json("tokens") == []


def test_each_kind_of_bad_token_has_its_own_message(grid):
    site, machine = grid.site, grid.machine()
    brief, used, withdrawn = (grid.token("user", "--expires", it) for it in ("1s", "1h", "1h"))
    grid.machine().run("join", used)
    assert pick(site.json("tokens", "withdraw", "3")[0], "id", "token") == (3, None)
    until(lambda: site.json("tokens") == [])
    site.crash("site")
    site.run("up")
    assert machine.refusal("join", "hello").startswith("that is not a token")
    assert machine.refusal("join", used[:-3]).startswith("the token is damaged")
    assert machine.refusal("join", used).startswith("the token has already been used")
    assert machine.refusal("join", brief).startswith("the token expired at 20")
    assert machine.refusal("join", withdrawn).startswith("the token has been withdrawn")

    good = grid.token("user")
    site.run("down")
    message, hint = machine.refusal("join", good, status=3).split("; ", 1)
    assert message.endswith("(Connection refused)")
    assert hint.endswith("the token is still good")
    (site.home / "site/registry.db").unlink()
    site.run("up")
    assert machine.refusal("join", good).startswith("the site does not know this token")
    site.run("down")
    (site.home / "site/authority.pem").unlink()
    site.run("up")
    assert "the token is from another site" in machine.refusal("join", good)
    assert list(machine.home.glob("*.key")) == []


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("peer --pool a", 2, "a peer's token takes only a name, --expires and --uses"),
        ("peer physics --uses 2", 2, "a token that names a peer works once"),
        ("printer", 2, "say whom to invite"),
        ("node --uses 0", 2, "--uses takes a number from 1"),
        ("node --expires 5", 2, "--expires: "),
        ("node --admin", 2, "--account and --admin are for a user's token"),
        ("user --pool a", 2, "--pool, --domain and --owner are for a node's token"),
        (f"user {ME}", 1, f"a guest cannot be called {ME}"),
        ("user --account no-such", 1, "this site has no account 'no-such'"),
    ],
)
def test_a_bad_invitation_is_refused(grid, words, status, message):
    assert grid.site.refusal("invite", *words.split(), status=status).startswith(message)
    assert grid.site.json("tokens") == []


class Relay:
    """Passes connections on to the site. While `lossy`, it ends each when the site answers."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.lossy = True

    def serve(self, site):
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as near, socket.create_connection(site) as far:
                    self.carry(near, far)

    def carry(self, near, far):
        # The caller's first words open the handshake, and its next end that and bring the request.
        turns = 0
        while True:
            [source, *_], _, _ = select.select([near, far], [], [])
            data = source.recv(65536)
            turns += source is near
            if not data or (self.lossy and source is far and turns > 1):
                return
            (far if source is near else near).sendall(data)


def test_a_join_whose_answer_was_lost_can_be_repeated(fresh_grid):
    relay = Relay()
    grid = fresh_grid.up(site=f'address = "127.0.0.1:{relay.listener.getsockname()[1]}"')
    token, machine = grid.token("user", "maria"), grid.machine()
    listen = json.loads((grid.site.home / "options.json").read_text())["settings"]["site"]["listen"]
    site = ("127.0.0.1", int(listen.split(":")[1]))
    thread = threading.Thread(target=relay.serve, args=(site,))
    thread.start()
    try:
        assert machine.refusal("join", token, status=3).endswith("the token is still good")
        assert grid.site.json("tokens") == []
        relay.lossy = False
        assert machine.json("join", token)["name"] == "maria"
        assert "already been used" in grid.machine().refusal("join", token)
    finally:
        relay.listener.shutdown(socket.SHUT_RDWR)
        thread.join()
        relay.listener.close()
    assert [user["logins"] for user in grid.site.json("users") if user["guest"]] == [1]


def test_the_token_places_a_node_and_the_node_describes_itself(grid):
    given = [
        "a=4",
        "b=-1.5",
        "c=TRUE",
        'd="7"',
        "e=1.2.3",
        "f=007",
        'g=x" || "y',
        "A=5",
        "h=1",
        "h=",
    ]
    words = [word for it in given for word in ("--attr", it)]
    grid.node("n2", *words, invite=["--pool", "lab", "--domain", "nfs"])
    node = grid.nodes()["n2"]
    assert pick(node, "pool", "domain") == ("lab", "nfs")
    assert {it["name"]: it["value"] for it in node["attributes"] if len(it["name"]) == 1} == {
        "A": "5",
        "b": "-1.5",
        "c": "true",
        "d": '"7"',
        "e": '"1.2.3"',
        "f": '"007"',
        "g": r'"x\" || \"y"',
    }


@needs_root
@pytest.mark.parametrize(
    ("wildcard", "own", "dialled"),
    [("0.0.0.0", "10.9.8.7/24", "10.9.8.7"), ("[::]", "fd00:9::7/64 nodad", "[fd00:9::7]")],
)
def test_a_token_for_a_wildcard_carries_real_addresses(fresh_grid, wildcard, own, dialled):
    site, laptop = fresh_grid.site, fresh_grid.machine()
    script = f"""
        ip link set lo up; ip link add name near type veth peer name far
        ip link set near up; ip link set far up; ip address add {own} dev near
        sheaf up --no-agent --json --listen '{wildcard}:0'
        token=$(sheaf invite user maria)
        export SHEAF_HOME={laptop.home}; sheaf join $token; sheaf users --json
    """
    if subprocess.run(["unshare", "--net", "true"]).returncode != 0:
        pytest.skip("this machine does not let root make a network namespace")
    env = {"PATH": site.env["PATH"] + ":/usr/sbin"}
    out, err = site.spawn("unshare", "--net", "sh", "-ec", script, env=env).communicate()
    assert err == ""
    described, [user] = map(json.loads, out.splitlines())
    assert (described["address"].rsplit(":", 1)[0], user["name"]) == (dialled, "maria")


def test_a_member_whose_agent_never_dialled_can_be_removed(fresh_grid):
    grid = fresh_grid.up("--no-agent")
    machine = grid.machine()
    machine.home.mkdir()
    (machine.home / "agent.log").mkdir()
    machine.refusal("join", grid.token("node"), "--name", "ghost")
    (machine.home / "agent.log").rmdir()
    assert grid.nodes() == {}
    grid.site.run("nodes", "remove", "ghost")
    assert grid.api(machine.home / "node.pem", "GET", "/v1/me")[0] == 403

"""Who may call each route, and what callers who have not joined can do."""

import contextlib
import socket
import ssl

import pytest
from harness import PATIENCE

ADMINISTRATORS = {
    "POST /v1/site/wind-down",
    "POST /v1/sites",
    "POST /v1/sites/{name}/remove",
    "POST /v1/users/{name}/disable",
    "POST /v1/users/{name}/enable",
    "POST /v1/users/{name}/revoke",
}
STRANGERS = {"POST /v1/join", "POST /v1/renew"}


def routes_for(routes, role):
    return {f"{it['method']} {it['path']}" for it in routes if role in it["roles"]}


def test_every_route_admits_its_roles_and_no_others(grid):
    site = grid.site
    node, peer = grid.node("n2"), grid.machine()
    peer.run("up", "--no-agent")
    peer.run("join", grid.token("peer"))
    callers = {
        "stranger": None,
        "user": grid.user("maria").home / "login.pem",
        "node": node.home / "node.pem",
        "peer": next(peer.home.glob("site/peers/*.pem")),
        "administrator": grid.user("boss", "--admin").home / "login.pem",
    }

    routes = site.api("GET", "/v1/routes")[1]
    assert routes_for(routes, "stranger") == STRANGERS
    assert routes_for(routes, "peer") == {"GET /v1/peer/link", "GET /v1/peer/channel"}
    assert routes_for(routes, "administrator") >= ADMINISTRATORS
    assert not routes_for(routes, "user") & (ADMINISTRATORS | {"GET /v1/link"})
    assert not any("/v1/jobs" in it for it in routes_for(routes, "node"))

    for role, credentials in callers.items():
        held = {role, "stranger"} | ({"user"} if role == "administrator" else set())
        for route in routes:
            path = route["path"].format(id=99, name=99)
            status, answer = grid.api(credentials, route["method"], path)
            message = answer["error"]["message"] if status == 403 else ""
            stopped = message.endswith(" may do this") or message == "you have not joined this site"
            # A user may make only TES tokens.
            is_closed = (role, route["method"], path) == ("user", "POST", "/v1/tokens")
            assert stopped == (is_closed or held.isdisjoint(route["roles"])), (role, route, answer)


def test_only_the_agents_key_makes_a_node_on_the_socket(site):
    key = (site.home / "site/agent.key").read_text()
    for bearer, kind in ((key, "node"), (key[::-1], "user")):
        me = site.api("GET", "/v1/me", headers={"Authorization": f"Bearer {bearer}"})[1]
        assert me["kind"] == kind
    assert site.api("GET", "/v1/jobs", headers={"Authorization": f"Bearer {key}"})[0] == 403


def test_the_agents_key_is_worthless_over_tls(grid):
    key = (grid.site.home / "site/agent.key").read_text()
    with contextlib.closing(grid.connect()) as connection:
        connection.request("GET", "/v1/me", headers={"Authorization": f"Bearer {key}"})
        assert connection.getresponse().status == 403


def test_another_sites_certificate_and_older_tls_are_refused(grid):
    other = grid.machine()
    other.run("up", "--no-agent", "--listen", "127.0.0.1:0")
    foreigner = grid.machine()
    foreigner.run("join", other.out("invite", "user", "maria"))
    with pytest.raises((ssl.SSLError, ConnectionError)):
        grid.api(foreigner.home / "login.pem", "GET", "/v1/jobs")

    context = ssl.create_default_context(cafile=grid.site.home / "site/authority.pem")
    with context.wrap_socket(
        socket.create_connection(grid.address()), server_hostname="sheaf"
    ) as it:
        assert it.version() == "TLSv1.3"
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        context.wrap_socket(socket.create_connection(grid.address()), server_hostname="sheaf")


def test_a_stranger_gets_one_small_request(grid):
    with contextlib.closing(grid.connect()) as connection:
        connection.request("POST", "/v1/join", headers={"Content-Length": "20000"})
        response = connection.getresponse()
        assert b"over the limit of 16 KiB" in response.read()
    with contextlib.closing(grid.connect()) as connection:
        connection.request("GET", "/v1/site")
        assert connection.getresponse().getheader("Connection") == "close"


def test_idle_strangers_give_way_to_members(grid):
    laptop = grid.user("maria")
    with contextlib.ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(grid.address(), PATIENCE))
            for _ in range(520)
        ]
        assert laptop.json("jobs") == []
        idle[0].setblocking(False)
        assert idle[0].recv(1) == b""


@pytest.mark.parametrize("verb", ["disable", "revoke"])
def test_an_administrators_tokens_go_with_them(grid, verb):
    token = grid.user("ana", "--admin").out("invite", "user", "--admin").strip()
    grid.site.run("users", verb, "ana")
    assert "withdrawn" in grid.machine().refusal("join", token)


def test_only_a_token_gives_out_the_name_of_a_nodes_owner(grid):
    grid.token("node", "--owner", "bob")
    refusal = grid.machine().refusal("join", grid.token("user"), "--name", "bob")
    assert "already has a user called bob" in refusal
    assert [user["name"] for user in grid.user("bob").json("users")] == ["bob"]
